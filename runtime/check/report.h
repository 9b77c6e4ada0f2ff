// What --check says.
#pragma once

#include "maps/check/audit.h"
#include "maps/runtime.h"

#include <string>

namespace maps::check {

/// The addresses that it takes are those of `arrays`.
struct Report {
  const Site &site;
  const Kernel &kernel;
  const Config &config;
  std::vector<Array> arrays;
  Box domain;

  /// These three end the program.
  [[noreturn]] void fault(const Fault &fault) const;
  /// `store` is null where the source writes nothing there.
  [[noreturn]] void difference(std::uintptr_t address, const Use *store, const void *expected, const void *found) const;
  /// One run has an element of a list that the other lacks.
  [[noreturn]] void unmatched(std::uintptr_t address, const Use &store, bool inOriginal) const;

private:
  int arrayAt(std::uintptr_t address, const Use *use) const;
  std::string element(std::uintptr_t address, const Use *use) const;
  std::string thread(Writer number) const;
  std::string point(Writer number) const;
  [[noreturn]] void finish() const;
};

/// Says it once for each site.
void warn(const Site &site, const std::string &message);

} // namespace maps::check
