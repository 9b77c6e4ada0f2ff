#include "check/copies.h"

#include "driver.h"

#include <algorithm>
#include <cstring>

namespace maps::check {

Workspace::~Workspace() {
  for (void *memory : owned_) runtime::quietly([&] { return cudaFree(memory); });
}

void *Workspace::allocateBytes(std::size_t bytes) {
  void *&memory = owned_.emplace_back();
  require([&] { return cudaMalloc(&memory, bytes); }, "there is no room for copies of its buffers");
  return memory;
}

void Workspace::copy(void *to, const void *from, std::size_t bytes) const {
  if (bytes != 0) require([&] { return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_); });
  require([&] { return cudaStreamSynchronize(stream_); });
}

void Workspace::fill(void *to, int byte, std::size_t bytes) const {
  require([&] { return cudaMemsetAsync(to, byte, bytes, stream_); });
}

Copies::Copies(const Audit &audit, void **arguments, Workspace &workspace)
    : audit_(audit), arguments_(arguments), workspace_(workspace) {
  for (const Use &use : audit.uses)
    if (use.stores) grain_ = std::min(grain_, use.bytes);
  for (const Pointer &pointer : audit.pointers) {
    std::uintptr_t &address = originals_.emplace_back();
    std::memcpy(&address, slotOf(arrays_.size()), sizeof address);
    Allocation allocation = allocationOf(reinterpret_cast<void *>(address));
    // Its neighbours in the reservation may be mapped too.
    if (allocation.begin && runtime::isPartOfReservation(allocation)) allocation = {};
    if (pointer.written && address && !allocation.begin) throw Unchecked{"it writes memory whose extent is not known"};
    arrays_.push_back({address, allocation.begin, allocation.end, nullptr, pointer.injective, {}});
  }

  constexpr std::size_t alignment = 256;
  for (std::size_t written = 0; written < arrays_.size(); ++written) {
    const Array source = arrays_[written];
    if (!audit.pointers[written].written || !source.pointer || source.writers) continue;
    auto *original = reinterpret_cast<unsigned char *>(source.begin);
    const std::size_t bytes = source.end - source.begin, pieces = bytes / grain_ + 1;
    Copy &made = copies_.emplace_back(
        Copy{original, workspace.allocate<unsigned char>(bytes + alignment) + source.begin % alignment,
             workspace.download(original, bytes), workspace.allocate<Writer>(pieces)});
    workspace.fill(made.writers, 0xff, pieces * sizeof(Writer));
    const auto sumsHere = [&](const Use &use) {
      return use.sums && (use.target != Use::Target::OneArray || arrays_[use.array].begin == source.begin);
    };
    if (std::ranges::any_of(audit.uses, sumsHere))
      workspace.fill(made.terms = workspace.allocate<Terms>(pieces), 0, pieces * sizeof(Terms));
    const auto begin = reinterpret_cast<std::uintptr_t>(made.copy);
    for (std::size_t index = 0; index < arrays_.size(); ++index) {
      Array &array = arrays_[index];
      // A pointer that is only compared with may mark the allocation's end.
      const bool marksEnd = !audit.pointers[index].used && array.pointer == source.end;
      if (array.begin == source.begin || marksEnd)
        array = {begin + (array.pointer - source.begin),
                 begin,
                 begin + bytes,
                 made.writers,
                 array.injective,
                 {},
                 made.terms};
    }
  }
}

void *Copies::slotOf(std::size_t pointer) const {
  return static_cast<char *>(arguments_[audit_.pointers[pointer].argument]) + audit_.pointers[pointer].offset;
}

void Copies::redirect(bool toCopies) const {
  for (std::size_t index = 0; index < arrays_.size(); ++index)
    std::memcpy(slotOf(index), toCopies ? &arrays_[index].pointer : &originals_[index], sizeof(std::uintptr_t));
}

std::vector<Bytes> Copies::contents() const {
  std::vector<Bytes> contents;
  contents.reserve(copies_.size());
  for (const Copy &each : copies_) contents.push_back(workspace_.download(each.copy, each.before.size()));
  return contents;
}

} // namespace maps::check
