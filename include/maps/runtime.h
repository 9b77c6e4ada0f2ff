// What a translated file calls in place of <<< >>>, and around `iterate` statements.
#pragma once

#include "maps/kernel.h"
#include "maps/merge.h"

#include <atomic>

namespace maps {

namespace runtime {
struct Target;
}
namespace fuse {
struct Fusion;
}

/// A launch or a loop in the user's source. It is a constant-initialised static.
struct Site {
  /// Gives the generated code for a kernel, or null where it runs as it is.
  using Find = const Kernel *(*)(const void *hostStub);

  /// Gives the fused code for each instantiation of a loop, and then null.
  using Fusions = const fuse::Fusion *(*)(int number);

  constexpr Site(const char *file, int line, Find find = nullptr, Fusions fusions = nullptr)
      : file(file), line(line), find(find), fusions(fusions) {}

  const char *file;
  int line;
  Find find;
  Fusions fusions;
  /// The runtime's list of the kernels launched from here.
  std::atomic<const runtime::Target *> targets{nullptr};
};

/// Lives as long as an `iterate` statement runs. This thread's launches may be queued, and their buffers may stay split
/// over devices, until the outermost one ends.
class Loop {
public:
  explicit Loop(Site &site);
  Loop(const Loop &) = delete;
  Loop &operator=(const Loop &) = delete;
  ~Loop();

private:
  bool outermost_;
  Index launchesBefore_;
};

/// Lives while code that mapsc cannot see through runs, as in `(maps::Pause(), call())`. That code finds every earlier
/// launch in its stream and every buffer whole, and may change any buffer or constant.
class Pause {
public:
  Pause();
  Pause(const Pause &) = delete;
  Pause &operator=(const Pause &) = delete;
  ~Pause();

private:
  const Site *loop_;
};

/// Lives while the host waits for a stream or the device, as in `(maps::Sync(), cudaDeviceSynchronize())`. Launches
/// that only later CUDA calls can observe stay queued, and the wait for them is made up before any such call.
class Sync {
public:
  Sync();
  Sync(const Sync &) = delete;
  Sync &operator=(const Sync &) = delete;
  ~Sync();
};

namespace runtime {

/// `kernel` and `merge` are host stubs; `merge` is that of mergeChanges.
void submit(Site &site, const void *kernel, const Config &config, void **arguments, const void *merge);

/// Queues a copy between two buffers in plain memory of the current device. After false, the caller must make it.
bool submitCopy(Site &site, void *to, const void *from, std::size_t bytes, cudaStream_t stream);

/// What this thread's queued launches write through this pointer will not be read after them.
void discard(const void *buffer);

#ifdef __CUDACC__
/// A launch that still needs its arguments.
template <class... Params> struct Call {
  Site &site;
  void (*kernel)(Params...);
  Config config;

  void operator()(Params... values) const {
    void *arguments[] = {std::addressof(values)..., nullptr};
    submit(site, reinterpret_cast<const void *>(kernel), config, arguments, mergeStub());
  }
};
#endif

} // namespace runtime

#ifdef __CUDACC__
// Each file has its own meaning of stream 0, so each meaning has its own `launch` for the linker.
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
inline namespace per_thread_stream {
inline cudaStream_t defaultStream() { return cudaStreamPerThread; }
#else
inline namespace legacy_stream {
inline cudaStream_t defaultStream() { return nullptr; }
#endif

/// `launch(site, kernel, grid, block)(arguments...)` stands for `kernel<<<grid, block>>>(arguments...)`.
template <class... Params>
runtime::Call<Params...> launch(Site &site, void (*kernel)(Params...), dim3 grid, dim3 block,
                                std::size_t sharedBytes = 0, cudaStream_t stream = nullptr) {
  return {site, kernel, {grid, block, sharedBytes, stream ? stream : defaultStream()}};
}

} // inline namespace
#endif

} // namespace maps
