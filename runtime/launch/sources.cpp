#include "maps/launch/sources.h"

#include "driver.h"

#include <algorithm>

namespace maps {

void Sources::inArray(const void *array, Index offset, Index bytes) {
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(array) + offset;
  if (!latest_.holds(address)) latest_ = allocationOf(reinterpret_cast<const void *>(address));
  add(address, bytes, latest_);
}

void Sources::inSymbol(const Symbol &symbol, Index offset, Index bytes) {
  const Allocation variable = runtime::rangeOf(symbol);
  add(variable.begin + offset, bytes, variable);
}

void Sources::add(std::uintptr_t address, Index bytes, const Allocation &home) {
  key_ = mixed(key_, static_cast<Index>(address));
  if (!home.holds(address) || !home.holds(address + bytes - 1) || address % bytes != 0)
    failure_ = "an extent lies outside device memory";
  // Where the stores go depends on the extents, so the whole allocation counts.
  else if (std::ranges::any_of(written_, [&](std::uintptr_t array) { return home.holds(array); }))
    failure_ = "an extent shares an allocation with an output";
}

} // namespace maps
