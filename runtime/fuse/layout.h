// Writes a pass out as the Program that its kernel reads.
#pragma once

#include "fuse/tiling.h"

namespace maps::fuse {

// `columns` is as in Tiling.

/// The first tile's first column: at or before the frame's, where the rows of a slot that is written are best aligned.
Index firstColumn(const Scene &scene, int columns);
/// What a cell takes in shared memory.
inline Index bitsOf(const Layout &slot, int columns) { return columns == packedColumns ? 1 : 8 * slot.cell(); }
/// The shared memory that a block needs beside its slots.
Index sharedOverhead(const Scene &scene, const Pass &pass, int columns);
bool fitsProgram(const Scene &scene, const Pass &pass);

/// What stays the same each time that a pass is issued.
struct Blueprint {
  struct Launch {
    const void *kernel;
    int columns, threads, sharedBytes;
    /// It has no addresses and no stages yet, and has room for probes before its ops.
    Program program;
  };

  Pass pass;
  /// Where there are two, the first is on packed cells.
  std::vector<Launch> launches;

  /// What one device records.
  Index sampleBytes() const {
    const Program &program = launches.back().program;
    return Index{program.records} * program.recordSize * Index{sizeof *program.samples};
  }
};

Blueprint blueprintOf(const Scene &scene, Pass pass, const Tilings &tilings);

template <class T> T &entryIn(Program &program, int table, int index) {
  return reinterpret_cast<T *>(program.data + table)[index];
}

} // namespace maps::fuse
