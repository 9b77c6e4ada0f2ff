// Copies of the allocations that a launch writes, for runs whose results the program must not see.
#pragma once

#include "maps/check/audit.h"
#include "quietly.h"

namespace maps::check {

/// Ends the check of one launch, but not the program.
struct Unchecked {
  const char *reason;
};

template <class Call> void require(Call call, const char *reason = "a CUDA call failed") {
  if (!runtime::quietly(call)) throw Unchecked{reason};
}

using Bytes = std::vector<unsigned char>;

/// Device memory that lives as long as this does. Each call waits for the stream.
class Workspace {
public:
  explicit Workspace(cudaStream_t stream) : stream_(stream) {}
  Workspace(const Workspace &) = delete;
  Workspace &operator=(const Workspace &) = delete;
  ~Workspace();

  template <class T> T *allocate(std::size_t count) { return static_cast<T *>(allocateBytes(count * sizeof(T))); }
  void copy(void *to, const void *from, std::size_t bytes) const;
  void fill(void *to, int byte, std::size_t bytes) const;

  template <class T> T *upload(const std::vector<T> &values) {
    T *memory = allocate<T>(values.size());
    copy(memory, values.data(), values.size() * sizeof(T));
    return memory;
  }
  template <class T> std::vector<T> download(const T *memory, std::size_t count) const {
    std::vector<T> values(count);
    copy(values.data(), memory, count * sizeof(T));
    return values;
  }

private:
  void *allocateBytes(std::size_t bytes);

  cudaStream_t stream_;
  std::vector<void *> owned_;
};

struct Copy {
  unsigned char *original, *copy;
  /// What the original held before the launch.
  Bytes before;
  Writer *writers;
  Terms *terms = nullptr;
};

class Copies {
public:
  /// Waits for the stream's earlier work.
  Copies(const Audit &audit, void **arguments, Workspace &workspace);

  /// Makes `call` with the launch's arguments pointing into fresh copies.
  template <class Call> void run(Call call) {
    for (const Copy &each : copies_) workspace_.copy(each.copy, each.before.data(), each.before.size());
    redirect(true);
    const bool succeeded = runtime::quietly(call);
    redirect(false);
    if (!succeeded) throw Unchecked{"a launch on copies of its buffers failed"};
  }

  /// What each copy holds now.
  std::vector<Bytes> contents() const;

  const std::vector<Copy> &all() const { return copies_; }
  /// The launch's pointers as it was given them, and as `run` sets them.
  const std::vector<std::uintptr_t> &originals() const { return originals_; }
  const std::vector<Array> &arrays() const { return arrays_; }
  /// The size of the smallest store.
  int grain() const { return grain_; }

private:
  void *slotOf(std::size_t pointer) const;
  void redirect(bool toCopies) const;

  const Audit &audit_;
  void **arguments_;
  Workspace &workspace_;
  std::vector<std::uintptr_t> originals_;
  std::vector<Array> arrays_;
  std::vector<Copy> copies_;
  int grain_ = sizeof(std::uint64_t);
};

} // namespace maps::check
