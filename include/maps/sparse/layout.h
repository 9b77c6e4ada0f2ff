// How one launch of a stage's rows uses the GPU.
#pragma once

#include "maps/kernel.h"

namespace maps::sparse {

inline constexpr int lanes = 32, blockThreads = 128, blockWarps = blockThreads / lanes, mostStreams = 8;
/// Streams are copied in aligned units of this many bytes.
inline constexpr int unit = 16;

/// The low halves of an array of indices, and the range of each group of them.
struct Narrowed {
  static constexpr int group = 128;
  struct Range {
    int least, most;
  };
  /// Both start at the edge Layout::lo. Null where there is no such copy.
  std::uint16_t *halves = nullptr;
  Range *ranges = nullptr;
};

/// What launches tell the host of their rows, in mapped memory. It decides how later ones run, and never their results.
struct Report {
  static constexpr int samples = 8;
  /// One more than the edges of 32 rows, and the steps that those rows took; 0 until a warp has counted them.
  Index edges[samples], steps[samples];
  Index hasHubs;
};

struct Layout {
  /// An array that has an element for each edge.
  struct Stream {
    /// The address of edge 0.
    std::uintptr_t origin;
    /// Its place in a warp's shared memory, and the bytes for each row there where rows are copied one by one.
    int offset, pitch;
  };
  Stream streams[mostStreams];
  /// The edges whose units lie in memory in every stream.
  Index lo, hi;
  /// The rows are the points of a box with this corner and width.
  int corner[2];
  unsigned width, rows;
  int rowsOfWarp;
  /// The edges that a warp's shared memory holds: in one run, and of each row. 0 where they are read in place.
  int span, segment;
  int warpBytes;
  Narrowed narrowed;
  /// Where to report a row that is too long for a warp, or null.
  Index *hasHubs;
  /// Where the first warp of every so many blocks reports its rows, or null.
  Report *report;
  unsigned blocksToSample;

  unsigned blocks() const { return (rows - 1) / (rowsOfWarp * blockWarps) + 1; }
};

/// What the schedule needs to know of a body.
struct Body {
  /// The kernel that runs it, as a name.
  const void *kernel;
  /// Its steps are dealt out to lanes, and its huge rows may wait in a queue.
  bool isFlat, queues;
  bool mayWrap;
};

/// Where a launch's streams lie.
class Sources {
public:
  /// A part of a split launch has only the memory that `footprint` gives it.
  Sources(const Box &part, const int *strides, const Footprint *footprint = nullptr);

  /// Edge 0 of the next stream lies `origin` bytes into an array.
  void stream(int array, const void *pointer, Index origin);

  struct Choice {
    Layout layout;
    /// The pieces of huge rows that a queue should have room for; 0 for no queue.
    Index pieces;
  };
  Choice choose(const Body &body) const;

private:
  void giveSharedMemory(Layout &layout, Index span) const;

  Box part_;
  const int *strides_;
  const Footprint *footprint_;
  Layout layout_{};
  int count_ = 0;
  Index largestBytes_ = 0;
};

/// Inside a loop, gives a launch that keeps coming back the narrow copy of stream 0, whose elements have `bytes` bytes.
/// Returns true where the copy is new, and must be filled first.
bool findNarrowed(Layout &layout, int bytes, cudaStream_t stream);

} // namespace maps::sparse
