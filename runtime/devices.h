// MAPS_DEVICES.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace maps::runtime {

/// Reads `all` or a list such as `0,1,1` on a machine with `count` devices; nothing where it is neither.
std::optional<std::vector<int>> parseDevices(std::string_view text, int count);

/// The physical device of each logical one; empty where MAPS_DEVICES is not set. A bad value ends the program.
const std::vector<int> &requestedDevices();

} // namespace maps::runtime
