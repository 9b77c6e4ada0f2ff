#include "check/report.h"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <iomanip>
#include <limits>
#include <mutex>
#include <set>
#include <sstream>

namespace maps::check {
namespace {

template <class... Parts> std::string text(const Parts &...parts) {
  std::ostringstream out;
  (out << ... << parts);
  return out.str();
}

template <class Place> void say(const Place &place, const char *level, const std::string &message) {
  std::fprintf(stderr, "%s:%d: %s: %s\n", place.file, place.line, level, message.c_str());
}

std::string tuple(const std::array<Index, maxRank> &values, int count) {
  std::string joined;
  for (int axis = 0; axis < count; ++axis) joined += text(axis ? ", " : "", values[axis]);
  return "(" + joined + ")";
}

/// Splits `number` into coordinates, and leaves what lies beyond `size` in it.
std::string idOf(Writer &number, dim3 size) {
  std::array<Index, maxRank> id{size.x, size.y, size.z};
  for (Index &coordinate : id) {
    const auto extent = static_cast<Writer>(coordinate);
    coordinate = static_cast<Index>(number % extent);
    number /= extent;
  }
  return tuple(id, maxRank);
}

template <class T> std::string realText(const void *bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return text(std::setprecision(std::numeric_limits<T>::max_digits10), value);
}

std::string valueText(const void *bytes, const Use *store) {
  if (store && store->isFloat) return store->bytes == sizeof(float) ? realText<float>(bytes) : realText<double>(bytes);
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes, store ? store->bytes : 1);
  return text("0x", std::hex, bits);
}

} // namespace

int Report::arrayAt(std::uintptr_t address, const Use *use) const {
  if (use && use->target == Use::Target::OneArray) return use->array;
  int nearest = use ? use->array : -1;
  for (int index = 0; index < static_cast<int>(arrays.size()); ++index)
    if (arrays[index].holds(address, 1) &&
        (nearest < 0 || address - arrays[index].pointer < address - arrays[nearest].pointer))
      nearest = index;
  return nearest;
}

std::string Report::element(std::uintptr_t address, const Use *use) const {
  const int number = arrayAt(address, use), rank = kernel.audit().rank;
  const Array &array = arrays[number];
  const auto offset = static_cast<Index>(address - array.pointer);
  std::string name = text(use ? "element " : "byte ", offset / (use ? use->bytes : 1), " of '",
                          kernel.audit().pointers[number].name, "'");
  std::array<Index, maxRank> coordinates{};
  Index rest = offset, outer = std::numeric_limits<Index>::max();
  for (int axis = rank - 1; axis >= 0; outer = array.stride[axis--]) {
    if (rank == 1 || offset < 0 || array.stride[axis] <= 0 || array.stride[axis] > outer) return name;
    coordinates[axis] = rest / array.stride[axis];
    rest %= array.stride[axis];
  }
  return name + " at " + tuple(coordinates, rank);
}

std::string Report::thread(Writer number) const {
  const std::string inBlock = idOf(number, config.block);
  return "thread " + inBlock + " of block " + idOf(number, config.grid);
}

std::string Report::point(Writer number) const {
  std::array<Index, maxRank> coordinates{};
  auto rest = static_cast<Index>(number);
  for (int axis = 0; axis < maxRank; rest /= domain.extent(axis++))
    coordinates[axis] = domain.lo[axis] + rest % domain.extent(axis);
  return "point " + tuple(coordinates, kernel.audit().rank);
}

void Report::fault(const Fault &fault) const {
  const Use &use = kernel.audit().uses[fault.use];
  const std::string access = (use.stores ? " writes " : " reads ") + element(fault.address, &use);
  if (fault.kind == Fault::Kind::Allocation) {
    const Array &array = arrays[use.array];
    say(use, "error",
        text(thread(fault.culprit), access, ", outside its allocation of ", array.end - array.begin, " bytes"));
  } else if (fault.kind == Fault::Kind::Bins) {
    say(use, "error", text(thread(fault.culprit), access, ", outside its ", arrays[use.array].bins, " bins"));
  } else if (fault.kind == Fault::Kind::Race) {
    say(use, "error", thread(fault.culprit) + access + ", which another thread writes; that is a race");
    say(kernel.audit().uses[fault.writer & ((1U << useBits) - 1)], "note",
        thread(fault.writer >> useBits) + " writes it here");
  } else {
    say(use, "error",
        text(point(fault.culprit), access, ", which is ", fault.distance, " away along ", "xyz"[fault.axis],
             "; its attributes allow ", fault.radius));
  }
  finish();
}

void Report::difference(std::uintptr_t address, const Use *store, const void *expected, const void *found) const {
  const std::string message = element(address, store) + " is " + valueText(found, store) +
                              " after the generated code, and " + valueText(expected, store) + " after the original";
  if (store)
    say(*store, "error", message);
  else
    say(site, "error", message + "; mapsc sees no store to it");
  finish();
}

void Report::unmatched(std::uintptr_t address, const Use &store, bool inOriginal) const {
  say(store, "error",
      text("the list lacks, after the ", inOriginal ? "generated code" : "original", ", what is in ",
           element(address, &store), " after the ", inOriginal ? "original" : "generated code"));
  finish();
}

void Report::finish() const {
  say(site, "note", text("--check found this in the launch of '", kernel.name, "' here"));
  // Not exit(), whose destructors could launch again.
  std::fflush(nullptr);
  std::_Exit(EXIT_FAILURE);
}

void warn(const Site &site, const std::string &message) {
  static std::mutex mutex;
  static auto *const said = new std::set<std::pair<const Site *, std::string>>;
  const std::scoped_lock lock(mutex);
  if (said->emplace(&site, message).second) say(site, "warning", message);
}

} // namespace maps::check
