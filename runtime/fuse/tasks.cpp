#include "fuse/tasks.h"

#include "fuse/boxes.h"

#include <atomic>
#include <cstring>
#include <utility>

namespace maps::fuse {

const Kernel copyKernel{"copy", nullptr, nullptr};

namespace {

/// Of a slot's cells, from its first one.
Affine offsetsOf(const Layout &slot) {
  Affine address = slot.address;
  address.constant -= slot.address.min(slot.cells);
  return address;
}

/// The pointers of a task, in the order of Footprint::arrays.
class Arrays {
public:
  int add(const void *pointer) {
    const auto known = std::ranges::find(pointers_, pointer);
    if (known != pointers_.end()) return static_cast<int>(known - pointers_.begin());
    pointers_.push_back(const_cast<void *>(pointer));
    return static_cast<int>(pointers_.size()) - 1;
  }
  const std::vector<void *> &pointers() const { return pointers_; }

private:
  std::vector<void *> pointers_;
};

class PassTask final : public Task {
public:
  PassTask(const Scene &scene, const Blueprint &blueprint, const void *const *stages, bool fresh, Spares &spares,
           Probes *probes, cudaStream_t stream)
      : scene_(scene), pass_(blueprint.pass), launches_(blueprint.launches), fresh_(fresh), stream_(stream),
        sampleBytes_(blueprint.sampleBytes()), samples_{spares.table(Spares::Samples, sampleBytes_, stream)} {
    for (const Pass::Buffer &buffer : pass_.buffers) {
      const auto numberOf = [&](Place place) {
        return place == Place::Nowhere ? -1 : arrays_.add(spares.cornerOf(scene, buffer.slot, place));
      };
      routes_.push_back({numberOf(buffer.from), numberOf(buffer.to), numberOf(buffer.rest),
                         numberOf(buffer.changing.empty() ? Place::Nowhere : Place::Home)});
    }
    for (Blueprint::Launch &launch : launches_) {
      for (int op = 0; op < launch.program.opCount; ++op)
        std::memcpy(stageOf(launch.program, op), stages[op], memberOf(op).stageBytes);
      addProbes(launch.program, spares, probes);
    }
  }

  Footprint footprint() override {
    Footprint footprint;
    footprint.rank = scene_.fusion->rank, footprint.domain = scene_.frame;
    for (std::size_t number = 0; number < routes_.size(); ++number)
      touchSlot(footprint, pass_.buffers[number], routes_[number]);
    for (const Role &role : scene_.roles)
      if (std::ranges::find(pass_.roles, &role) != pass_.roles.end()) touchOthers(footprint, role);
    footprint.partialBytes = sampleBytes_;
    findArguments();
    footprint.arrays = arrays_.pointers();
    return footprint;
  }

  Outcome run() override {
    const Outcome outcome = launchAll(scene_.frame, arrays_.pointers().data(), samples_, stream_);
    replay(samples_, stream_);
    return outcome;
  }

  Outcome run(const Box &part, void *const *arrays, cudaStream_t stream) override {
    return runPhase(Phase::Compute, part, arrays, {}, stream);
  }

  /// What a device samples are its partial results.
  Outcome runPhase(Phase phase, const Box &part, void *const *arrays, const Partials &samples,
                   cudaStream_t stream) override {
    for (const auto &[op, offset, array, distance] : arguments_)
      for (Blueprint::Launch &launch : launches_) {
        const Index pointer = reinterpret_cast<Index>(arrays[array]) + distance;
        std::memcpy(stageOf(launch.program, op) + offset, &pointer, sizeof pointer);
      }
    if (phase == Phase::Compute) return launchAll(part, arrays, samples, stream);
    replay(samples, stream);
    return {};
  }

private:
  /// The arrays behind the pointers of a Slot, or -1.
  struct Route {
    int from, to, rest, home;
  };

  /// A pointer at `offset` in an op's stage, which lies `distance` bytes after one of the arrays.
  struct Argument {
    int op, offset, array;
    Index distance;
  };

