// Writes a pass out as the Program that its kernel reads.
#pragma once

#include "fuse/tiling.h"

namespace maps::fuse {

/// The first tile's first column: at or before the frame's, where the rows of a slot that is written are best aligned.
Index firstColumn(const Scene &scene);
/// The shared memory that a block needs beside its slots.
Index sharedOverhead(const Scene &scene, const Pass &pass);
bool fitsProgram(const Scene &scene, const Pass &pass);

/// What stays the same each time that a pass is issued.
struct Blueprint {
  Pass pass;
  int threads, sharedBytes;
  /// It has no addresses and no stages yet, and has room for probes before its ops.
  Program program;
};

Blueprint blueprintOf(const Scene &scene, Pass pass, const Tiling &tiling);

template <class T> T &entryIn(Program &program, int table, int index) {
  return reinterpret_cast<T *>(program.data + table)[index];
}

} // namespace maps::fuse
