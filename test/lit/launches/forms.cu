// Each way to write a launch reaches the generated code of the kernel that C++ picks.
// RUN: %mapsc %s -o %t.cu 2>&1 | count 0
// RUN: sed 's://.*::' %t.cu | FileCheck %s
// RUN: %nvcc --extended-lambda -Werror=all-warnings -Xcompiler=-Wall,-Wextra,-Werror -c %t.cu -o %t.o
// RUN: %mapsc --link --target=cpu %s -o %t
// RUN: env MAPS_LOG=1 %t 2>%t.log | FileCheck %s --check-prefix=RESULT --match-full-lines
// RUN: grep -c ': generated' %t.log | grep -x 19
// RUN: not grep -v ': generated' %t.log
#include <cstdio>

struct Pair {
  int a, b;
};
constexpr int seven = 7;

__global__ void set([[maps::injective]] int *out, int value) { out[threadIdx.x] = value; }
__global__ void pick([[maps::injective]] int *out, int value) { out[threadIdx.x] = value; }
__global__ void pick([[maps::injective]] int *out, Pair pair) { out[threadIdx.x] = pair.a * pair.b; }
__global__ void usual([[maps::injective]] int *out, int a = seven, float b = 0.5f) { out[threadIdx.x] = a / b; }
template <int N, class T> __global__ void times([[maps::injective]] int *out, T value, T one = T(1)) {
  out[threadIdx.x] = N * value * one;
}
template <class T> __global__ void copy([[maps::window(0)]] const T *in, [[maps::injective]] T *out) {
  out[threadIdx.x] = in[threadIdx.x];
}
namespace outer {
namespace {
__global__ void hidden([[maps::injective]] int *out) { out[threadIdx.x] = 40; }
} // namespace
} // namespace outer

int *cell, *other;

void show(const int *from = cell) {
  int value;
  cudaMemcpy(&value, from, sizeof value, cudaMemcpyDeviceToHost);
  std::printf("%d ", value);
}

template <int N, class T> void dependent(T value) {
  // CHECK: ::maps::launch({{.*}}, static_cast<void (*)(int *, decltype(::maps::asValue(value)), {{.*}})>(times<N>), 1, 1)(cell, value
  times<N><<<1, 1>>>(cell, value, value / value);
  show();
}

template <class... Arguments> void forward(Arguments &&...arguments) {
  // CHECK: static_cast<void (*)(decltype(::maps::asValue(arguments))...)>(pick)
  pick<<<1, 1>>>(arguments...);
  show();
}

template <class Kernel> void throughPointer(Kernel kernel) {
  kernel<<<1, 1>>>(cell, 50);
  show();
}

struct Solver {
  void run() const { step(); }
  // CHECK: __attribute__((abi_tag("maps{{[0-9A-F]+}}"))) void step()
  void step() const { set<<<1, 1>>>(cell, seed); }
  int seed;
};

#define LAUNCH(kernel, ...) kernel<<<1, 1>>>(__VA_ARGS__)
#define PASTE(a, b) LAUNCH(a##b, cell, sizeof(#a #b))
#define SHOWN(...)                                                                                                     \
  do {                                                                                                                 \
    __VA_ARGS__;                                                                                                       \
    std::printf("%s=", #__VA_ARGS__);                                                                                  \
    show();                                                                                                            \
  } while (0)
#define ONE <<<1, 1>>>

int main() {
  cudaMalloc(&cell, sizeof(int));
  cudaMalloc(&other, sizeof(int));
  cudaStream_t stream;
  cudaStreamCreate(&stream);

  // CHECK: ::maps::launch({{mapsSite[0-9]+}}, set, 1, 1)(cell, 1), show();
  set<<<1, 1>>>(cell, 1), show();
  set<<<dim3{1, 1}, dim3(1), 0, stream>>>(cell, {2}), show();
  // CHECK: static_cast<void (*)(int *, int)>(pick), 1, 1)(cell, 'a')
  pick<<<1, 1>>>(cell, 'a'), show();
  // CHECK: static_cast<void (*)(int *, ::Pair)>(pick), 1, 1)(cell, {2, 3})
  pick<<<1, 1>>>(cell, {2, 3}), show();
  [[maybe_unused]] int seven = 0;
  // CHECK: usual, 1, 1)(cell, ::seven, 0.5F)
  usual<<<1, 1>>>(cell), show();
  times<3><<<1, 1>>>(cell, 2.5), show();
  copy<<<1, 1>>>(cell, other), show(other);
  // RESULT: 1 2 97 6 14 7 7
  std::puts("");

  dependent<2>(10);
  dependent<4>(1.5f);
  forward(cell, 8);
  forward(cell, Pair{3, 3});
  outer::hidden<<<1, 1>>>(cell), show();
  throughPointer(set);
  // RESULT-NEXT: 20 6 8 9 40 50
  std::puts("");

  Solver{60}.run(), show();
  auto lambda = [](auto value) { times<1><<<1, 1>>>(cell, value), show(); };
  lambda(61), lambda(62.0);
  void (*table[])(int *, int) = {pick, set};
  (*table[0])<<<1, 1>>>(cell, 63), show();
  // RESULT-NEXT: 60 61 62 63
  std::puts("");

  LAUNCH(set, cell, 70), show();
  PASTE(s, et), show();
  set ONE(cell, 71), show();
  SHOWN(set<<<1, 1>>>(cell, // an argument over two lines
                      __LINE__ > 0));
  LAUNCH(usual, cell, 36), show();
  // RESULT-NEXT: 70 4 71 set<<<1, 1>>>(cell, __LINE__ > 0)=1 72
  std::puts("");
}

// CHECK-DAG: (&::set))
// CHECK-DAG: (static_cast<void (*)(int *, Pair)>(&::pick)))
// CHECK-DAG: (&::times<3, double>))
// CHECK-DAG: (&::outer::hidden))
