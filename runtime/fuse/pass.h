// Works out what a run of launches needs to share one pass: its halos, and where each buffer is read from and written
// to.
//
// Tiles overlap, so a buffer that a pass both reads and writes cannot be updated where it is. The box of it that is
// certainly written goes to a spare copy, and comes home in a later pass. Its other cells never leave home: a pass that
// may write them reads a snapshot, and stores only what differs.
#pragma once

#include "fuse/wavefront.h"

namespace maps::fuse {

/// No pass takes more launches than this.
inline constexpr int longestPass = 48;

/// The last `launches` launches wrote nothing through this pointer that is needed.
struct Discard {
  const void *pointer;
  int launches;
};

/// A queued launch, as far as planning depends on it.
struct Cue {
  const Entry *entry = nullptr;
  /// As in Catalogue::Found.
  std::uint32_t fresh = 0;
  std::vector<Discard> discards;
};

/// By slot, the cells whose newest values are in its spare copy.
using Away = std::vector<Box>;

enum class Place : std::uint8_t { Nowhere, Home, Spare };

/// A copy from a buffer to its spare, or back.
struct Move {
  int slot;
  Box cells;
  Place to;
};

struct Pass {
  /// As in Slot.
  struct Buffer {
    int slot;
    Place from = Place::Nowhere, to = Place::Nowhere, rest = Place::Nowhere;
    Box box, changing;
    Margin margin;

    bool usesSpare() const { return from == Place::Spare || to == Place::Spare || rest == Place::Spare; }
  };

  std::vector<const Role *> roles;
  std::vector<Margin> margins;
  std::vector<Buffer> buffers;
  Margin halo;
  Wavefront wavefront;
  std::vector<Move> before;
  Away after;
  /// The launches that sample. They are replayed one by one, unless no two can touch the same element of a sink.
  int records = 0;
  bool replaysInOrder = false;

  bool usesSpares() const;
};

/// Launches that all have a role in one scene.
class Run {
public:
  Run(const Scene &scene, std::span<const Cue> cues);

  int size() const { return static_cast<int>(cues_.size()); }
  const Role &operator[](int index) const { return *roles_[index]; }

  /// The pass for launches [first, end); nothing if two of them may write the same element of a sink during it. With
  /// `last`, it sends nothing away.
  std::optional<Pass> pass(int first, int end, const Away &away, bool last) const;
  /// The moves that bring home what the launches from `next` on, or anything after them, may read.
  std::vector<Move> homeward(const Away &away, int next) const;

private:
  bool isOverwritten(int slot, const Box &box, int first, int end) const;
  bool isDiscarded(int slot, const Box &box, int launch) const;
  bool isDead(int slot, const Box &box, int next) const;
  void route(Pass &pass, int slot, const Margin &margin, int first, int end, bool last) const;

  const Scene &scene_;
  std::span<const Cue> cues_;
  std::vector<const Role *> roles_;
};

} // namespace maps::fuse
