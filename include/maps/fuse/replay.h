// Finishes the launches that only sample a pass, such as receivers that interpolate or accumulate.
//
// No one tile need hold all the cells of such a point. So each records the values that the point loads from its own
// cells, and this kernel runs the point afterwards, on those records.
#pragma once

#include "maps/fuse/points.h"

namespace maps::fuse {

/// What one point sees.
struct Recall {
  const Program &program;
  const Form &form;
  Samples samples;

  template <class T> MAPS_DEVICE T load(int array, const T *address) {
    if (form.slotOfArray[array] < 0) return *address;
    // One device has recorded the value, and the others have zeros.
    const std::uint64_t *sample = samples.next();
    std::uint64_t bits = 0;
    for (int set = 0; set < program.sampleSets; ++set)
      bits |= sample[Index(set) * program.records * program.recordSize];
    T value;
    memcpy((void *)&value, &bits, sizeof value);
    return value;
  }
  template <class T, class Value> MAPS_DEVICE void store(int, T *address, Value value) { *address = value; }
  template <class T, class Value> MAPS_DEVICE void add(int, T *address, Value value) { atomicAdd(address, T(value)); }
};

/// Row `blockIdx.y` of the grid takes the op with the record after Program::firstRecord by that many.
template <int Rank, class... Members>
__global__ void __launch_bounds__(replayThreads) replay(const __grid_constant__ Program program) {
  const Op *op = &entryOf<Op>(program, program.ops, 0);
  while (op->record != program.firstRecord + int(blockIdx.y)) ++op;
  const Form &form = entryOf<Form>(program, program.forms, op->form);
  const auto domain = Region<maxRank>::of(form.domain);
  const int index = int(blockIdx.x * replayThreads + threadIdx.x), line = index / domain.extent(0);
  device::awaitEarlierKernel();
  if (line >= domain.extent(1) * domain.extent(2)) return;
  Recall memory{program, form, Samples(program, op->record, index)};
  choose(List<Members...>(), form.member, [&](auto *member) {
    using Member = std::remove_pointer_t<decltype(member)>;
    if constexpr (mayReplay<Rank, Member>)
      at<const Member>(program.data + op->stage)
          .point(memory, domain.lo[0] + index % domain.extent(0), domain.lo[1] + line % domain.extent(1),
                 domain.lo[2] + line / domain.extent(1));
  });
}

} // namespace maps::fuse
