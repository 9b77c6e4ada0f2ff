#include "measure.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace {

constexpr unsigned blocks = 1024, threads = 256;

template <class T> __global__ void fillRandomly(T *values, std::size_t count, std::uint64_t seed) {
  for (std::size_t i = blockIdx.x * threads + threadIdx.x; i < count; i += blocks * threads) {
    std::uint64_t bits = (i + (seed << 40)) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    values[i] = sizeof(T) == 1 ? T(bits >> 63) : T(T(bits >> 40) / (1 << 24));
  }
}

template <class T> __global__ void findWorst(const T *values, const T *reference, std::size_t count, int *worst) {
  constexpr double tolerance = sizeof(T) == 4 ? 1e-4 : 1e-13;
  Agreement own = Agreement::SameBits;
  for (std::size_t i = blockIdx.x * threads + threadIdx.x; i < count && own != Agreement::Wrong; i += blocks * threads)
    if (values[i] != reference[i])
      own = fabs(double(values[i]) - reference[i]) <= tolerance * fmax(fabs(double(reference[i])), 1.0)
                ? Agreement::Close
                : Agreement::Wrong;
  if (own != Agreement::SameBits) atomicMax(worst, static_cast<int>(own));
}

double medianOfNine(const std::function<double()> &sample) {
  std::array<double, 9> samples;
  std::generate(samples.begin(), samples.end(), sample);
  std::sort(samples.begin(), samples.end());
  return samples[samples.size() / 2];
}

double timeByEvents(const std::function<void()> &work, int calls) {
  cudaEvent_t begin, end;
  check(cudaEventCreate(&begin));
  check(cudaEventCreate(&end));
  check(cudaEventRecord(begin));
  for (int call = 0; call < calls; ++call) work();
  check(cudaEventRecord(end));
  check(cudaGetLastError());
  check(cudaEventSynchronize(end));
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, begin, end));
  check(cudaEventDestroy(begin));
  check(cudaEventDestroy(end));
  return milliseconds / calls;
}

} // namespace

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "bench: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

double millisecondsPerCall(const std::function<void()> &work) {
  work();
  int calls = static_cast<int>(std::clamp(1 / timeByEvents(work, 1), 1.0, 200.0));
  return medianOfNine([&] { return timeByEvents(work, calls); });
}

double hostMicrosecondsPerCall(const std::function<void()> &work) {
  // Few enough that the driver's queue does not fill, which would make the host wait for the device.
  constexpr int calls = 500;
  work();
  return medianOfNine([&] {
    check(cudaDeviceSynchronize());
    auto begin = std::chrono::steady_clock::now();
    for (int call = 0; call < calls; ++call) work();
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - begin).count() / calls;
  });
}

template <class T> DeviceArray<T>::DeviceArray(std::size_t count) : count(count) {
  T *allocated = nullptr;
  check(cudaMalloc(&allocated, bytes()));
  memory.reset(allocated);
}

template <class T> void DeviceArray<T>::randomise(unsigned seed) {
  fillRandomly<<<blocks, threads>>>(data(), count, seed);
}

template <class T> Agreement DeviceArray<T>::compare(const DeviceArray &reference) const {
  DeviceArray<int> flag(1);
  check(cudaMemset(flag.data(), 0, flag.bytes()));
  findWorst<<<blocks, threads>>>(data(), reference.data(), count, flag.data());
  int worst = 0;
  check(cudaMemcpy(&worst, flag.data(), sizeof worst, cudaMemcpyDeviceToHost));
  return static_cast<Agreement>(worst);
}

template class DeviceArray<std::uint8_t>;
template class DeviceArray<int>;
template class DeviceArray<float>;
template class DeviceArray<double>;
