// Timing, seeded inputs and comparison, all on the device.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>
#include <memory>

/// Ends the program on an error.
void check(cudaError_t status);

/// The median of 9 timings by events, after a call that is not timed. Each timing is of as many calls as fill about a
/// millisecond, so that short launches are not lost in the events' own cost.
double millisecondsPerCall(const std::function<void()> &work);

/// The host's time for one call that only queues work: the median of 9 batches.
double hostMicrosecondsPerCall(const std::function<void()> &work);

/// Ordered from best to worst. Two builds may contract different products, which is `Close`.
enum class Agreement { SameBits, Close, Wrong };

template <class T> class DeviceArray {
public:
  explicit DeviceArray(std::size_t count);
  T *data() const { return memory.get(); }
  std::size_t bytes() const { return count * sizeof(T); }

  /// Fills it with values in [0, 1); bytes with 0 and 1.
  void randomise(unsigned seed);
  Agreement compare(const DeviceArray &reference) const;

private:
  std::unique_ptr<T, cudaError_t (*)(void *)> memory{nullptr, cudaFree};
  std::size_t count;
};
