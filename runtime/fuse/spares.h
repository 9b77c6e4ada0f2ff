// The spare copies of a scene's buffers.
#pragma once

#include "fuse/pass.h"

namespace maps::fuse {

/// For one device, which is current at each call.
class Spares {
public:
  bool has(const Scene *scene, int slot) const { return scene == scene_ && memory_[slot]; }
  const Scene *scene() const { return scene_; }

  /// In the order of `stream`. False where there is no room. All spares are for one scene.
  bool reserve(const Scene &scene, int slot, cudaStream_t stream);
  enum Use : std::uint8_t { Findings, Samples };
  /// Memory for a table of at least this size, which keeps its place and contents while it is large enough; or null.
  char *table(Use use, Index bytes, cudaStream_t stream);
  Index bytesOf(Use use) const { return tables_[use].bytes; }
  void release(cudaStream_t stream);

  /// The address of a slot's first cell.
  char *cornerOf(const Scene &scene, int slot, Place place) const;

private:
  const Scene *scene_ = nullptr;
  std::vector<char *> memory_;
  struct Table {
    char *memory = nullptr;
    Index bytes = 0;
  } tables_[2];
};

} // namespace maps::fuse