  /// The kernels' pointers to slots only name cells, and stay the user's on any device.
  void findArguments() {
    for (int op = 0; op < std::ssize(pass_.roles); ++op) {
      const Role &role = *pass_.roles[op];
      for (std::size_t array = 0; array < role.ranges.size(); ++array) {
        if (role.ranges[array].begin >= role.ranges[array].end) continue;
        const ArrayUse &use = role.entry->outline.arrays[array];
        Index pointer = 0;
        std::memcpy(&pointer, stageOf(launches_.front().program, op) + use.offset, sizeof pointer);
        arguments_.push_back(
            {op, use.offset, arrays_.add(use.pointer), pointer - reinterpret_cast<Index>(use.pointer)});
      }
    }
  }

  const Member &memberOf(int op) const { return scene_.fusion->members[pass_.roles[op]->form.member]; }
  static unsigned char *stageOf(Program &program, int op) {
    return program.data + entryIn<Op>(program, program.ops, program.probes + op).stage;
  }

  /// Launches whose points go to the same cells share a probe.
  void addProbes(Program &program, Spares &spares, Probes *earlier) const {
    std::vector<Probes::Probe> probes;
    std::vector<Op> ops;
    for (int number = 0; number < program.opCount; ++number) {
      if (pass_.roles[number]->form.aim != Aim::Scan) continue;
      const Probes::Probe own{&memberOf(number), pass_.roles[number]->slotted,
                              pass_.roles[number]->entry->outline.domain, stageOf(program, number)};
      const auto probe =
          std::ranges::find_if(probes, [&](const Probes::Probe &other) { return own.aimsAs(other); }) - probes.begin();
      Op &op = entryIn<Op>(program, program.ops, number);
      op.probe = static_cast<std::uint8_t>(probe);
      if (probe == std::ssize(probes) && probe != noProbe) probes.push_back(own), ops.push_back(op);
    }
    if (earlier && !probes.empty()) earlier->attach(program, probes, spares, stream_);
    if (program.recalls) return;
    program.probes = static_cast<int>(ops.size()), program.opCount += program.probes;
    program.ops -= program.probes * static_cast<int>(sizeof(Op));
    std::ranges::copy(ops, &entryIn<Op>(program, program.ops, 0));
  }

  void touchSlot(Footprint &footprint, const Pass::Buffer &buffer, const Route &route) const {
    const Layout &slot = scene_.slots[buffer.slot];
    const int axis = footprint.rank - 1, slack = scene_.zone[axis] + (axis == 0 ? launches_.front().columns : 0);
    const Index below = buffer.margin.lo[axis] + slack, above = buffer.margin.hi[axis] + slack;
    for (const int array : {route.from, route.rest == route.from ? -1 : route.rest}) {
      if (array < 0) continue;
      for (const int image : {0, -1, 1})
        if (image == 0 || scene_.period[axis])
          readLayers(footprint, array, offsetsOf(slot), slot.cell(), slot.cells, image * scene_.period[axis] - below,
                     image * scene_.period[axis] + above);
    }
    if (route.to >= 0)
      footprint.accesses.push_back({route.to, Access::Kind::Write, buffer.box, offsetsOf(slot), slot.cell()});
    for (const Box &slab : without(buffer.changing, buffer.box))
      footprint.accesses.push_back({route.home, Access::Kind::MayWrite, slab, offsetsOf(slot), slot.cell()});
  }

  /// For its arrays that are in no slot.
  void touchOthers(Footprint &footprint, const Role &role) {
    const Outline &outline = role.entry->outline;
    footprint.symbols.insert(footprint.symbols.end(), outline.symbols.begin(), outline.symbols.end());
    for (std::size_t number = 0; number < outline.arrays.size(); ++number) {
      const auto [begin, end] = role.ranges[number];
      if (begin >= end) continue;
      const char *pointer = outline.arrays[number].pointer;
      const bool isSink = role.sinks >> number & 1;
      Access access{arrays_.add(pointer),
                    isSink ? Access::Kind::MayWrite : Access::Kind::Read,
                    scene_.frame,
                    {static_cast<Index>(begin) - reinterpret_cast<Index>(pointer)},
                    static_cast<Index>(end - begin)};
      if (!isSink) footprint.accesses.push_back(access);
      if (role.form.samples)
        footprint.totals.emplace_back(access).where = noSteps;
      else if (isSink)
        footprint.sinks.push_back({access.array, scene_.fusion->members[role.form.member].kernel, fresh_});
    }
  }

