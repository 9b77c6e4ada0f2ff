// CUDA calls that may fail without the user's cudaGetLastError showing it.
#pragma once

#include <cuda_runtime_api.h>

#include <thread>

namespace maps::runtime {

/// Makes `call`, which returns a cudaError_t, and says whether it succeeded. This thread's last error stays as it was.
template <class Call> bool quietly(Call call) {
  if (cudaPeekAtLastError() == cudaSuccess) {
    if (call() == cudaSuccess) return true;
    cudaGetLastError();
    return false;
  }
  // A failure would replace the user's pending error, and nothing can put that back. Each thread has its own.
  int device = 0;
  bool succeeded = false;
  if (cudaGetDevice(&device) == cudaSuccess)
    std::thread([&] { succeeded = cudaSetDevice(device) == cudaSuccess && call() == cudaSuccess; }).join();
  return succeeded;
}

} // namespace maps::runtime
