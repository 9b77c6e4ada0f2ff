#include "fuse/wavefront.h"

#include "fuse/boxes.h"

namespace maps::fuse {

Wavefront wavefrontOf(std::span<const Role *const> roles) {
  // By slot, the least lag at which the launches so far have finished reading it, and writing it, in an earlier step.
  const std::size_t slots = roles.front()->uses.size();
  std::vector<int> read(slots), written(slots);
  Wavefront front;
  for (const Role *role : roles) {
    // A small launch follows a barrier, and so sees what its own step has done.
    const int early = role->form.aim != Aim::Grid;
    int lag = 0;
    for (std::size_t slot = 0; slot < slots; ++slot) {
      const Use &use = role->uses[slot];
      if (use.reads) lag = std::max(lag, std::max(written[slot] - early, 0) + (use.reach | use.rimReach).hi[2]);
      if (!use.written.empty())
        lag = std::max(lag, std::max(read[slot], written[slot]) - early + role->rimStoreReach.lo[2]);
    }
    front.lags.push_back(lag);
    for (std::size_t slot = 0; slot < slots; ++slot) {
      const Use &use = role->uses[slot];
      if (use.reads) read[slot] = std::max(read[slot], lag + (use.reach | use.rimReach).lo[2] + 1);
      if (!use.written.empty()) written[slot] = lag + role->rimStoreReach.hi[2] + 1;
    }
  }
  front.storeLag = std::max(std::ranges::max(written), std::ranges::max(front.lags));
  front.ring = std::max(front.storeLag + 1, std::ranges::max(read)) + planesAhead;
  return front;
}

} // namespace maps::fuse
