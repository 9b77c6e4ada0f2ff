// --check ends the program at each kind of fault, with the line and the place; the same kernels pass on sound input.
// RUN: %mapsc --check %s -o %t.cu -- -DADDED=0 2>&1 | not grep -E "error:|is not checked|is left as it is"
// RUN: %mapsc --plain --link --target=cpu %t.cu -o %t -- -DADDED=1 --fmad=false
// RUN: for devices in 0 0,1,2; do env MAPS_DEVICES=$devices %t sound 2>&1 | FileCheck %s --check-prefix=SOUND; done
// RUN: for fault in RADIUS DATA FLOW EDGE BOUNDS WRITERS ALIAS DIFFERS; do \
// RUN:   not %t $fault 2>&1 | FileCheck %s --check-prefix=$fault --implicit-check-not=finished || exit; done
// SOUND-NOT: {{warning|error}}
// SOUND: finished 0
#include <cstdio>
#include <string>
#include <vector>

constexpr int width = 24, height = 12, cells = width * height;
#define POINT                                                                                                          \
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, c = y * w + x;             \
  if (x >= w || y >= h) return

__device__ int clamp(int i, int n) { return min(max(i, 0), n - 1); }
__device__ int mirror(int i, int n) { return i < 0 ? -i : i >= n ? 2 * n - 2 - i : i; }

__global__ void radius([[maps::window(r)]] const float *in, [[maps::injective]] float *out, int w, int h, int r,
                       int taps) {
  POINT;
  float sum = 0;
  // RADIUS: faults.cu:[[@LINE+1]]: error: point (0, 0) reads element 72 of 'in' at (0, 3), which is 3 away along y; its attributes allow 2
  for (int d = -taps; d <= taps; ++d) sum += in[mirror(y + d, h) * w + x];
  out[c] = sum * 0.1f + in[y * w + (x + w - 1) % w];
}

__global__ void displace([[maps::window(1)]] const float *in, const int *by, [[maps::injective]] float *out, int w,
                         int h) {
  POINT;
  // DATA: faults.cu:[[@LINE+1]]: error: point (7, 5) reads element 125 of 'in' at (5, 5), which is -2 away along x; its attributes allow 1
  out[c] = in[clamp(y + by[c] % 2, h) * w + clamp(x + by[c], w)];
}

__global__ void advect([[maps::window(1)]] const float *in, const int *by, [[maps::injective]] float *out, int w,
                       int h) {
  POINT;
  int fromX = fmaxf(x + 0.9f * by[c], 0), fromY = fmaxf(y - 0.5f, 0);
  // FLOW: faults.cu:[[@LINE+1]]: error: point (7, 5) reads element 101 of 'in' at (5, 4), which is -2 away along x
  out[c] = in[fromY * w + fromX];
}

__global__ void edge([[maps::window(1)]] const float *in, [[maps::injective]] float *out, int w, int h, int inward) {
  POINT;
  // EDGE: faults.cu:[[@LINE+1]]: error: point (0, 0) reads element 4 of 'in' at (4, 0), which is 4 away along x
  out[c] = x == 0 ? in[c + inward] : in[c - 1];
}

__global__ void inner([[maps::window(2)]] const float *in, [[maps::injective]] float *out, int w) {
  int c = (threadIdx.y + 2) * w + threadIdx.x + 2;
  out[c] = in[c - 2 * w + 1] + in[c + 2];
}

__global__ void shift([[maps::window(1)]] const float *in, [[maps::injective]] float *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  // BOUNDS: faults.cu:[[@LINE+3]]: error: thread (31, 0, 0) of block (8, 0, 0) reads element 288 of 'in', outside its allocation of 1152 bytes
  // ALIAS: faults.cu:[[@LINE+2]]: error: thread (0, 0, 0) of block (0, 0, 0) reads element 1 of 'in', which another thread writes; that is a race
  // ALIAS-NEXT: faults.cu:[[@LINE+1]]: note: thread (1, 0, 0) of block (0, 0, 0) writes it here
  if (i < n) out[i] = in[i + 1];
}

__global__ void pitched([[maps::injective]] float *out, int *flag, int w, int h, int pitch) {
  POINT;
  // WRITERS: faults.cu:[[@LINE+1]]: error: thread {{.*}} writes element {{.*}} of 'out' at {{.*}}, which another thread writes
  out[y * pitch + x] = c;
  *flag = 1;
}

// The translation and the build get different values of ADDED, which stands in for a miscompilation.
__global__ void differs([[maps::injective]] float *out, int w, int h, int where) {
  POINT;
  // DIFFERS: faults.cu:[[@LINE+1]]: error: element 50 of 'out' at (2, 2) is 1.5 after the generated code, and 2.5 after the original
  out[c] = c == where ? 1.5f + ADDED : sqrtf(-1.f - c);
}

template <class T> T *upload(const std::vector<T> &values) {
  T *memory;
  cudaMalloc(&memory, values.size() * sizeof(T));
  cudaMemcpy(memory, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
  return memory;
}

int main(int, char **argv) {
  std::string fault = argv[1];
  std::vector<float> field(cells);
  std::vector<int> steps(cells);
  for (int c = 0; c < cells; ++c) field[c] = c * 0.37f, steps[c] = -(c % 2);
  float *a = upload(field), *b = upload(field);
  int *near = upload(steps);
  steps[5 * width + 7] = -2;
  int *far = upload(steps), *flag = upload(std::vector<int>(1));

  dim3 block(16, 4), grid(2, 3);
  // RADIUS-NEXT: faults.cu:[[@LINE+1]]: note: --check found this in the launch of 'radius' here
  radius<<<grid, block>>>(a, b, width, height, 2, fault == "RADIUS" ? 3 : 2);
  displace<<<grid, block>>>(a, fault == "DATA" ? far : near, b, width, height);
  advect<<<grid, block>>>(a, fault == "FLOW" ? far : near, b, width, height);
  edge<<<grid, block>>>(a, b, width, height, fault == "EDGE" ? 4 : 1);
  inner<<<1, dim3(width - 4, height - 4)>>>(a, b, width);
  shift<<<9, 32>>>(a, fault == "ALIAS" ? a : b, fault == "BOUNDS" ? cells : cells - 1);
  pitched<<<grid, block>>>(b, flag, width, height, fault == "WRITERS" ? width - 1 : width);
  differs<<<grid, block>>>(b, width, height, fault == "DIFFERS" ? 50 : -1);
  std::printf("finished %d\n", cudaDeviceSynchronize());
}
