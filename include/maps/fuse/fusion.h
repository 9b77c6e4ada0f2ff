// The kernel that runs any sequence of a loop's launches on tiles in shared memory, and its description for the
// runtime.
#pragma once

#include "maps/fuse/copy.h"
#include "maps/fuse/march.h"
#include "maps/fuse/outline.h"
#include "maps/fuse/points.h"

#include <utility>

namespace maps::fuse {

/// Calls `visit(item)` with a null pointer to the type of this number.
template <class... Items, class Visit> MAPS_DEVICE void choose(List<Items...>, int number, Visit visit) {
  [[maybe_unused]] int index = 0;
  (void)((number == index++ && (visit(static_cast<Items *>(nullptr)), true)) || ...);
}

template <int Rank, int X>
MAPS_DEVICE Turn turnOf(const Program &program, const Tile<Rank, X> &tile, const Op &op, int image) {
  const Form &form = entryOf<Form>(program, program.forms, op.form);
  Tile<Rank, X> seen = tile.image(program, image);
  Turn turn{};
  turn.stage = op.stage, turn.member = form.member, turn.version = form.version;
  Region<Rank> needed = seen.core.grown(op.margin), interior = Region<Rank>::of(form.interior);
  int pieces = form.aim == Aim::Marks                                      ? form.marks
               : form.aim == Aim::Scan                                     ? image == 0
               : interior.contains(needed & Region<Rank>::of(form.domain)) ? 0
                                                                           : 2 * Rank;
#pragma unroll 1
  for (int piece = 0; piece < pieces; ++piece) turn.pieces |= !pieceOf(program, op, form, seen, piece).empty() << piece;
  if (form.aim != Aim::Grid || (needed & interior).empty()) return turn;

  // Whole lanes store with no masks.
  if (form.speculable)
    needed.lo[0] -= (needed.lo[0] - seen.origin[0]) & (X - 1),
        needed.hi[0] += (seen.origin[0] - needed.hi[0]) & (X - 1);
  interior = interior & needed;
#pragma unroll
  for (int axis = 0; axis < Rank; ++axis) {
    turn.lo[axis] = short(interior.lo[axis] - seen.origin[axis]),
    turn.hi[axis] = short(interior.hi[axis] - seen.origin[axis]);
    turn.origin[axis] = seen.origin[axis] - form.shift[axis];
  }
  int lines =
      Rank == 1 ? (turn.hi[0] - 1) / (32 * X) - turn.lo[0] / (32 * X) + 1 : interior.extent(1) * interior.extent(2);
  turn.share = short((lines - 1) / int(blockDim.x / 32) + 1);
#pragma unroll
  for (int view = 0; view < maxViews; ++view)
    if (form.slotOfView[view] >= 0)
      turn.views[view] = uint16_t(entryOf<Slot>(program, 0, form.slotOfView[view]).shared / 16);
  return turn;
}

template <int Rank, int X, class... Members>
__global__ void __launch_bounds__(maxThreads, 1) pass(const __grid_constant__ Program program) {
  const auto tile = Tile<Rank, X>::of(program, blockIdx.x);
#pragma unroll 1
  for (int slot = 0; slot < program.slotCount; ++slot) tile.load(program, entryOf<Slot>(program, 0, slot));

  auto *turns = reinterpret_cast<Turn *>(device::sharedMemory() + sizeof(Header));
  // Lanes that read different constants take turns, so each warp has a few.
  for (int turn = int(threadIdx.x / 32 + threadIdx.x % 32 * (blockDim.x / 32)); turn < program.opCount * program.images;
       turn += int(blockDim.x))
    turns[turn] = turnOf(program, tile, entryOf<Op>(program, program.ops, turn >> (__ffs(program.images) - 1)),
                         turn & (program.images - 1));
  if (threadIdx.x < maxProbes) header().first[threadIdx.x] = INT32_MAX / 2, header().last[threadIdx.x] = -1;
  __syncthreads();

  // The shuffle tells the compiler that a warp stays together.
  const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0), imageBits = __ffs(program.images) - 1;
#pragma unroll 1
  for (int number = 0; number < program.opCount << imageBits; ++number) {
    const int op = number >> imageBits, image = number - (op << imageBits);
    const Turn turn = turns[number];
    if (number == program.probes << imageBits) {
      device::awaitCopies();
      if (program.ahead && blockIdx.x + program.ahead < gridDim.x)
        Tile<Rank, X>::of(program, blockIdx.x + program.ahead).fetch(program);
    }
    if (image == 0 && op >= program.probes) __syncthreads();
    const unsigned char *stage = program.data + turn.stage;
    if (turn.share)
      choose(List<Members...>(), turn.member, [&](auto *member) {
        choose(typename std::remove_pointer_t<decltype(member)>::Versions(), turn.version, [&](auto *version) {
          using Chosen = std::remove_pointer_t<decltype(version)>;
          using Interior = typename Chosen::Interior;
          if constexpr (Chosen::template suits<Rank>)
            march<Rank, X, Chosen::operations>(at<const Interior>(stage), turn, warp, program.window[1],
                                               typename Interior::Views());
        });
      });
    if (turn.pieces)
      runPoints(program, tile, op, turns + number - image, image, [&](Memory<Rank, X> &memory, int x, int y, int z) {
        choose(List<Members...>(), turn.member,
               [&](auto *member) { at<const std::remove_pointer_t<decltype(member)>>(stage).point(memory, x, y, z); });
      });
  }
  __syncthreads();
#pragma unroll 1
  for (int slot = 0; slot < program.slotCount; ++slot) tile.store(program, entryOf<Slot>(program, 0, slot));
}

