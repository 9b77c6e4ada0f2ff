#include "machine.h"

#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <random>
#include <utility>

namespace mapsc::cpu {
namespace {

struct ApiError {
  cudaError_t code;
};

thread_local cudaError_t lastError = cudaSuccess;
thread_local bool insideCall = false;

template <class T> T setting(const char *name, T fallback, T lowest, T highest) {
  const char *found = std::getenv(name);
  const std::string_view spelling = found ? found : "";
  if (spelling.empty()) return fallback;
  T value{};
  const auto [end, error] = std::from_chars(spelling.begin(), spelling.end(), value);
  if (error != std::errc() || end != spelling.end() || value < lowest || value > highest)
    fault(text(name, " is '", spelling, "'; set it to a whole number from ", lowest, " to ", highest));
  return value;
}

Settings readSettings() {
  const int devices = setting("MAPS_CPU_DEVICES", 8, 1, limits::devices);
  return {.devices = devices,
          .seed = setting<std::uint64_t>("MAPS_CPU_SEED", 0, 0, UINT64_MAX),
          .memoryBytes = setting<std::uint64_t>("MAPS_CPU_MEMORY", 16ULL << 30, 0, 1ULL << 40),
          .peerAccess = setting("MAPS_CPU_PEER_ACCESS", 1, 0, 1) == 1,
          .delayedDevice = setting("MAPS_CPU_DELAY", -1, 0, devices - 1),
          .failingAllocation = setting<std::uint64_t>("MAPS_CPU_FAIL_ALLOCATION", 0, 0, UINT64_MAX)};
}

} // namespace

const Settings &settings() {
  static const Settings values = readSettings();
  return values;
}

std::uint64_t randomBelow(std::uint64_t bound) {
  static std::mt19937_64 generator(settings().seed);
  return generator() % bound;
}

void fault(const std::string &message) {
  std::fflush(nullptr);
  std::fprintf(stderr, "mapsc CPU executor: error: %s\n", message.c_str());
  std::_Exit(EXIT_FAILURE);
}

void reject(cudaError_t error) { throw ApiError{error}; }

cudaError_t api(const std::function<void()> &body) {
  // Only a host function in a stream can get here twice, and CUDA forbids it to.
  if (insideCall) return cudaErrorNotPermitted;
  const std::lock_guard lock(forever<std::mutex>());
  insideCall = true;
  cudaError_t result = cudaSuccess;
  try {
    body();
  } catch (const ApiError &error) {
    result = error.code;
    if (result != cudaErrorNotReady) lastError = result;
  }
  insideCall = false;
  return result;
}

int &currentDevice() {
  thread_local int device = 0;
  return device;
}

} // namespace mapsc::cpu

cudaError_t cudaGetLastError() { return std::exchange(mapsc::cpu::lastError, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return mapsc::cpu::lastError; }
