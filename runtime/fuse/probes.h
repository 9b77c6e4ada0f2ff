// Keeps what a pass's probes have found for each tile, so that the passes after it need not look again.
#pragma once

#include "fuse/boxes.h"
#include "fuse/spares.h"

namespace maps::fuse {

class Probes {
public:
  /// A launch that is probed, with its arguments.
  struct Probe {
    const Member *member;
    /// As in Role.
    std::uint32_t slotted;
    Box domain;
    const void *stage;

    /// Whether their points go to the same cells.
    bool aimsAs(const Probe &other) const {
      return member == other.member && slotted == other.slotted && same(domain, other.domain) &&
             member->aimAlike(stage, other.stage, slotted);
    }
  };

  /// Sets Program::findings, if there is room, and Program::recalls, if they are those of these probes.
  void attach(Program &program, std::span<const Probe> probes, Spares &spares, cudaStream_t stream);
  /// The arrays that they read may change, or another scene may follow.
  void forget() { probes_.clear(); }

private:
  std::vector<Probe> probes_;
  std::vector<StageCopy> stages_;
  /// The sizes, the windows and the halos of the tiles.
  std::vector<int> tiling_;
};

} // namespace maps::fuse