  void replay(const Partials &samples, cudaStream_t stream) {
    Program &program = launches_.back().program;
    program.samples = reinterpret_cast<std::uint64_t *>(samples.memory);
    program.sampleSets = static_cast<std::int16_t>(samples.sets);
    const int together = pass_.replaysInOrder ? 1 : program.records;
    const dim3 blocks(static_cast<unsigned>(ceilDiv(program.recordWidth, replayThreads)), together);
    for (int first = 0; first < program.records; first += together) {
      program.firstRecord = static_cast<std::int16_t>(first);
      host::launchEarly(scene_.fusion->replay, blocks, replayThreads, &program, 0, stream);
    }
  }

  Outcome launchAll(const Box &part, void *const *arrays, const Partials &samples, cudaStream_t stream) {
    static std::atomic<std::uint64_t> attempts;
    const bool packs = launches_.size() > 1;
    const std::uint64_t attempt = packs ? ++attempts : 0;
    for (Blueprint::Launch &each : launches_) {
      each.program.attempt = attempt, each.program.samples = reinterpret_cast<std::uint64_t *>(samples.memory);
      launch(each, part, arrays, stream);
    }
    return {packs ? "fused in shared memory, packed where cells are 0 or 1" : "fused in shared memory"};
  }

  void launch(Blueprint::Launch &launch, const Box &part, void *const *arrays, cudaStream_t stream) const {
    Program &program = launch.program;
    for (int number = 0; number < program.slotCount; ++number) {
      const Index origin = offsetsOf(scene_.slots[pass_.buffers[number].slot]).constant;
      const auto originOf = [&](int array) {
        return array < 0 ? nullptr : reinterpret_cast<char *>(reinterpret_cast<Index>(arrays[array]) + origin);
      };
      Slot &slot = entryIn<Slot>(program, 0, number);
      const Route &route = routes_[number];
      slot.from = originOf(route.from), slot.to = originOf(route.to), slot.rest = originOf(route.rest),
      slot.home = originOf(route.home);
    }
    program.part = narrow(part), program.leads = std::ranges::equal(part.lo, scene_.frame.lo);
    const auto column = static_cast<int>(firstColumn(scene_, launch.columns));
    program.origin[0] = column + (program.part.lo[0] - column) / launch.columns * launch.columns;
    unsigned tiles[maxRank];
    for (int axis = 0; axis < maxRank; ++axis) {
      if (axis > 0) program.origin[axis] = program.part.lo[axis];
      tiles[axis] = static_cast<unsigned>(ceilDiv(program.part.hi[axis] - program.origin[axis], program.size[axis]));
    }
    host::launchEarly(launch.kernel, dim3(tiles[0], tiles[1], tiles[2]), launch.threads, &program, launch.sharedBytes,
                      stream);
  }

  const Scene &scene_;
  const Pass &pass_;
  std::vector<Blueprint::Launch> launches_;
  bool fresh_;
  cudaStream_t stream_;
  Index sampleBytes_;
  /// For a pass that runs whole.
  Partials samples_;
  Arrays arrays_;
  std::vector<Route> routes_;
  std::vector<Argument> arguments_;
};

class MoveTask final : public Task {
public:
  MoveTask(const Scene &scene, std::span<const Move> moves, const Spares &spares, cudaStream_t stream)
      : scene_(scene), moves_(moves), stream_(stream) {
    for (const Move &move : moves)
      routes_.emplace_back(
          arrays_.add(spares.cornerOf(scene, move.slot, move.to)),
          arrays_.add(spares.cornerOf(scene, move.slot, move.to == Place::Home ? Place::Spare : Place::Home)));
  }

  Footprint footprint() override {
    Footprint footprint;
    footprint.rank = scene_.fusion->rank, footprint.domain = scene_.frame, footprint.arrays = arrays_.pointers();
    for (std::size_t number = 0; number < moves_.size(); ++number) {
      const Layout &slot = scene_.slots[moves_[number].slot];
      footprint.accesses.push_back(
          {routes_[number].first, Access::Kind::Write, moves_[number].cells, offsetsOf(slot), slot.cell()});
      footprint.accesses.push_back(
          {routes_[number].second, Access::Kind::Read, moves_[number].cells, offsetsOf(slot), slot.cell()});
    }
    return footprint;
  }

