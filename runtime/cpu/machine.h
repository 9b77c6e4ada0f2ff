// The emulated machine: its limits, its settings, and how it reports faults and errors.
#pragma once
#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>
#include <sstream>
#include <string>

namespace mapsc::cpu {

// Those of an H100, but for the number of multiprocessors.
namespace limits {
constexpr int warpSize = 32, threadsPerBlock = 1024, blockZ = 64, gridX = INT32_MAX, gridYZ = 65535;
constexpr int sharedPerBlock = 48 << 10, sharedOptIn = 227 << 10, sharedPerProcessor = 228 << 10,
              sharedReserved = 1 << 10;
constexpr int processors = 4, threadsPerProcessor = 2048, blocksPerProcessor = 32, registers = 65536;
constexpr int devices = 64, pitch = INT32_MAX, pitchAlignment = 512, highestPriority = -5;
} // namespace limits

// Reads as NaN in every floating-point type.
constexpr int poison = 0xff;

// From the environment; see docs/cpu-executor.md.
struct Settings {
  int devices;
  std::uint64_t seed, memoryBytes;
  bool peerAccess;
  int delayedDevice;               // -1 for none
  std::uint64_t failingAllocation; // counts from 1; 0 for none
};
const Settings &settings();

// A number below the bound, from the seed.
std::uint64_t randomBelow(std::uint64_t bound);

template <class... Parts> std::string text(const Parts &...parts) {
  std::ostringstream out;
  (out << ... << parts);
  return out.str();
}

// Ends the program, for something that would be undefined on a GPU.
[[noreturn]] void fault(const std::string &message);

// Never destroyed, because programs call CUDA from their own static destructors.
template <class T> T &forever() {
  static T *const instance = new T;
  return *instance;
}

// Runs an API call under the machine's one lock. An error that the body throws becomes the result and the last error.
cudaError_t api(const std::function<void()> &body);

[[noreturn]] void reject(cudaError_t error);
inline void require(bool condition, cudaError_t error = cudaErrorInvalidValue) {
  if (!condition) reject(error);
}
inline void requireDevice(int device) { require(device >= 0 && device < settings().devices, cudaErrorInvalidDevice); }

template <class T, class Value> void output(T *result, Value value) {
  require(result != nullptr);
  *result = static_cast<T>(value);
}

// The calling thread's.
int &currentDevice();

} // namespace mapsc::cpu
