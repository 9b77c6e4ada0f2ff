// What generated code tells the runtime about a kernel, and how the runtime runs it.
#pragma once

#include "maps/box.h"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

namespace maps {

/// What stood between <<< and >>>.
struct Config {
  dim3 grid, block;
  std::size_t sharedBytes = 0;
  cudaStream_t stream = nullptr;

  /// For generated code, whose file may give stream 0 another meaning than the launch's does.
  cudaStream_t namedStream() const { return stream ? stream : cudaStreamLegacy; }
};

/// Each point p of `where` touches only bytes in [address(p), address(p) + bytes) from its array's pointer.
struct Access {
  enum class Kind {
    Read,     ///< may read any of those bytes; the range may overhang the allocation
    Write,    ///< writes every one of those bytes
    MayWrite, ///< may write any of them
  };
  int array = 0;
  Kind kind = Kind::Read;
  Box where;
  Affine address;
  Index bytes = 0;
  /// The address is not known: any byte of the allocation that the pointer lies in may be touched.
  bool anywhere = false;
};

/// A __constant__ or __device__ variable that a kernel only reads, as cudaGetSymbolAddress takes it.
struct Symbol {
  const void *handle = nullptr;
  std::size_t bytes = 0;
};

/// An array that a task only writes, where the data decides which point writes an element. It has no Access.
struct Sink {
  int array = 0;
  const void *writer = nullptr;
  /// No element is one that an earlier task with this writer and this pointer has written.
  bool fresh = false;
};

/// The memory that one launch touches, as a function of the points that it computes.
struct Footprint {
  /// Why the launch must stay on one device, or null. When it is set, the other members mean nothing.
  const char *unsplittable = nullptr;
  int rank = 1;
  /// The points to compute. They may run in any order, and on any device.
  Box domain;
  /// The launch's pointers. Several may lie in one allocation, and one that has no access may be anything.
  std::vector<void *> arrays;
  std::vector<Access> accesses;
  std::vector<Symbol> symbols;
  std::vector<Sink> sinks;
  /// Arrays that are only stored to, and no element with different values by two points. They may become sinks.
  std::vector<int> scattered;
  /// For a task that is split in phases: what its devices' partial results are added to, as the accesses of one point.
  std::vector<Access> totals;
  /// The size of one device's partial results.
  Index partialBytes = 0;
  /// Some total is the counter of a list.
  bool takesSlots = false;
};

/// What ran, for MAPS_LOG. Both strings are literals.
struct Outcome {
  const char *schedule = nullptr;
  /// The precondition that failed, or null where the generated code ran.
  const char *fallback = nullptr;
  /// The schedule covered fewer than half of the points.
  bool mostlyRim = false;
};

/// The steps of a split launch that has totals. The first two are only for one that takes slots.
enum class Phase {
  Tally,   ///< each device counts the slots that its points want
  Deal,    ///< one device turns all the counts into first slots
  Compute, ///< each device runs its points
  Merge,   ///< one device adds all the partial results to the arrays
};

/// On the current device: its own partial results, which start zeroed; or, to deal or merge, all devices' side by side.
struct Partials {
  char *memory = nullptr;
  int sets = 1;
};

namespace sparse {
class Surveyor;
}

/// One launch with its argument values. Its functions launch with <<< >>>, so errors go to cudaGetLastError.
class Task {
public:
  virtual ~Task() = default;
  /// The generated Stage, with the argument values; null for a task that stands for several launches.
  virtual const void *stage() const { return nullptr; }
  /// The extents that the stage has from the GPU's memory, and how many there are.
  virtual std::pair<Index *, int> extents() { return {}; }
  /// Fills those in, and waits for the launch's stream to do so. False unless they are constants, and could be read.
  virtual bool readExtents() { return true; }
  /// Needs the launch's device to be current. It may wait for the launch's stream, to read a __constant__ extent.
  virtual Footprint footprint() = 0;
  /// Null unless it can find out where its indices lead.
  virtual sparse::Surveyor *surveyor() { return nullptr; }
  /// Runs the whole launch on the current device, on the user's buffers and stream.
  virtual Outcome run() = 0;
  /// Runs the points of `part` on the current device, with `arrays` in place of Footprint::arrays. A pointer may lie
  /// outside the memory that backs it. That memory must cover one unbroken range around the part's accesses to the
  /// array, and keep the original's address modulo 256. Bytes of that range outside the accesses may be loaded, but
  /// their values are never used.
  virtual Outcome run(const Box &part, void *const *arrays, cudaStream_t stream) = 0;
  /// Takes the place of that where the footprint has totals.
  virtual Outcome runPhase(Phase, const Box &part, void *const *arrays, const Partials &, cudaStream_t stream) {
    return run(part, arrays, stream);
  }
};

/// A launch, and those after it that each swap the input and the output of the one before.
class Repetition {
public:
  virtual ~Repetition() = default;
  /// Whether this is the launch that comes `number` after the next one to run.
  virtual bool matches(int number, const Task &launch) const = 0;
  /// The number of the view that swaps with the last.
  virtual int stateView() const = 0;
  /// Gets ready to run several launches at once, or says why that cannot be done. `footprint` is that of one.
  virtual const char *prepare(Footprint &footprint) = 0;
  /// The most launches, up to `most`, that one pass takes; odd. With no limit, as many as is best.
  virtual int depth(int most = INT32_MAX) const = 0;
  /// A task for the next `steps` launches, a number that depth() gives. It stores only what the last one writes.
  virtual std::unique_ptr<Task> take(int steps) = 0;
};

namespace check {
struct Audit;
}

/// The generated code for one kernel, or one instantiation of a kernel template.
/// `arguments` is as cudaLaunchKernel takes it, and `config` must be one that the original kernel accepts.
struct Kernel {
  const char *name;
  /// The same as bind(config, arguments)->run(), with no allocation.
  Outcome (*run)(const Config &config, void **arguments);
  std::unique_ptr<Task> (*bind)(const Config &config, void **arguments);
  /// Null unless the kernel's launches can be fused.
  std::unique_ptr<Repetition> (*repeat)(const Task &first) = nullptr;
  /// Set under --check.
  const check::Audit &(*audit)() = nullptr;
};

/// The addresses [begin, end) of the allocation that holds `address`; empty where CUDA knows of none.
struct Allocation {
  std::uintptr_t begin = 0, end = 0;

  bool holds(std::uintptr_t address) const { return begin <= address && address < end; }
  bool overlaps(const Allocation &other) const { return std::max(begin, other.begin) < std::min(end, other.end); }
};
Allocation allocationOf(const void *address);

} // namespace maps
