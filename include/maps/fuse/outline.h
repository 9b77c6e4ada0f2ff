// What generated code tells the runtime about the kernels that may share a pass.
#pragma once

#include "maps/fuse/program.h"
#include "maps/launch/domain.h"
#include "maps/launch/plan.h"

namespace maps::fuse {

/// An Access that says exactly which cells it touches. Each point p of `where` touches address(p + step) for some of
/// the `steps`, and only where p + step lies in `reached`.
struct Piece : Access {
  Box steps, reached;
  /// A bit for each of the kernel's stores: the one that this is, or those that depend on this load.
  std::uint32_t stores = 0;
  /// Which access it is a piece of, where the outline `ignoresPlace` and has edge logic.
  int site = 0;

  bool writes() const { return kind != Kind::Read; }
};

struct ArrayUse {
  char *pointer = nullptr;
  /// Where that pointer is in the stage.
  int offset = 0;
  /// Arrays have the same number, from 0, if a point accesses each only at one and the same offset.
  int index = -1;
  /// Its values decide an address or a loop.
  bool steers = false;
  /// Each value that is loaded from it goes only into a store to the same element.
  bool cellwise = false;
  /// The most loads that a point makes from it; -1 where the kernel stores to it, or loads it in a loop.
  int loads = -1;
  /// `pointer` is not the argument, which moves from launch to launch, but the start of its allocation.
  bool slides = false;
};

/// The geometry of one launch.
struct Outline {
  /// Why it must run by itself, or null.
  const char *obstacle = nullptr;
  int rank = 1;
  Box domain;
  std::vector<ArrayUse> arrays;
  std::vector<Piece> pieces;
  std::vector<Symbol> symbols;

  /// The version of the interior that suits it, or -1. The members below are that version's.
  int version = -1;
  Box interior;
  std::vector<View> views;
  /// A bit for each view that every point stores whole, and for each array that is also loaded without a view.
  std::uint32_t dense = 0, ordinary = 0;
  bool speculable = false;
  /// Roughly the instructions for one point; and the gates for 32 packed ones, or -1.
  int operations = 0, gates = -1;
  /// The loads and stores of one point.
  int accesses = 0;
  /// If every load of the launch is 0 or 1, so is every store.
  bool keepsBits = false;
  /// Past its guard, only addresses depend on the point.
  bool ignoresPlace = false;
  /// Its interior only copies its first view to its second.
  bool copies = false;
  /// Its pass can run it by Aim::Scan; and replay it afterwards.
  bool mayScan = false, mayReplay = false;
};

/// An interior that can run in a pass. The numbers are as in Outline. A `Flat` one uses only each point's own cells, so
/// its 1-D launch can be laid out in rows.
template <class Body, int Operations, std::uint32_t Ordinary, bool Flat, int Gates = -1> struct Version {
  using Interior = Body;
  static constexpr int operations = Operations, gates = Gates;
  static constexpr std::uint32_t ordinary = Ordinary;
  template <int Rank> static constexpr bool suits = Body::rank == Rank || Flat;
};

/// Fills in the pieces of an outline whose domain is set.
class Tracer {
  Outline &outline_;
  Footprint footprint_;

public:
  explicit Tracer(Outline &outline);

  /// Takes the access that `touch` has just been told of, if any point makes it.
  void add(const Touches &touch, std::uint32_t stores, const Box &steps = {{0, 0, 0}, {1, 1, 1}},
           Touches::Where reached = {});
  void array(int number, int index, bool steers, bool cellwise, int loads);
  template <class T> void symbol(const T &variable) {
    touch.symbol(variable);
    outline_.symbols.push_back(footprint_.symbols.back());
  }

  Touches touch{footprint_};
  /// As in Piece, for those that follow.
  int site = 0;
};

/// The stage of a copy between buffers, which a pass treats as a launch.
struct CopyStage {
  char *to;
  const char *from;
  Index bytes;
};
extern const Kernel copyKernel;

/// A kernel's part in a Fusion. Its functions take the stages that Task::stage gives.
struct Member {
  const Kernel *kernel;
  int stageBytes;
  void (*outline)(const void *stage, Outline &outline);
  /// Whether two launches have the same outline.
  bool (*haveOneOutline)(const void *stage, const void *other);
  /// Whether each point of two launches accesses these arrays at the same offsets.
  bool (*aimAlike)(const void *stage, const void *other, std::uint32_t arrays);
};

/// The kernels of one loop or block, and the code that runs any sequence of them in one pass.
struct Fusion {
  int rank;
  /// The cells that a lane holds side by side. In 2-D and 3-D, a window is 32 times as wide.
  int columns;
  /// The most slots that one array may have.
  int planes;
  const Member *members;
  int memberCount;
  /// Host stubs. The first two take a Program, the last Transfers. There is no replay unless some member may need one.
  const void *pass, *replay, *transfer;
  /// The same as `pass` for cells of `packedCell` bytes, each held as a bit; or null.
  const void *packedPass;
  int packedCell;
};

} // namespace maps::fuse
