// One program holds many scenarios, because building costs far more than running. `program NAME` runs a scenario as it
// should be written, `program NAME faulty` runs it with its fault, and `program` runs them all as they should be.
#pragma once
#include <cstdio>
#include <cstdlib>
#include <cstring>

#define EXPECT(...)                                                                                                    \
  ((__VA_ARGS__) ? void() : (std::fprintf(stderr, "line %d: expected %s\n", __LINE__, #__VA_ARGS__), std::exit(1)))
#define OK(...) EXPECT((__VA_ARGS__) == cudaSuccess)

struct Scenario {
  const char *name;
  void (*run)(bool faulty);
  const Scenario *previous = last;
  static inline const Scenario *last = nullptr;

  Scenario(const char *name, void (*run)(bool)) : name(name), run(run) { last = this; }
};

#define SCENARIO(name)                                                                                                 \
  static void name(bool faulty);                                                                                       \
  static const Scenario name##Scenario(#name, name);                                                                   \
  static void name([[maybe_unused]] bool faulty)

template <class T = int> T *zeros(size_t count) {
  T *pointer;
  OK(cudaMalloc(&pointer, count * sizeof(T)));
  OK(cudaMemset(pointer, 0, count * sizeof(T)));
  OK(cudaDeviceSynchronize());
  return pointer;
}

template <class T> T fetch(const T *pointer) {
  T value;
  OK(cudaMemcpy(&value, pointer, sizeof value, cudaMemcpyDeviceToHost));
  return value;
}

int main(int argc, char **argv) {
  int ran = 0;
  for (const Scenario *scenario = Scenario::last; scenario; scenario = scenario->previous) {
    if (argc > 1 && std::strcmp(argv[1], scenario->name) != 0) continue;
    OK(cudaSetDevice(0));
    scenario->run(argc > 2);
    OK(cudaDeviceSynchronize());
    OK(cudaGetLastError());
    ++ran;
  }
  EXPECT(ran > 0);
}
