#include "plan/planner.h"

#include <algorithm>

namespace maps::runtime {
namespace {

/// A step whose waits are still to be found.
struct Draft {
  Step step;
  std::vector<Use> uses;

  explicit Draft(int lane) { step.lane = lane; }

  void copy(Copy::Kind kind, int buffer, int from, const Region &bytes) {
    if (bytes.empty()) return;
    for (const Interval interval : bytes) step.copies.push_back({kind, buffer, from, interval});
    // The user's buffers are written only by the gather, so reading them needs no order.
    if (from != userBuffer) uses.push_back({from, buffer, false, bytes});
    uses.push_back({deviceOf(step.lane), buffer, true, bytes});
  }

  void compute(const Partition &launch, const Box &points) {
    if (points.empty()) return;
    step.kernels.push_back(points);
    for (int buffer = 0; Touched &touched : launch.touchedBy(points)) {
      uses.push_back({deviceOf(step.lane), buffer, false, std::move(touched.reads)});
      uses.push_back({deviceOf(step.lane), buffer++, true, std::move(touched.writes)});
    }
  }
};

/// Appends steps that may all run at once.
void append(Plan &plan, Timeline &timeline, std::vector<Draft> drafts) {
  std::erase_if(drafts, [](const Draft &draft) { return draft.step.copies.empty() && draft.step.kernels.empty(); });
  std::vector<Timeline::Entry> entries;
  entries.reserve(drafts.size());
  for (Draft &draft : drafts) entries.push_back({draft.step.lane, std::move(draft.uses)});
  for (std::size_t i = 0; std::vector<Wait> &waits : timeline.add(entries)) {
    drafts[i].step.waits = std::move(waits);
    plan.steps.push_back(std::move(drafts[i++].step));
  }
}

/// Brings a device the values from before the launch. They serve even in place: the source has no race, so no point
/// uses a byte that another point of the launch writes.
void fetch(Draft &draft, int number, State::Buffer &buffer, const Touched &touched) {
  const int device = deviceOf(draft.step.lane);
  // A writer owns the gaps between its rows too, so it needs their values. That keeps ownership in a few intervals.
  const Region kept = touched.writes - touched.overwritten;
  const Region needed = touched.reads | kept;
  Region missing = needed - buffer.segments[device].valid;
  for (int other = 0; other < std::ssize(buffer.segments); ++other) {
    if (other == device) continue;
    const Region &owned = buffer.segments[other].owned;
    draft.copy(Copy::Kind::Values, number, other, missing & owned);
    draft.copy(Copy::Kind::MoveSnapshot, number, other, kept & buffer.uncertain & owned);
    missing -= owned;
  }
  draft.copy(Copy::Kind::Values, number, userBuffer, missing);
  draft.copy(Copy::Kind::TakeSnapshot, number, device, touched.uncertain - buffer.uncertain);
  buffer.segments[device].valid |= needed;
}

/// Whether the points use what another device writes, or write what another uses, in any expected launch.
bool concernsOthers(const State &state, const Partition &launch, int device, const Box &points) {
  for (int buffer = 0; const Touched &touched : launch.touchedBy(points))
    for (int other = 0; const State::Segment &segment : state.buffers[buffer++].segments)
      if (other++ != device && (touched.reads.intersects(segment.writes) || touched.writes.intersects(segment.reads) ||
                                touched.writes.intersects(segment.writes)))
        return true;
  return false;
}

/// The greatest n in [0, limit] for which `holds`, which holds up to some n and for 0.
Index greatest(Index limit, auto holds) {
  Index low = 0;
  while (low < limit) {
    const Index middle = limit - (limit - low) / 2;
    if (holds(middle))
      low = middle;
    else
      limit = middle - 1;
  }
  return low;
}

/// The widest slice around the middle of a device's part that concerns no other device. This choice decides only what
/// overlaps; the timeline orders any choice correctly.
Box interiorOf(const State &state, const Partition &launch, int device) {
  const Box &part = launch.parts[device];
  const int axis = launch.axis;
  const auto isPrivate = [&](Index lo, Index hi) {
    return !concernsOthers(state, launch, device, slice(part, axis, lo, hi));
  };
  const Index middle = part.lo[axis] + part.extent(axis) / 2;
  const Index below = greatest(middle - part.lo[axis], [&](Index n) { return isPrivate(middle - n, middle); });
  const Index above = greatest(part.hi[axis] - middle, [&](Index n) { return isPrivate(middle, middle + n); });
  return slice(part, axis, middle - below, middle + above);
}

Index bytesOf(const std::vector<Touched> &buffers) {
  Index bytes = 0;
  for (const Touched &touched : buffers)
    for (const Interval interval : touched.reads | touched.writes) bytes += interval.bytes();
  return bytes;
}

void recordWrites(State::Buffer &buffer, int device, const Touched &touched) {
  for (State::Segment &segment : buffer.segments) {
    segment.valid -= touched.writes;
    segment.owned -= touched.writes;
  }
  buffer.segments[device].valid |= touched.writes;
  buffer.segments[device].owned |= touched.writes;
  buffer.uncertain -= touched.overwritten;
  buffer.uncertain |= touched.uncertain;
}

void recordStores(State &state, const Work &work) {
  for (const Access &access : work.accesses) {
    const auto set = stridedOf(access.where, access.address, access.bytes);
    if (access.kind != Access::Kind::Write || !set) continue;
    if (set->dense())
      state.buffers[access.array].dense.add(set->hull());
    else
      state.buffers[access.array].strided.insert(*set);
  }
}

} // namespace

std::size_t State::size() const {
  std::size_t total = timeline.size();
  for (const Buffer &buffer : buffers) {
    total += buffer.dense.size() + buffer.strided.size() + buffer.uncertain.size();
    for (const Segment &segment : buffer.segments)
      total += segment.valid.size() + segment.owned.size() + segment.reads.size() + segment.writes.size();
  }
  return total;
}

void expect(State &state, const Partition &launch) {
  state.layouts = launch.layouts;
  while (state.buffers.size() < launch.work.bufferBytes.size())
    state.buffers.emplace_back().segments.resize(launch.parts.size());
  for (std::size_t device = 0; device < launch.parts.size(); ++device)
    for (int number = 0; const Touched &touched : launch.touchedBy(launch.parts[device])) {
      State::Buffer &buffer = state.buffers[number++];
      buffer.segments[device].reads |= touched.reads;
      buffer.segments[device].writes |= touched.writes;
      buffer.needsSnapshots |= !touched.uncertain.empty();
    }
}

Plan plan(const Topology &topology, State &state, const Partition &launch) {
  const int devices = topology.devices, axis = launch.axis;
  std::vector<std::vector<Touched>> touched(devices);
  std::vector<Draft> fetches, rims, interiors;
  for (int device = 0; device < devices; ++device) {
    const Box &part = launch.parts[device];
    touched[device] = launch.touchedBy(part);
    fetches.emplace_back(urgentLane(device));
    for (int buffer = 0; buffer < std::ssize(touched[device]); ++buffer)
      fetch(fetches.back(), buffer, state.buffers[buffer], touched[device][buffer]);

    // The next launch's fetches wait only for the rims, so they travel while the interiors run.
    const Box interior =
        bytesOf(touched[device]) < topology.minBytesToOverlap ? Box{} : interiorOf(state, launch, device);
    Draft &rim = rims.emplace_back(urgentLane(device));
    rim.compute(launch, interior.empty() ? part : slice(part, axis, part.lo[axis], interior.lo[axis]));
    if (!interior.empty()) rim.compute(launch, slice(part, axis, interior.hi[axis], part.hi[axis]));
    interiors.emplace_back(bulkLane(device)).compute(launch, interior);
  }

  Plan result;
  append(result, state.timeline, std::move(fetches));
  std::ranges::move(interiors, std::back_inserter(rims));
  append(result, state.timeline, std::move(rims));
  for (const Step &step : result.steps)
    for (const Copy &copy : step.copies)
      if (copy.kind == Copy::Kind::Values && copy.from != userBuffer) result.haloBytes += copy.bytes.bytes();

  for (int device = 0; device < devices; ++device)
    for (int buffer = 0; buffer < std::ssize(touched[device]); ++buffer)
      recordWrites(state.buffers[buffer], device, touched[device][buffer]);
  recordStores(state, launch.work);
  return result;
}

GatherPlan planGather(const State &state) {
  GatherPlan result;
  for (int number = 0; number < std::ssize(state.buffers); ++number) {
    const State::Buffer &buffer = state.buffers[number];
    for (int device = 0; device < std::ssize(buffer.segments); ++device) {
      const Region &owned = buffer.segments[device].owned;
      for (const Interval bytes : owned &buffer.dense)
        result.stores.push_back({number, device, {bytes.begin, bytes.bytes()}});
      for (const Interval window : owned - buffer.dense)
        for (const Strided &set : buffer.strided)
          for (const Strided &piece : clip(set, window)) result.stores.push_back({number, device, piece});
      for (const Interval bytes : (owned & buffer.uncertain) - buffer.dense)
        result.merges.push_back({number, device, bytes});
    }
  }
  return result;
}

} // namespace maps::runtime
