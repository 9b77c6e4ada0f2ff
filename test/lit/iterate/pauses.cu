// However a loop's code reaches CUDA, it finds every earlier launch done, on every part of a split buffer.
// RUN: %mapsc %s -o %t.cu 2>&1 | count 0
// RUN: sed 's://.*::' %t.cu | FileCheck %s
// RUN: %nvcc -Werror=all-warnings -Xcompiler=-Wall,-Wextra,-Werror -c %t.cu -o %t.o
// RUN: %mapsc --link --target=cpu %s -o %t
// RUN: env MAPS_DEVICES=0,0 MAPS_LOG=1 %t 2>%t.log | FileCheck %s --check-prefix=RESULT
// RUN: grep 'devices 0,0' %t.log
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <memory>

constexpr int cells = 1024;
int *field, launches, looks;

__global__ void increment([[maps::injective]] int *data) { ++data[blockIdx.x * blockDim.x + threadIdx.x]; }

#define CHECKED(call)                                                                                                  \
  do {                                                                                                                 \
    if ((call) != cudaSuccess) std::printf("%s failed\n", #call), std::exit(1);                                        \
  } while (0)

// Takes nothing from mapsc: the loop reaches it only through this pointer.
int (*look)() = [] {
  int values[cells];
  CHECKED(cudaMemcpy(values, field, sizeof values, cudaMemcpyDeviceToHost));
  if (std::count(values, values + cells, launches) != cells) std::printf("stale at look %d\n", looks);
  return ++looks;
};

void step() {
  increment<<<cells / 64, 64>>>(field);
  ++launches;
  // CHECK: if ((cudaGetLastError()) != cudaSuccess) std::printf({{.*}}), (::maps::Pause(), std::exit(1
  CHECKED(cudaGetLastError());
}

void recurse(int depth) {
  step();
  // CHECK: depth ? recurse(depth - 1) : void((::maps::Pause(), look()));
  depth ? recurse(depth - 1) : void(look());
}

struct Base {
  virtual ~Base() = default;
  virtual void run() {}
};
struct Derived : Base {
  ~Derived() override { look(); }
  void run() override { look(); }
};
struct Scope {
  Scope() { look(); }
  ~Scope() { look(); }
};
struct Holder {
  Scope member;
};
struct Converts {
  operator int() const { return look(); }
};
struct Range {
  int *begin() { return &looks; }
  int *end() { return look() ? &looks : nullptr; }
};
struct Pooled {
  static void *operator new(size_t bytes) { return look(), std::malloc(bytes); }
  static void operator delete(void *memory) { look(), std::free(memory); }
};

int withDefault(int value = look()) { return value; }

inline int stateful() {
  static int calls = 0;
  step();
  return look(), ++calls;
}

template <class F> void apply(F f) { f(); }

int main() {
  cudaMalloc(&field, cells * sizeof(int));
  cudaMemset(field, 0, cells * sizeof(int));
  std::function<void()> callback = [] { step(), look(); };
  Base *object = new Derived;
  int one[1] = {};

  [[maps::iterate]] for (int t = 0; t < 2; ++t) {
    // CHECK: if (t == 1 && (::maps::Pause(), look()) < 0) break;
    step();
    if (t == 1 && look() < 0) break;
    recurse(2);
    step();
    object->run();
    step();
    callback();
    step();
    {
      // CHECK: ::maps::PauseAround [[AROUND:[a-zA-Z0-9]+]]; Holder holder; ::maps::PauseAround::Gap {{.*}}([[AROUND]]);
      Holder holder;
      step();
    }
    {
      [[maybe_unused]] const Scope &extended = Scope();
      step();
    }
    step();
    Scope(), step();
    step();
    [[maybe_unused]] int converted = Converts();
    step();
    withDefault();
    step();
    for (int &each : Range()) ++each;
    step();
    std::for_each(one, one + 1, [](int) { step(), look(); });
    step();
    apply([] { step(), look(); });
    Pooled *pooled = (step(), new Pooled);
    step();
    delete pooled;
    step();
    stateful();
    {
      std::unique_ptr<Base> owner(new Derived);
      step();
    }
    try {
      Scope unwound;
      step();
      throw 1;
    } catch (int) {
    }
    step();
    for (Scope scope; t < 0;) {
    }
  }
  look();

  int t = 0;
  if (t == 0) [[maps::iterate]]
    do {
      [[maps::iterate]] while (launches % 4)
        step();
      step();
    } while (++t < 2);
  else
    std::puts("the else has changed hands");
  look();

  try {
    [[maps::iterate]] for (;;) {
      step();
      throw 1;
    }
  } catch (int) {
    look();
  }
  // RESULT-NOT: {{.}}
  // RESULT: {{^}}58 launches, 48 looks
  std::printf("%d launches, %d looks\n", launches, looks);
}
