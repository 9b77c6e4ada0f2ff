#include "check/scratch.h"

#include "driver.h"
#include "maps/translation.h"
#include "relaxed_capture.h"

#include <algorithm>
#include <map>
#include <utility>

namespace maps::check {

/// For each pointer that a launch was given, the bytes of its allocation that were written through it.
struct Writes {
  struct Marks {
    std::uint64_t allocation = 0;
    std::uintptr_t begin = 0;
    std::vector<bool> bytes;
  };
  std::map<std::uintptr_t, Marks> byPointer;
};

namespace {

/// A NaN in every floating-point type, which spreads to all that is computed from it.
constexpr int poisonByte = 0xff;

thread_local ScratchScope *innermost = nullptr;

/// The pointer that a store goes through, or zero where that may be one of several.
std::uintptr_t pointerOf(const Use &store, const Audit &audit, const Copies &copies, const Copy &copy) {
  if (store.target == Use::Target::OneArray) return copies.originals()[store.array];
  std::uintptr_t only = 0;
  for (std::size_t index = 0; index < audit.pointers.size(); ++index) {
    if (!audit.pointers[index].written || copies.arrays()[index].writers != copy.writers) continue;
    if (only && only != copies.originals()[index]) return 0;
    only = copies.originals()[index];
  }
  return only;
}

} // namespace

ScratchScope::ScratchScope() : outer(std::exchange(innermost, this)) {}

ScratchScope::~ScratchScope() {
  innermost = outer;
  delete writes;
}

void recordWrites(const Audit &audit, const Copies &copies, const Workspace &workspace) {
  if (!innermost) return;
  const std::size_t grain = copies.grain();
  for (const Copy &copy : copies.all()) {
    const auto begin = reinterpret_cast<std::uintptr_t>(copy.original);
    const std::uint64_t allocation = runtime::allocationId(copy.original);
    const std::size_t size = copy.before.size();
    const std::vector<Writer> writers = workspace.download(copy.writers, size / grain);
    for (ScratchScope *scope = innermost; scope; scope = scope->outer) {
      if (!scope->writes) scope->writes = new Writes;
      std::vector<Writes::Marks *> marksOfUse(audit.uses.size());
      for (std::size_t piece = 0; piece < writers.size(); ++piece) {
        if (writers[piece] == noWriter) continue;
        const std::size_t use = writers[piece] & ((1U << useBits) - 1);
        Writes::Marks *&marks = marksOfUse[use];
        if (!marks) marks = &scope->writes->byPointer[pointerOf(audit.uses[use], audit, copies, copy)];
        // An address that has been freed may come back in another allocation.
        if (marks->allocation != allocation || marks->bytes.size() != size)
          *marks = {allocation, begin, std::vector<bool>(size)};
        std::fill_n(marks->bytes.begin() + static_cast<std::ptrdiff_t>(piece * grain), grain, true);
      }
    }
  }
}

void poison(const void *buffer, void (*flush)()) {
  if (!buffer || !innermost || !innermost->writes) return;
  const auto found = innermost->writes->byPointer.find(reinterpret_cast<std::uintptr_t>(buffer));
  if (found == innermost->writes->byPointer.end()) return;
  const auto &[allocation, begin, bytes] = found->second;
  if (runtime::allocationId(buffer) != allocation) return;

  flush();
  const runtime::RelaxedCapture relaxed;
  // The statement's other work, in any stream, may still read the buffer.
  if (!runtime::quietly(cudaDeviceSynchronize)) return;
  for (auto run = std::find(bytes.begin(), bytes.end(), true); run != bytes.end();) {
    const auto end = std::find(run, bytes.end(), false);
    auto *first = reinterpret_cast<unsigned char *>(begin) + (run - bytes.begin());
    runtime::quietly([&] { return cudaMemset(first, poisonByte, end - run); });
    run = std::find(end, bytes.end(), true);
  }
  runtime::quietly(cudaDeviceSynchronize);
}

} // namespace maps::check
