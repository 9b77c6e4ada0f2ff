void report();

int main() { report(); }
