#include "target.h"

#include "quietly.h"

#include <optional>

namespace maps::runtime {
namespace {

// The same on every GPU since sm_30.
constexpr dim3 maxGrid(0x7fffffff, 65535, 65535), maxBlock(1024, 1024, 64);

bool fits(dim3 size, dim3 limit) {
  return size.x && size.y && size.z && size.x <= limit.x && size.y <= limit.y && size.z <= limit.z;
}

std::optional<cudaFuncAttributes> attributesOf(const void *kernel) {
  cudaFuncAttributes attributes{};
  if (!quietly([&] { return cudaFuncGetAttributes(&attributes, kernel); })) return std::nullopt;
  return attributes;
}

} // namespace

bool Target::accepts(const Config &config) const {
  if (!fits(config.grid, maxGrid) || !fits(config.block, maxBlock)) return false;
  if (static_cast<int>(config.block.x * config.block.y * config.block.z) > maxThreads) return false;
  if (config.sharedBytes == 0) return true;
  // Not remembered, since cudaFuncSetAttribute can move this limit at any time.
  const auto attributes = attributesOf(original);
  return attributes && config.sharedBytes <= static_cast<std::size_t>(attributes->maxDynamicSharedSizeBytes);
}

const Target &targetOf(Site &site, const void *original, const Kernel *builtIn) {
  int device = 0;
  cudaGetDevice(&device); // Where this fails, so does the launch.
  const Target *first = site.targets.load(std::memory_order_acquire);
  for (const Target *target = first; target; target = target->next)
    if (target->original == original && target->device == device) return *target;

  auto *target = new Target{&site, original, device, builtIn || !site.find ? builtIn : site.find(original), 0, first};
  if (const auto attributes = target->generated && !builtIn ? attributesOf(original) : std::nullopt)
    if (!attributes->clusterDimMustBeSet && attributes->requiredClusterWidth == 0)
      target->maxThreads = attributes->maxThreadsPerBlock;
  // Two threads may both add the same target, which does no harm.
  while (!site.targets.compare_exchange_weak(target->next, target, std::memory_order_acq_rel)) {
  }
  return *target;
}

} // namespace maps::runtime
