// The names of the errors that the executor can return.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <iterator>

namespace {

struct Description {
  cudaError_t code;
  const char *name, *text;
};

#define DESCRIBE(code, text) {code, #code, text}
constexpr Description descriptions[] = {
    DESCRIBE(cudaSuccess, "no error"),
    DESCRIBE(cudaErrorInvalidValue, "invalid argument"),
    DESCRIBE(cudaErrorMemoryAllocation, "out of memory"),
    DESCRIBE(cudaErrorInvalidConfiguration, "invalid configuration argument"),
    DESCRIBE(cudaErrorInvalidPitchValue, "invalid pitch argument"),
    DESCRIBE(cudaErrorInvalidSymbol, "invalid device symbol"),
    DESCRIBE(cudaErrorInvalidMemcpyDirection, "invalid copy direction for memcpy"),
    DESCRIBE(cudaErrorMissingConfiguration, "__global__ function call is not configured"),
    DESCRIBE(cudaErrorInvalidDeviceFunction, "invalid device function"),
    DESCRIBE(cudaErrorInvalidDevice, "invalid device ordinal"),
    DESCRIBE(cudaErrorInvalidResourceHandle, "invalid resource handle"),
    DESCRIBE(cudaErrorIllegalState, "the operation cannot be performed in the present state"),
    DESCRIBE(cudaErrorNotReady, "device not ready"),
    DESCRIBE(cudaErrorPeerAccessAlreadyEnabled, "peer access is already enabled"),
    DESCRIBE(cudaErrorPeerAccessNotEnabled, "peer access has not been enabled"),
    DESCRIBE(cudaErrorPeerAccessUnsupported, "peer access is not supported between these two devices"),
    DESCRIBE(cudaErrorHostMemoryAlreadyRegistered, "part or all of the requested memory range is already mapped"),
    DESCRIBE(cudaErrorHostMemoryNotRegistered, "pointer does not correspond to a registered memory region"),
    DESCRIBE(cudaErrorNotPermitted, "operation not permitted"),
    DESCRIBE(cudaErrorNotSupported, "operation not supported"),
    DESCRIBE(cudaErrorStreamCaptureUnsupported, "operation not permitted when stream is capturing"),
    DESCRIBE(cudaErrorStreamCaptureInvalidated, "operation failed due to a previous error during capture"),
    DESCRIBE(cudaErrorStreamCaptureMerge, "operation would result in a merge of separate capture sequences"),
    DESCRIBE(cudaErrorStreamCaptureUnmatched, "capture was not ended in the same stream as it began"),
    DESCRIBE(cudaErrorStreamCaptureUnjoined, "capturing stream has unjoined work"),
    DESCRIBE(cudaErrorStreamCaptureIsolation, "dependency created on uncaptured work in another stream"),
    DESCRIBE(cudaErrorStreamCaptureImplicit,
             "operation would make the legacy stream depend on a capturing blocking stream"),
    DESCRIBE(cudaErrorCapturedEvent, "operation not permitted on an event last recorded in a capturing stream"),
    DESCRIBE(cudaErrorUnknown, "unknown error"),
};

Description describe(cudaError_t error) {
  const auto *found = std::ranges::find(descriptions, error, &Description::code);
  return found != std::end(descriptions) ? *found
                                         : Description{error, "unrecognized error code", "unrecognized error code"};
}

} // namespace

const char *cudaGetErrorName(cudaError_t error) { return describe(error).name; }
const char *cudaGetErrorString(cudaError_t error) { return describe(error).text; }
