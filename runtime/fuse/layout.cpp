#include "fuse/layout.h"

#include "fuse/boxes.h"
#include "fuse/crews.h"

#include <bit>

namespace maps::fuse {
namespace {

std::vector<const Role *> distinctRoles(const Pass &pass) {
  std::vector<const Role *> roles;
  for (const Role *role : pass.roles)
    if (std::ranges::find(roles, role) == roles.end()) roles.push_back(role);
  return roles;
}

int imagesOf(const Scene &scene) { return 1 << std::ranges::count_if(scene.period, std::identity()); }

int turnsOfOp(const Scene &scene, const Pass &pass) {
  const auto hasImages = [](const Role *role) { return role->form.aim == Aim::Grid && !role->form.seamless; };
  return std::ranges::any_of(pass.roles, hasImages) ? imagesOf(scene) : 1;
}

int probesOf(const Pass &pass) {
  return std::ranges::any_of(pass.roles, [](const Role *role) { return role->form.aim == Aim::Scan; }) ? maxProbes : 0;
}

/// Where a block's Points and Strips start in shared memory, and where they end.
struct Tables {
  int points, pointsOfOp, strips, stripsOfSlot, end;
};

Tables tablesOf(const Scene &scene, const Pass &pass) {
  const std::size_t ops = pass.roles.size() + probesOf(pass);
  Tables tables{};
  for (const Role *role : pass.roles)
    tables.pointsOfOp =
        std::max(tables.pointsOfOp, role->form.aim == Aim::Grid ? 2 * scene.fusion->rank * role->hasRim()
                                                                : std::max<int>(role->form.marks, 1));
  tables.points = static_cast<int>(sizeof(Header) + ops * turnsOfOp(scene, pass) * sizeof(Turn));
  tables.strips = tables.points + static_cast<int>(ops * tables.pointsOfOp * sizeof(Points));
  // Each image has a box and perhaps slabs around it, each in up to three strips. An empty one ends them.
  const bool slabs = std::ranges::any_of(
      pass.buffers, [&](const Pass::Buffer &buffer) { return !contains(buffer.box, scene.slots[buffer.slot].cells); });
  tables.stripsOfSlot = scene.fusion->rank == 3 ? 3 * imagesOf(scene) * (slabs ? 1 + 2 * maxRank : 1) + 1 : 0;
  tables.end = tables.strips + static_cast<int>(2 * pass.buffers.size() * tables.stripsOfSlot * sizeof(Strip));
  return tables;
}

void addSlot(Share &share, int slot, int part, int parts) {
  share = {static_cast<std::uint16_t>(share.slots | 1U << slot), static_cast<std::uint8_t>(part),
           static_cast<std::uint8_t>(parts)};
}

/// Deals warps out to the slots that have a weight, in proportion to it.
void deal(std::span<Share> warps, const std::vector<Index> &weights) {
  std::vector<int> slots, parts(weights.size(), 1);
  for (int slot = 0; slot < std::ssize(weights); ++slot)
    if (weights[slot]) slots.push_back(slot);
  for (std::size_t dealt = slots.size(); dealt < warps.size() && !slots.empty(); ++dealt)
    ++parts[std::ranges::max(slots, {}, [&](int slot) { return static_cast<double>(weights[slot]) / parts[slot]; })];
  for (std::size_t next = 0; const int slot : slots)
    for (int part = 0; part < parts[slot]; ++part) addSlot(warps[next++ % warps.size()], slot, part, parts[slot]);
}

/// Some warps fill in the tables while the others load. They also take the slots of which only a rim is loaded.
void shareMoves(Program &program, const Scene &scene, const Pass &pass, int warps) {
  std::vector<Index> boxes, rims, stores;
  for (const Pass::Buffer &buffer : pass.buffers) {
    const Index cell = scene.slots[buffer.slot].cell();
    boxes.push_back(buffer.from == Place::Nowhere ? 0 : cell);
    rims.push_back(buffer.from == Place::Nowhere && buffer.rest != Place::Nowhere);
    stores.push_back(buffer.to != Place::Nowhere || (buffer.box.empty() && !buffer.changing.empty())
                         ? 8 * cell
                         : !buffer.changing.empty());
  }
  deal(std::span(program.loads, program.tableWarps), rims);
  deal(std::span(program.loads, warps).subspan(program.tableWarps), boxes);
  deal(std::span(program.stores, warps), stores);
}

/// For a 3-D pass that has its ops.
void shareSteps(Program &program, const Pass &pass, const Crews &crews) {
  const auto enlist = [](Share *warps, std::span<const Crew> bySlot) {
    for (int slot = 0; slot < std::ssize(bySlot); ++slot)
      for (int part = 0; part < bySlot[slot].count; ++part)
        addSlot(warps[bySlot[slot].first + part], slot, part, bySlot[slot].count);
  };
  enlist(program.loads, crews.loads), enlist(program.stores, crews.stores);
  program.ring = static_cast<std::uint8_t>(pass.wavefront.ring);
  program.storeLag = static_cast<std::uint8_t>(pass.wavefront.storeLag);
  for (int number = 0; number < program.opCount; ++number) {
    Op &op = entryIn<Op>(program, program.ops, number);
    op.lag = static_cast<std::uint8_t>(pass.wavefront.lags[number]);
    op.firstMarcher = static_cast<std::uint8_t>(crews.interiors[number].first);
    op.marchers = static_cast<std::uint8_t>(crews.interiors[number].count);
  }
}

/// A warp loads whole bands.
Index bytesAfterSlots(const Scene &scene, const Pass &pass, int columns) {
  Index widest = 0;
  for (const Pass::Buffer &buffer : pass.buffers) widest = std::max(widest, bitsOf(scene.slots[buffer.slot], columns));
  return slotPadding + (tallestBand - 1) * 32 * columns * widest / 8;
}

/// Where the tables start, and where each op's stage does; the last is the end.
struct Offsets {
  int forms, marks, ops;
  std::vector<int> stages;
};

Offsets offsetsOf(const Scene &scene, const Pass &pass) {
  const std::vector<const Role *> roles = distinctRoles(pass);
  Offsets offsets{};
  std::size_t end = pass.buffers.size() * sizeof(Slot);
  offsets.forms = static_cast<int>(end);
  end += roles.size() * sizeof(Form);
  offsets.marks = static_cast<int>(end);
  for (const Role *role : roles) end += role->marks.size() * sizeof(Mark);
  end += probesOf(pass) * sizeof(Op);
  offsets.ops = static_cast<int>(end);
  end += pass.roles.size() * sizeof(Op);
  for (const Role *role : pass.roles) {
    const int bytes = scene.fusion->members[role->form.member].stageBytes, alignment = bytes % 16 ? 8 : 16;
    offsets.stages.push_back(static_cast<int>(ceilDiv(static_cast<Index>(end), alignment)) * alignment);
    end = offsets.stages.back() + bytes;
  }
  offsets.stages.push_back(static_cast<int>(end));
  return offsets;
}

/// As in Op::waits.
std::vector<bool> barriersOf(const Pass &pass) {
  std::vector<bool> waits;
  unsigned read = ~0U, written = ~0U;
  for (const Role *role : pass.roles) {
    unsigned reads = 0, writes = 0;
    for (std::size_t slot = 0; slot < role->uses.size(); ++slot) {
      reads |= static_cast<unsigned>(role->uses[slot].reads) << slot;
      writes |= static_cast<unsigned>(!role->uses[slot].written.empty()) << slot;
    }
    // A scan may also store outside the slots.
    if (waits.emplace_back((reads & written) || (writes & (read | written)) || role->form.aim == Aim::Scan))
      read = written = 0;
    read |= reads, written |= writes;
  }
  waits.front() = true;
  return waits;
}

std::uint64_t inverseOf(Index divisor) { return divisor > 1 ? UINT64_MAX / divisor + 1 : 0; }

} // namespace

Index firstColumn(const Scene &scene, int columns) {
  if (columns == packedColumns) return scene.frame.lo[0];
  const Layout &slot = *std::ranges::find(scene.slots, true, &Layout::written);
  const auto alignmentAt = [&](Index column) {
    const Index bits =
        (slot.address.constant + column * slot.cell()) | slot.address.slope[1] | slot.address.slope[2] | 16;
    return bits & -bits;
  };
  Index best = scene.frame.lo[0];
  for (Index column = best; column > scene.frame.lo[0] - columns; --column)
    if (alignmentAt(column) > alignmentAt(best)) best = column;
  return best;
}

Index sharedOverhead(const Scene &scene, const Pass &pass, int columns) {
  return tablesOf(scene, pass).end + slotPadding + bytesAfterSlots(scene, pass, columns);
}

bool fitsProgram(const Scene &scene, const Pass &pass) {
  // In 3-D, a lane stands for each op.
  if (scene.fusion->rank == 3 && (pass.wavefront.ring > Control::lags || pass.roles.size() + maxProbes > 32))
    return false;
  return !pass.buffers.empty() && offsetsOf(scene, pass).stages.back() <= static_cast<int>(sizeof(Program::data));
}

static Blueprint::Launch launchOf(const Scene &scene, const Pass &pass, const Tiling &tiling) {
  const Tables tables = tablesOf(scene, pass);
  const Offsets offsets = offsetsOf(scene, pass);
  Program program{};
  program.frame = narrow(scene.frame), program.images = imagesOf(scene), program.halo = tiling.halo;
  for (int axis = 0; axis < maxRank; ++axis) {
    program.period[axis] = scene.period[axis], program.zone[axis] = scene.zone[axis];
    program.size[axis] = tiling.size[axis], program.window[axis] = tiling.window[axis];
  }
  program.turnsOfOp = static_cast<std::uint8_t>(turnsOfOp(scene, pass));
  program.points = tables.points, program.pointsOfOp = tables.pointsOfOp;
  program.strips = tables.strips, program.stripsOfSlot = static_cast<std::uint8_t>(tables.stripsOfSlot);
  program.slotCount = static_cast<int>(pass.buffers.size()), program.opCount = static_cast<int>(pass.roles.size());
  program.forms = offsets.forms, program.marks = offsets.marks, program.ops = offsets.ops;

  const int warps = tiling.threads / 32;
  program.groupBits = std::bit_width(static_cast<unsigned>(std::max<int>(program.pointsOfOp, program.turnsOfOp) - 1));
  program.tableWarps = std::min(static_cast<int>(ceilDiv(program.opCount << program.groupBits, 32)), warps / 2);

  Index shared = tables.end + slotPadding;
  std::vector<std::int8_t> numbers(scene.slots.size(), Form::direct);
  for (int number = 0; const Pass::Buffer &buffer : pass.buffers) {
    const Layout &layout = scene.slots[buffer.slot];
    numbers[buffer.slot] = static_cast<std::int8_t>(number);
    Slot &slot = entryIn<Slot>(program, 0, number++);
    slot.corner = reinterpret_cast<const char *>(layout.range().begin);
    slot.row = layout.address.slope[1], slot.plane = layout.address.slope[2];
    slot.rowInverse = inverseOf(slot.row), slot.planeInverse = inverseOf(slot.plane);
    slot.cells = narrow(layout.cells), slot.box = narrow(buffer.box), slot.changing = narrow(buffer.changing);
    slot.inWords = layout.inWords;
    slot.margin = buffer.margin, slot.cell = static_cast<int>(layout.cell()), slot.shared = static_cast<int>(shared);
    shared += bitsOf(layout, tiling.columns) * tiling.window[0] * tiling.window[1] * pass.wavefront.ring / 8;
  }

  const std::vector<const Role *> roles = distinctRoles(pass);
  for (int number = 0, marks = 0; const Role *role : roles) {
    Form &form = entryIn<Form>(program, program.forms, number++) = role->form;
    for (int array = 0; array < maxArrays; ++array)
      if (std::int8_t &slot = form.slotOfArray[array]; slot >= 0) {
        std::uint8_t &planes = form.planesOfArray[array];
        planes = static_cast<std::uint8_t>(numbers[slot + planes - 1] - numbers[slot] + 1), slot = numbers[slot];
      }
    for (int view = 0; view < maxViews && role->slotOfView[view] >= 0; ++view)
      form.views[view] =
          static_cast<std::uint16_t>(entryIn<Slot>(program, 0, numbers[role->slotOfView[view]]).shared / 16);
    form.firstMark = static_cast<std::uint8_t>(marks);
    for (Mark mark : role->marks) {
      for (int axis = 0; axis < maxRank; ++axis)
        mark.cells.lo[axis] -= scene.period[axis], mark.cells.hi[axis] += scene.period[axis];
      entryIn<Mark>(program, program.marks, marks++) = mark;
    }
  }
  const std::vector<bool> waits = barriersOf(pass);
  int samples = 0;
  for (int number = 0; number < program.opCount; ++number) {
    const Role *role = pass.roles[number];
    Op &op = entryIn<Op>(program, program.ops, number) = {
        pass.margins[number], static_cast<std::uint16_t>(offsets.stages[number]),
        static_cast<std::uint8_t>(std::ranges::find(roles, role) - roles.begin()), noProbe, waits[number]};
    if (!role->form.samples) continue;
    op.record = static_cast<std::int8_t>(program.records++);
    program.recordWidth = std::max(program.recordWidth, static_cast<int>(role->entry->outline.domain.points()));
    samples = std::max(samples, role->samples);
  }
  program.recordSize = samples * program.recordWidth;
  if (scene.fusion->rank == 3)
    shareSteps(program, pass, crewsOf(scene, pass, tiling.size[1], warps));
  else
    shareMoves(program, scene, pass, warps);
  return {tiling.columns == packedColumns ? scene.fusion->packedPass : scene.fusion->pass, tiling.columns,
          tiling.threads, static_cast<int>(shared + bytesAfterSlots(scene, pass, tiling.columns)), program};
}

Blueprint blueprintOf(const Scene &scene, Pass pass, const Tilings &tilings) {
  Blueprint blueprint{std::move(pass), {}};
  if (tilings.packed) blueprint.launches.push_back(launchOf(scene, blueprint.pass, *tilings.packed));
  blueprint.launches.push_back(launchOf(scene, blueprint.pass, tilings.plain));
  return blueprint;
}

} // namespace maps::fuse
