#include "machine.h"

#include "driver.h"
#include "quietly.h"

#include <algorithm>
#include <cstdio>
#include <mutex>
#include <utility>

#define MAPS_TRY(call)                                                                                                 \
  if (const cudaError_t status = (call); status != cudaSuccess) return status

namespace maps::runtime {
namespace {

/// A pool keeps at most this share of its device's memory for the next loop. The rest goes back at a synchronisation.
constexpr std::size_t keptShare = 8;

} // namespace

void require(cudaError_t status) {
  if (status == cudaSuccess) return;
  static std::once_flag once;
  std::call_once(once, [&] {
    std::fprintf(stderr, "maps: error: a split launch failed (%s); its buffers may be out of date\n",
                 cudaGetErrorString(status));
  });
}

cudaError_t Machine::Lane::create(int priority) {
  for (cudaEvent_t &event : events) MAPS_TRY(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  return cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, priority);
}

std::unique_ptr<Machine> Machine::create(const std::vector<int> &devices, int home) {
  std::unique_ptr<Machine> machine(new Machine(devices, home));
  const bool succeeded = quietly([&] { return machine->setUp(); });
  require(cudaSetDevice(home));
  return succeeded ? std::move(machine) : nullptr;
}

Machine::~Machine() {
  for (const auto &entry : physical_)
    if (entry.second.pool) quietly([&] { return cudaMemPoolDestroy(entry.second.pool); });
}

cudaError_t Machine::setUp() {
  MAPS_TRY(homeLane_.create(0));
  physical_.try_emplace(home_);
  lanes_.resize(devices_.size() * lanesPerDevice);
  for (int device = 0; device < std::ssize(devices_); ++device) {
    int least = 0, greatest = 0;
    MAPS_TRY(cudaSetDevice(devices_[device]));
    MAPS_TRY(cudaDeviceGetStreamPriorityRange(&least, &greatest));
    MAPS_TRY(lanes_[urgentLane(device)].create(greatest));
    MAPS_TRY(lanes_[bulkLane(device)].create(least));
    physical_.try_emplace(devices_[device]);
  }
  for (auto &[device, physical] : physical_) {
    MAPS_TRY(cudaSetDevice(device));
    MAPS_TRY(createSharedPool(device));
    MAPS_TRY(cudaMalloc(&physical.canary, 1));
    physical.canaryId = allocationId(physical.canary);
  }
  return cudaSuccess;
}

cudaError_t createPool(int device, cudaMemPool_t &pool) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, device};
  MAPS_TRY(cudaMemPoolCreate(&pool, &properties));

  std::size_t available = 0, total = 0;
  MAPS_TRY(cudaMemGetInfo(&available, &total));
  std::uint64_t kept = total / keptShare;
  return cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept);
}

cudaError_t Machine::createSharedPool(int device) {
  cudaMemPool_t &pool = physical_[device].pool;
  MAPS_TRY(createPool(device, pool));
  // Access lets copies go straight between devices; without it CUDA stages them. A pool's access is its own, so the
  // user's cudaDeviceEnablePeerAccess finds things as in the plain build.
  for (const auto &[peer, physical] : physical_) {
    int possible = 0;
    if (peer != device) MAPS_TRY(cudaDeviceCanAccessPeer(&possible, peer, device));
    const cudaMemAccessDesc access{{cudaMemLocationTypeDevice, peer}, cudaMemAccessFlagsProtReadWrite};
    if (possible) quietly([&] { return cudaMemPoolSetAccess(pool, &access, 1); });
  }
  return cudaSuccess;
}

bool Machine::isAlive() const {
  return std::ranges::all_of(
      physical_, [](const auto &entry) { return allocationId(entry.second.canary) == entry.second.canaryId; });
}

char *Machine::allocate(int physicalDevice, Index bytes) {
  void *memory = nullptr;
  const cudaMemPool_t pool = physical_.at(physicalDevice).pool;
  if (!quietly([&] { return cudaMallocFromPoolAsync(&memory, bytes, pool, homeStream()); })) return nullptr;
  return static_cast<char *>(memory);
}

void Machine::free(char *memory) {
  if (memory) require(cudaFreeAsync(memory, homeStream()));
}

// A wait takes the event as it is at the call, so one event serves every order that starts on the home device.
void Machine::order(cudaStream_t first, std::span<const Lane> then) {
  require(cudaEventRecord(homeLane_.event(0), first));
  for (const Lane &lane : then) require(cudaStreamWaitEvent(lane.stream, homeLane_.event(0)));
}

void Machine::follow(cudaStream_t user) { order(user, {&homeLane_, 1}); }

void Machine::handBack(cudaStream_t user) {
  const Lane lane{user};
  order(homeStream(), {&lane, 1});
}

void Machine::fork() { order(homeStream(), lanes_); }

void Machine::join() {
  for (Lane &lane : lanes_)
    if (std::exchange(lane.needsJoin, false)) require(cudaStreamWaitEvent(homeStream(), lane.event(0)));
}

void Machine::select(int device) {
  if (std::exchange(current_, device) != device) require(cudaSetDevice(device));
}

cudaStream_t Machine::beginStep(int lane, std::span<const Wait> waits) {
  select(devices_[deviceOf(lane)]);
  for (const Wait wait : waits) require(cudaStreamWaitEvent(lanes_[lane].stream, lanes_[wait.lane].event(wait.age)));
  return lanes_[lane].stream;
}

void Machine::endStep(int number) {
  Lane &lane = lanes_[number];
  lane.latest = (lane.latest + 1) % lane.events.size();
  lane.needsJoin = true;
  require(cudaEventRecord(lane.event(0), lane.stream));
}

} // namespace maps::runtime
