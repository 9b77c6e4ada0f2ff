// Working beside a stream that is being captured.
#pragma once

#include <cuda_runtime_api.h>

namespace maps::runtime {

/// While it lives, this thread's allocations do not spoil a capture that some other stream is in.
class RelaxedCapture {
public:
  RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  RelaxedCapture(const RelaxedCapture &) = delete;
  RelaxedCapture &operator=(const RelaxedCapture &) = delete;
  ~RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }

private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

} // namespace maps::runtime
