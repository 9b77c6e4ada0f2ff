#include "fuse/pass.h"

#include "fuse/boxes.h"

namespace maps::fuse {

bool Pass::usesSpares() const { return records > 0 || std::ranges::any_of(buffers, &Buffer::usesSpare); }

Run::Run(const Scene &scene, std::span<const Cue> cues) : scene_(scene), cues_(cues) {
  for (const Cue &cue : cues) roles_.push_back(scene.roleOf(cue.entry));
}

/// Whether a statement that ends with this launch wrote all of the box, and does not need it.
bool Run::isDiscarded(int slot, const Box &box, int launch) const {
  for (const Discard &discard : cues_[launch].discards)
    for (int index = std::max(launch + 1 - discard.launches, 0); index <= launch; ++index) {
      const Role &role = *roles_[index];
      const Outline &outline = role.entry->outline;
      for (std::size_t view = 0; view < outline.views.size(); ++view)
        if (const ArrayUse &use = outline.arrays[outline.views[view].array];
            role.slotOfView[view] == slot && outline.views[view].output && use.pointer == discard.pointer &&
            !use.slides && contains(role.uses[slot].dense, box))
          return true;
    }
  return false;
}

/// Whether these launches lose the box's values before any reads them.
bool Run::isOverwritten(int slot, const Box &box, int first, int end) const {
  for (int launch = first; launch < end; ++launch) {
    const Use &use = roles_[launch]->uses[slot];
    if (use.reads) return false;
    if (contains(use.dense, box) || isDiscarded(slot, box, launch)) return true;
  }
  return false;
}

bool Run::isDead(int slot, const Box &box, int next) const {
  for (int launch = next - 1; launch >= 0; --launch) {
    if (isDiscarded(slot, box, launch)) return true;
    if (!roles_[launch]->uses[slot].written.empty()) break;
  }
  return isOverwritten(slot, box, next, size());
}

std::vector<Move> Run::homeward(const Away &away, int next) const {
  std::vector<Move> moves;
  for (int slot = 0; slot < std::ssize(away); ++slot)
    if (!away[slot].empty() && !isDead(slot, away[slot], next)) moves.push_back({slot, away[slot], Place::Home});
  return moves;
}

std::optional<Pass> Run::pass(int first, int end, const Away &away, bool last) const {
  Pass pass;
  unsigned sinking = 0;
  for (int launch = first; launch < end; ++launch) {
    const Role &role = *roles_[launch];
    const bool conflicts = sinking >> role.form.member & 1 && role.sinks & ~cues_[launch].fresh;
    if (conflicts && !role.form.samples) return std::nullopt;
    pass.records += role.form.samples, pass.replaysInOrder |= conflicts;
    sinking |= static_cast<unsigned>(role.sinks != 0) << role.form.member;
  }

  pass.roles.assign(roles_.begin() + first, roles_.begin() + end);
  pass.margins.resize(pass.roles.size());
  if (scene_.fusion->rank == 3) pass.wavefront = wavefrontOf(pass.roles);
  pass.after = away;
  // Backwards from the tile's own cells, each launch computes what later ones read.
  std::vector<Margin> needed(scene_.slots.size());
  for (int op = end - first - 1; op >= 0; --op) {
    const Role &role = *pass.roles[op];
    Margin &margin = pass.margins[op];
    for (std::size_t slot = 0; slot < needed.size(); ++slot)
      if (!role.uses[slot].written.empty()) margin = margin | needed[slot];
    margin = margin + role.storeReach;
    pass.halo = pass.halo | margin;
    for (std::size_t slot = 0; slot < needed.size(); ++slot)
      if (role.uses[slot].reads)
        pass.halo = pass.halo | (needed[slot] = needed[slot] | (margin + role.uses[slot].reach));
  }
  for (int slot = 0; slot < std::ssize(needed); ++slot) route(pass, slot, needed[slot], first, end, last);
  return pass;
}

void Run::route(Pass &pass, int slot, const Margin &margin, int first, int end, bool last) const {
  bool reads = false;
  Box written, dense;
  for (const Role *role : pass.roles) {
    const Use &use = role->uses[slot];
    reads |= use.reads;
    written = hull(written, use.written);
    if (use.dense.points() > dense.points()) dense = use.dense;
  }
  if (!reads && written.empty()) return;

  Box &away = pass.after[slot];
  const bool wasAway = !away.empty();
  Pass::Buffer buffer{.slot = slot, .box = wasAway ? away : dense, .changing = {}, .margin = margin};
  const Place newest = wasAway ? Place::Spare : Place::Home;
  if (!isOverwritten(slot, buffer.box, first, end) || buffer.box.empty()) buffer.from = newest;
  buffer.rest = reads ? Place::Home : Place::Nowhere;
  if (!contains(buffer.box, written)) {
    buffer.changing = written, buffer.rest = Place::Spare;
    for (const Box &slab : without(scene_.slots[slot].cells, buffer.box))
      pass.before.push_back({slot, slab, Place::Spare});
  }

  const bool overlaps = std::ranges::any_of(margin.lo, std::identity()) ||
                        std::ranges::any_of(margin.hi, std::identity()) ||
                        std::ranges::any_of(scene_.zone, std::identity());
  if (buffer.box.empty()) {
    buffer.from = buffer.rest;
  } else if (isDead(slot, buffer.box, end)) {
    away = {};
  } else if (written.empty() && !last) {
    // It stays where it is.
  } else if (wasAway || buffer.from == Place::Nowhere || !overlaps) {
    buffer.to = Place::Home, away = {};
  } else if (last) {
    pass.before.push_back({slot, buffer.box, Place::Spare});
    buffer.from = Place::Spare, buffer.to = Place::Home;
  } else {
    buffer.to = Place::Spare, away = buffer.box;
  }
  pass.buffers.push_back(buffer);
}

} // namespace maps::fuse
