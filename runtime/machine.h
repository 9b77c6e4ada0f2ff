// The streams, events and memory pools behind the logical devices.
#pragma once

#include "plan/timeline.h"

#include <cuda_runtime_api.h>

#include <array>
#include <memory>

namespace maps::runtime {

/// For calls that fail only when the context is lost. The error stays for cudaGetLastError, and the first is printed.
void require(cudaError_t status);

/// Makes a pool that keeps some of what is freed for the next loop. The device is current.
cudaError_t createPool(int device, cudaMemPool_t &pool);

/// Besides the devices' lanes there is one stream on the home device, the one with the user's buffers. It allocates,
/// frees and gathers, between a join() and a fork(). The home device is current except where a function says otherwise.
class Machine {
public:
  /// Null where CUDA refuses something.
  static std::unique_ptr<Machine> create(const std::vector<int> &devices, int home);

  Machine(const Machine &) = delete;
  Machine &operator=(const Machine &) = delete;
  /// Only a reset or a failed set-up ends a machine. Its pools outlive a reset; its other handles may be dangling.
  ~Machine();

  /// False after a cudaDeviceReset of any of its devices.
  bool isAlive() const;

  int home() const { return home_; }
  const std::vector<int> &devices() const { return devices_; }
  cudaStream_t homeStream() const { return homeLane_.stream; }

  /// On the home stream. Null where there is no room. The result is aligned to 256 bytes.
  char *allocate(int physicalDevice, Index bytes);
  void free(char *memory);

  /// Orders the home stream after the user's, and the other way round.
  void follow(cudaStream_t user);
  void handBack(cudaStream_t user);
  /// Orders every lane after the home stream, and the other way round.
  void fork();
  void join();

  /// Makes the lane's device current, issues the waits, and returns its stream.
  cudaStream_t beginStep(int lane, std::span<const Wait> waits);
  void endStep(int lane);
  /// Makes the home device current again after steps.
  void goHome() { select(home_); }

private:
  struct Lane {
    cudaStream_t stream = nullptr;
    /// A ring, with an event for each recent step.
    std::array<cudaEvent_t, Timeline::maxWaitAge + 1> events{};
    std::size_t latest = 0;
    bool needsJoin = false;

    cudaError_t create(int priority);
    cudaEvent_t event(int age) const { return events[(latest + events.size() - age) % events.size()]; }
  };

  struct Physical {
    cudaMemPool_t pool = nullptr;
    /// A byte that cudaDeviceReset frees, along with the streams and events.
    void *canary = nullptr;
    std::uint64_t canaryId = 0;
  };

  Machine(std::vector<int> devices, int home) : devices_(std::move(devices)), home_(home), current_(home) {}
  cudaError_t setUp();
  cudaError_t createSharedPool(int device);
  void select(int device);
  void order(cudaStream_t first, std::span<const Lane> then);

  std::vector<int> devices_;
  int home_, current_;
  Lane homeLane_;
  std::vector<Lane> lanes_;
  std::map<int, Physical> physical_;
};

} // namespace maps::runtime