  Outcome run() override { return run(scene_.frame, arrays_.pointers().data(), stream_); }

  Outcome run(const Box &part, void *const *arrays, cudaStream_t stream) override {
    Transfers list{};
    unsigned count = 0;
    Index jobs = 0;
    for (std::size_t number = 0; number < moves_.size(); ++number) {
      const Layout &slot = scene_.slots[moves_[number].slot];
      if (const Box cells = intersect(moves_[number].cells, part); !cells.empty()) {
        const auto startIn = [&](int array) {
          return reinterpret_cast<char *>(reinterpret_cast<Index>(arrays[array]) + offsetsOf(slot).min(cells));
        };
        const Transfers::Copy &copy = list.copies[count++] = {startIn(routes_[number].first),
                                                              startIn(routes_[number].second),
                                                              slot.address.slope[1],
                                                              slot.address.slope[2],
                                                              cells.extent(0) * slot.cell(),
                                                              static_cast<int>(cells.extent(1)),
                                                              static_cast<int>(cells.extent(2))};
        jobs = std::max(jobs, ceilDiv(copy.bytes, Transfers::chunk) * copy.rows * copy.planes);
      }
      if (count == 0 || (count < Transfers::capacity && number + 1 < moves_.size())) continue;
      // Each copy gets as many blocks as the largest, so these are only enough to fill the GPU.
      const Index blocks =
          std::min<Index>(ceilDiv(jobs, Transfers::threads / 32), 8 * std::max(host::currentGpu().processors, 1));
      host::launchEarly(scene_.fusion->transfer, dim3(static_cast<unsigned>(blocks), std::exchange(count, 0)),
                        Transfers::threads, &list, 0, stream);
    }
    return {};
  }

private:
  const Scene &scene_;
  std::span<const Move> moves_;
  cudaStream_t stream_;
  Arrays arrays_;
  /// To and from.
  std::vector<std::pair<int, int>> routes_;
};

/// Its points are runs of bytes.
class CopyTask final : public Task {
public:
  CopyTask(const CopyStage &copy, cudaStream_t stream)
      : copy_(copy), stream_(stream), unit_((copy.bytes | 64) & -(copy.bytes | 64)) {}

  const void *stage() const override { return &copy_; }

  Footprint footprint() override {
    Footprint footprint;
    footprint.domain = {{0, 0, 0}, {copy_.bytes / unit_, 1, 1}};
    footprint.arrays = {const_cast<char *>(copy_.from), copy_.to};
    footprint.accesses = {{0, Access::Kind::Read, footprint.domain, unit_ * terms::px, unit_},
                          {1, Access::Kind::Write, footprint.domain, unit_ * terms::px, unit_}};
    return footprint;
  }

  Outcome run() override { return copy(copy_.to, copy_.from, copy_.bytes, stream_); }
  Outcome run(const Box &part, void *const *arrays, cudaStream_t stream) override {
    const auto startIn = [&](int array) {
      return reinterpret_cast<char *>(reinterpret_cast<Index>(arrays[array]) + part.lo[0] * unit_);
    };
    return copy(startIn(1), startIn(0), part.extent(0) * unit_, stream);
  }

private:
  static Outcome copy(char *to, const char *from, Index bytes, cudaStream_t stream) {
    cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream);
    return {"a copy"};
  }

  CopyStage copy_;
  cudaStream_t stream_;
  Index unit_;
};

} // namespace

std::unique_ptr<Task> passTask(const Scene &scene, const Blueprint &blueprint, const void *const *stages, bool fresh,
                               Spares &spares, Probes *probes, cudaStream_t stream) {
  return std::make_unique<PassTask>(scene, blueprint, stages, fresh, spares, probes, stream);
}

std::unique_ptr<Task> moveTask(const Scene &scene, std::span<const Move> moves, const Spares &spares,
                               cudaStream_t stream) {
  return std::make_unique<MoveTask>(scene, moves, spares, stream);
}

std::unique_ptr<Task> copyTask(const CopyStage &copy, cudaStream_t stream) {
  return std::make_unique<CopyTask>(copy, stream);
}

} // namespace maps::fuse
