#include "fuse/probes.h"

#include "fuse/boxes.h"

#include <functional>

namespace maps::fuse {

void Probes::attach(Program &program, std::span<const Probe> probes, Spares &spares, cudaStream_t stream) {
  std::vector<int> tiling;
  Index tiles = 1;
  for (int axis = 0; axis < maxRank; ++axis) {
    tiling.insert(tiling.end(), {program.size[axis], program.window[axis], program.halo.lo[axis]});
    // The first tile may start before the frame.
    tiles *= ceilDiv(program.frame.hi[axis] - program.frame.lo[axis], program.size[axis]) + (axis == 0);
  }
  program.recalls = tiling == tiling_ && std::ranges::equal(probes, probes_, std::mem_fn(&Probe::aimsAs));
  program.findings = reinterpret_cast<Findings *>(
      spares.table(Spares::Findings, tiles * static_cast<Index>(sizeof(Findings)), stream));
  if (program.recalls) return;
  probes_.clear(), stages_.clear(), tiling_ = std::move(tiling);
  if (!program.findings) return;
  for (Probe probe : probes) {
    probe.stage = stages_.emplace_back(copyOf(*probe.member, probe.stage)).data();
    probes_.push_back(probe);
  }
}

} // namespace maps::fuse
