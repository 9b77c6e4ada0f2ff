#include "devices.h"

#include "quietly.h"

#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <sstream>
#include <string>

namespace maps::runtime {
namespace {

std::vector<int> readEnvironment() {
  const char *text = std::getenv("MAPS_DEVICES");
  int count = 0;
  // With no device at all, each launch fails as it does in the plain build.
  if (!text || !*text || !quietly([&] { return cudaGetDeviceCount(&count); }) || count == 0) return {};
  if (auto devices = parseDevices(text, count)) return *devices;

  std::string valid = "0";
  for (int id = 1; id < count; ++id) valid += ", " + std::to_string(id);
  std::fprintf(stderr,
               "maps: error: MAPS_DEVICES='%s' is not a list of this machine's devices; "
               "use 'all', or ids separated by commas from: %s\n",
               text, valid.c_str());
  // Not exit(): a static destructor that launches a kernel would wait for this very initialiser.
  std::fflush(nullptr);
  std::_Exit(EXIT_FAILURE);
}

} // namespace

std::optional<std::vector<int>> parseDevices(std::string_view text, int count) {
  std::vector<int> devices;
  if (text == "all") {
    devices.resize(count);
    std::iota(devices.begin(), devices.end(), 0);
    return devices;
  }
  std::istringstream stream{std::string(text)};
  for (char separator = ','; separator == ',';) {
    int id = 0;
    if (!(stream >> id) || id < 0 || id >= count) break;
    devices.push_back(id);
    if (!(stream >> separator)) return devices;
  }
  return std::nullopt;
}

const std::vector<int> &requestedDevices() {
  // Never destroyed, since static destructors may launch kernels.
  static const auto *const devices = new std::vector<int>(readEnvironment());
  return *devices;
}

} // namespace maps::runtime
