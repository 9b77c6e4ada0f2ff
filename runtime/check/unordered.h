// Comparing results that depend on the order of atomics.
#pragma once

#include "check/copies.h"

#include <optional>

namespace maps::check {

/// A float or a double.
double realAt(const unsigned char *bytes, int size);

/// Whether both results are as near to the sum of `start` and these terms as plain additions may be.
bool isFairSum(double found, double original, double start, const Terms &terms, int size);

/// Of the pieces of `grain` bytes at these offsets, one that a run has changed to a value that the other run lacks.
std::optional<std::size_t> firstUnmatched(const std::vector<std::size_t> &offsets, int grain, const Bytes &before,
                                          const Bytes &run, const Bytes &other);

} // namespace maps::check
