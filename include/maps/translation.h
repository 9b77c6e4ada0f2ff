// What the edits to a user's file need, beside the runtime's entry points.
#pragma once

#include "maps/runtime.h"

#include <exception>
#include <mutex>
#include <optional>

namespace maps {

/// A file's lookup of generated code, which serves launches in other files for as long as it lives.
class Lookup {
public:
  explicit Lookup(Site::Find find) : find_(find) {
    std::lock_guard<std::mutex> lock(mutex_);
    next_ = first_;
    first_ = this;
  }
  Lookup(const Lookup &) = delete;
  Lookup &operator=(const Lookup &) = delete;
  ~Lookup() {
    std::lock_guard<std::mutex> lock(mutex_);
    const Lookup **link = &first_;
    while (*link != this) link = &(*link)->next_;
    *link = next_;
  }

  static const Kernel *inAnyFile(const void *hostStub) {
    std::lock_guard<std::mutex> lock(mutex_);
    for (const Lookup *lookup = first_; lookup; lookup = lookup->next_)
      if (const Kernel *kernel = lookup->find_(hostStub)) return kernel;
    return nullptr;
  }

private:
  static inline std::mutex mutex_;
  static inline const Lookup *first_ = nullptr;
  Site::Find find_;
  mutable const Lookup *next_;
};

/// Pauses while a variable is constructed and while it is destroyed, but not in between:
/// `PauseAround around; Timer timer; PauseAround::Gap gap(around);`
class PauseAround {
public:
  class Gap {
  public:
    explicit Gap(PauseAround &around) : around_(around) { around_.pause_.reset(); }
    Gap(const Gap &) = delete;
    Gap &operator=(const Gap &) = delete;
    ~Gap() { around_.pause_.emplace(); }

  private:
    PauseAround &around_;
  };

private:
  std::optional<Pause> pause_{std::in_place};
};

namespace check {

struct Writes;

/// While this lives, --check records what the thread's launches write.
struct ScratchScope {
  ScratchScope();
  ScratchScope(const ScratchScope &) = delete;
  ScratchScope &operator=(const ScratchScope &) = delete;
  ~ScratchScope();

  ScratchScope *outer;
  Writes *writes = nullptr;
};

} // namespace check

/// Lives inside the Loop of a statement with scratch buffers, and discards them unless an exception ends it.
template <class Discard> class Scratch {
public:
  explicit Scratch(Discard discard) : discard_(discard) {}
  ~Scratch() noexcept(false) {
    if (std::uncaught_exceptions() == exceptions_) discard_();
  }

private:
  Discard discard_;
  int exceptions_ = std::uncaught_exceptions();
  check::ScratchScope scope_;
};

template <class... Elements> void discardEach(Elements *...buffers) {
  (runtime::discard(const_cast<const void *>(static_cast<const volatile void *>(buffers))), ...);
}

#ifdef __CUDACC__
namespace runtime {

/// A call of cudaMemcpy or cudaMemcpyAsync that still needs its arguments.
struct CopyCall {
  Site &site;
  /// One of these is null.
  cudaError_t (*blocking)(void *, const void *, std::size_t, cudaMemcpyKind);
  cudaError_t (*async)(void *, const void *, std::size_t, cudaMemcpyKind, cudaStream_t);
  /// What stream 0 means in the caller's file.
  cudaStream_t zero;

  cudaError_t operator()(void *to, const void *from, std::size_t bytes, cudaMemcpyKind kind,
                         cudaStream_t stream = nullptr) const {
    if ((kind == cudaMemcpyDeviceToDevice || kind == cudaMemcpyDefault) &&
        submitCopy(site, to, from, bytes, stream ? stream : zero))
      return cudaSuccess;
    const Pause pause;
    return blocking ? blocking(to, from, bytes, kind) : async(to, from, bytes, kind, stream);
  }
};

} // namespace runtime

/// `queuedCopy(site, cudaMemcpy)(arguments...)` stands for `cudaMemcpy(arguments...)`, and so for cudaMemcpyAsync.
inline runtime::CopyCall queuedCopy(Site &site, decltype(runtime::CopyCall::blocking) copy,
                                    cudaStream_t zero = defaultStream()) {
  return {site, copy, nullptr, zero};
}
inline runtime::CopyCall queuedCopy(Site &site, decltype(runtime::CopyCall::async) copy,
                                    cudaStream_t zero = defaultStream()) {
  return {site, nullptr, copy, zero};
}
#endif

/// For decltype only. They spell the parameters that a kernel template deduces from a launch's arguments.
template <class T> T asValue(T);
template <class T> const T *asConstPointer(const T *);

} // namespace maps
