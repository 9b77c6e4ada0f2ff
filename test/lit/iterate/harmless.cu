// Code that cannot notice the queue does not pause it.
// RUN: %mapsc %s -o %t.cu 2>&1 | count 0
// RUN: sed 's://.*::' %t.cu | FileCheck %s --implicit-check-not=Pause
#include <algorithm>
#include <array>
#include <cassert>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <iomanip>
#include <iostream>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

__global__ void step(float *a, float *b, float c);

int even(int n);
int odd(int n) { return n && even(n - 1); }
int even(int n) { return !n || odd(n - 1); }

struct Shape {
  virtual int sides() const = 0;
};
struct Square final : Shape {
  int sides() const override { return 4; }
};

void run(std::vector<float *> buffers, std::array<int, 2> sizes, std::map<int, float> &sources,
         const std::unique_ptr<int> &count, const Square &square) {
  std::vector<float> history;
  // CHECK: { ::maps::Loop {{.*}}; {{\[\[}}maps::iterate]] for (int t = 0;
  [[maps::iterate]] for (int t = 0; t < *count; ++t) {
    dim3 block(std::min(sizes[0], 32)), grid(std::max<size_t>(buffers.size(), square.sides()));
    float wave = std::sin(t * 0.1f) + expf(t) + std::pow(t, 2) + std::abs(t) + sources[t] + rand();
    step<<<grid, block>>>(buffers.at(t % 2), buffers.back(), wave);
    if (cudaError_t error = cudaGetLastError()) std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
    assert(cudaPeekAtLastError() == cudaSuccess && even(2 * t));
    std::swap(buffers[0], buffers[1]);
    std::rotate(buffers.begin(), buffers.begin() + 1, buffers.end());
    auto [width, height] = std::tie(sizes[0], sizes[1]);
    history.push_back(width * height);
    std::string name = "step " + std::to_string(t);
    std::printf("%s %ld\n", name.c_str(), std::chrono::steady_clock::now().time_since_epoch().count());
    std::cout << name << std::setw(4) << t << std::endl;
    std::for_each(history.begin(), history.end(), [&](float &value) { value += sizeof(cudaDeviceSynchronize()); });
  }
  // CHECK: false) {} else {{\[\[}}maps::iterate]] for (float *buffer : buffers)
  // CHECK-NEXT: ::maps::launch(
  [[maps::iterate]] for (float *buffer : buffers)
    step<<<1, 1>>>(buffer, buffer, 0);
}
