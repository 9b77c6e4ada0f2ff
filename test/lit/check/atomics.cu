// --check tests the count of `reductive`, floating-point totals and lists, and allows for the order of atomics.
// RUN: %mapsc --check %s -o %t.cu -- -DADDED=0 2>&1 | not grep -E "error:|warning:"
// RUN: %mapsc --plain --link --target=cpu %t.cu -o %t -- -DADDED=1 --fmad=false
// RUN: for devices in 0 0,1,2; do env MAPS_DEVICES=$devices %t sound 2>&1 | FileCheck %s --check-prefix=SOUND; done
// RUN: for fault in BINS SUM PEAK LIST; do \
// RUN:   not %t $fault 2>&1 | FileCheck %s --check-prefix=$fault --implicit-check-not=finished || exit; done
// SOUND-NOT: {{warning|error}}
// SOUND: finished 0
#include "../kernels/Inputs/harness.h"

#include <string>

constexpr int n = 600;
#define ID int(blockIdx.x * blockDim.x + threadIdx.x)
// The original gets another value at one thread than the generated code does.
#define TERM(odd) (in[ID] + (ID == odd ? ADDED : 0))

__global__ void weigh([[maps::window(0)]] const float *in, [[maps::reductive(bins)]] float *sums, int bins, int odd) {
  // BINS: atomics.cu:[[@LINE+2]]: error: thread (7, 0, 0) of block (0, 0, 0) writes element 7 of 'sums', outside its 7 bins
  // SUM: atomics.cu:[[@LINE+1]]: error: element 3 of 'sums' is {{.*}} after the generated code
  atomicAdd(sums + ID % 8, TERM(odd));
}

__global__ void peak([[maps::window(0)]] const float *in, [[maps::reductive]] float *most, int odd) {
  float value = TERM(odd);
  for (int seen = __float_as_int(*most), old; value > __int_as_float(seen); seen = old)
    // PEAK: atomics.cu:[[@LINE+1]]: error: element 0 of 'most' is
    if ((old = atomicCAS((int *)most, seen, __float_as_int(value))) == seen) break;
}

__global__ void keep([[maps::window(0)]] const float *in, [[maps::append]] float *list, [[maps::append]] int *count,
                     int capacity, int odd) {
  if (ID % 3) return;
  int slot = atomicAdd(count, 1 + ID % 2);
  // LIST: atomics.cu:[[@LINE+1]]: error: the list lacks, after the generated code, what is in element {{.*}} of 'list'
  if (slot < capacity) list[slot] = TERM(odd);
}

int main(int, char **argv) {
  std::string fault = argv[1];
  float *in = array(n);
  weigh<<<6, 100>>>(in, array(8), fault == "BINS" ? 7 : 8, fault == "SUM" ? 11 : -1);
  peak<<<6, 100>>>(in, array(1), fault == "PEAK" ? 11 : -1);
  for (int capacity : {50, n}) keep<<<6, 100>>>(in, array(n), array<int>(1, 1), capacity, fault == "LIST" ? 12 : -1);
  std::printf("finished %d\n", cudaDeviceSynchronize());
}
