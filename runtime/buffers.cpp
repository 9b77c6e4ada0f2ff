#include "buffers.h"

#include "driver.h"

#include <algorithm>
#include <utility>

namespace maps::runtime {
namespace {

constexpr const char *sharedSink = "an array that is written anywhere has no allocation of its own";
constexpr const char *unknownBounds = "the bounds of an array are not known";

/// Widens a read such as `source[t]` to whole pages, so that the launches of many steps share one plan.
void widenUniformRead(Access &access) {
  constexpr Index page = 4096;
  Index &begin = access.address.constant;
  if (access.address.min(access.where) != begin || access.address.max(access.where) != begin || begin < 0) return;
  access.bytes = (begin % page + access.bytes + page - 1) / page * page;
  begin -= begin % page;
}

} // namespace

int Buffers::find(const void *pointer, int home) {
  for (int number = 0; number < std::ssize(buffers_); ++number)
    if (buffers_[number].allocation.holds(reinterpret_cast<std::uintptr_t>(pointer))) return number;
  const Allocation allocation = allocationOf(pointer);
  if (allocation.begin == allocation.end || !isPlainMemoryOf(home, pointer) || isPartOfReservation(allocation))
    return none;
  buffers_.push_back({allocation});
  return static_cast<int>(buffers_.size()) - 1;
}

/// A __device__ array can be written through a pointer and read by name, and the name does not lead to a segment.
bool Buffers::writesASymbol(const std::vector<Symbol> &symbols) {
  for (const Symbol &symbol : symbols) {
    if (std::ranges::any_of(symbols_, [&](const auto &known) { return known.first == symbol.handle; })) continue;
    symbols_.emplace_back(symbol.handle, rangeOf(symbol).begin);
  }
  for (const auto &[handle, address] : symbols_)
    for (const Buffer &buffer : buffers_)
      if (buffer.written && buffer.allocation.holds(address)) return true;
  return false;
}

bool Buffers::conflicts(const Footprint &footprint, int home) {
  const auto isTaken = [&](const Sink &sink) {
    const void *pointer = footprint.arrays[sink.array];
    const int number = find(pointer, home);
    return number != none &&
           (buffers_[number].accessed ||
            (buffers_[number].sink.first && (!sink.fresh || buffers_[number].sink != std::pair(sink.writer, pointer))));
  };
  const auto isSink = [&](const Access &access) {
    return std::ranges::any_of(buffers_, [&](const Buffer &buffer) {
      return buffer.sink.first &&
             buffer.allocation.holds(reinterpret_cast<std::uintptr_t>(footprint.arrays[access.array]));
    });
  };
  return std::ranges::any_of(footprint.sinks, isTaken) || std::ranges::any_of(footprint.accesses, isSink) ||
         std::ranges::any_of(footprint.totals, isSink);
}

Buffers::Resolved Buffers::resolve(const Footprint &footprint, int home) {
  Resolved result{nullptr, {footprint.domain, {}, {}}, std::vector(footprint.arrays.size(), none)};
  const auto refuse = [](const char *why) { return Resolved{why, {}, {}}; };
  Work &work = result.work;
  work.accesses.reserve(footprint.accesses.size());
  std::vector<Region> reached(footprint.arrays.size());

  for (Access access : footprint.accesses) {
    access.where = access.anywhere ? footprint.domain : intersect(access.where, footprint.domain);
    if (access.where.empty() || (access.bytes <= 0 && !access.anywhere)) continue;
    const void *pointer = footprint.arrays[access.array];
    int &number = result.bufferOfArray[access.array];
    if (number == none) number = find(pointer, home);
    if (number == none) return refuse("an array is not in plain memory of the current device");

    Buffer &buffer = buffers_[number];
    if (buffer.sink.first) return refuse(sharedSink);
    buffer.written |= access.kind != Access::Kind::Read;
    buffer.accessed = true;
    if (std::exchange(access.anywhere, false)) {
      if (mayLeadOutside(pointer, buffer.allocation)) return refuse(unknownBounds);
      if (access.kind == Access::Kind::Write) access.kind = Access::Kind::MayWrite;
      access.address = {};
      access.bytes = static_cast<Index>(buffer.allocation.end - buffer.allocation.begin);
    } else {
      access.address.constant += static_cast<Index>(reinterpret_cast<std::uintptr_t>(pointer) - addressOf(number));
    }
    reached[access.array].add({access.address.min(access.where), access.address.max(access.where) + access.bytes});
    access.array = number;
    work.accesses.push_back(access);
  }

  for (const Sink &sink : footprint.sinks) {
    const int number = result.bufferOfArray[sink.array] = find(footprint.arrays[sink.array], home);
    if (number == none || buffers_[number].accessed) return refuse(sharedSink);
    if (mayLeadOutside(footprint.arrays[sink.array], buffers_[number].allocation)) return refuse(unknownBounds);
    buffers_[number].written = true, buffers_[number].sink = {sink.writer, footprint.arrays[sink.array]};
  }

  for (int number = 0; number < std::ssize(buffers_); ++number) work.bufferBytes.push_back(bytesOf(number));
  // A pointer shifted out of its array, as for indices from 1, may lie in the allocation next door.
  for (std::size_t array = 0; array < reached.size(); ++array) {
    const Interval hull = reached[array].hull();
    const Index middle = hull.begin + hull.bytes() / 2;
    if (!hull.empty() && (middle < 0 || middle >= work.bufferBytes[result.bufferOfArray[array]]))
      return refuse("an array's accesses lie mostly outside the allocation of its pointer");
  }
  if (writesASymbol(footprint.symbols)) return refuse("a variable is both read by name and written through a pointer");

  for (Access &access : work.accesses)
    if (!buffers_[access.array].written) widenUniformRead(access);
  return result;
}

void Buffers::clear() {
  buffers_.clear();
  symbols_.clear();
}

} // namespace maps::runtime