template <class V> constexpr bool isDense() {
  if constexpr (V::output) return V::dense;
  return false;
}
template <class... V> constexpr std::uint32_t denseViews(List<V...>) {
  return ((std::uint32_t(isDense<V>()) << V::number) | ...);
}

template <int Rank, class Chosen, class Stage> bool takeVersion(const Stage &stage, int number, Outline &outline) {
  using Interior = typename Chosen::Interior;
  auto views = device::describeAll(typename Interior::Views());
  Plan plan(outline.domain, Stage::rank, views.data(), int(views.size()), {});
  Interior{stage}.describe(plan);
  if (!Chosen::template suits<Rank> || plan.interior().empty()) return false;
  outline.version = number, outline.interior = plan.interior();
  outline.views.assign(views.begin(), views.end());
  outline.dense = denseViews(typename Interior::Views()), outline.ordinary = Chosen::ordinary;
  outline.speculable = Interior::speculable, outline.flat = Chosen::flat, outline.operations = Chosen::operations;
  return true;
}

template <int Rank, class Stage, class... Versions> void outlineOf(Stage stage, Outline &outline, List<Versions...>) {
  Domain domain(Stage::rank);
  stage.bound(domain);
  outline.obstacle = domain.failure(), outline.rank = Stage::rank, outline.domain = domain.box();
  for (void *member : stage.arrays())
    outline.arrays.push_back({at<char *>(member), int(static_cast<char *>(member) - reinterpret_cast<char *>(&stage))});
  if (Stage::observations > 0) outline.obstacle = "its extents are in the GPU's memory";
  if (outline.obstacle) return;
  Tracer tracer(outline);
  stage.trace(tracer);
  [[maybe_unused]] int number = 0;
  (void)(takeVersion<Rank, Versions>(stage, number++, outline) || ...);
}

template <int Rank, class Stage> constexpr Member memberOf(const Kernel &kernel) {
  return {&kernel, sizeof(Stage),
          [](const void *stage, Outline &outline) {
            outlineOf<Rank>(at<Stage>(stage), outline, typename Stage::Versions());
          },
          [](const void *stage, const void *other) { return at<Stage>(stage).hasOutlineOf(at<Stage>(other)); },
          [](const void *stage, const void *other, std::uint32_t arrays) {
            return at<Stage>(stage).aimsAs(at<Stage>(other), arrays);
          }};
}

template <class... V> constexpr int widestCell(List<V...>) { return std::max({V::cell...}); }
template <class... Versions> constexpr int widestCellOf(List<Versions...>) {
  return std::max({1, widestCell(typename Versions::Interior::Views())...});
}

/// `kernels` are the generated code of `Members`.
template <class... Members, class... Kernels> const Fusion *fusionOf(const Kernels &...kernels) {
  constexpr int rank = std::max({(Members::Versions::size ? Members::rank : 1)...});
  constexpr int cell = std::max({(Members::rank == rank ? widestCellOf(typename Members::Versions()) : 1)...});
  // A lane's cells fill a wide access; but in 3-D, a narrower window leaves more rows and planes.
  constexpr int columns = std::clamp((rank == 3 ? 8 : 16) / (cell > 4 ? 8 : cell == 3 ? 4 : cell), 2, 8);
  static const Member members[] = {memberOf<rank, Members>(kernels)..., memberOf<rank, Copy<cell>>(copyKernel)};
  void (*passStub)(Program) = pass<rank, columns, Members..., Copy<cell>>;
  void (*transferStub)(Transfers) = transfer<Transfers>;
  static const Fusion fusion{rank,
                             columns,
                             members,
                             sizeof...(Members) + 1,
                             reinterpret_cast<const void *>(passStub),
                             reinterpret_cast<const void *>(transferStub)};
  return &fusion;
}

} // namespace maps::fuse
