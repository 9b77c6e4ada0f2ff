// Runs each case in both builds and compares every byte that they allocated.
// Usage: program [first case]. Prints a line for each case: its number, a hash of mapsc's bytes, and the verdict.
#include "harness.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <random>
#include <string>
#include <vector>

namespace fuzz {
namespace {

template <class T, class Make> void fillWith(std::string &bytes, Make make) {
  for (std::size_t at = 0; at + sizeof(T) <= bytes.size(); at += sizeof(T)) {
    auto value = static_cast<T>(make());
    std::memcpy(&bytes[at], &value, sizeof(T));
  }
}

/// Integers are small and the others lie in [-1, 1], so no case overflows.
void fillRandomly(std::string &bytes, Fill fill, std::minstd_rand &random) {
  auto integer = [&] { return random() % 256; };
  auto bit = [&] { return random() % 256 < 100; };
  auto real = [&] { return static_cast<double>(random()) / std::minstd_rand::max() * 2 - 1; };
  switch (fill) {
  case Fill::Byte: return fillWith<std::uint8_t>(bytes, integer);
  case Fill::Short: return fillWith<short>(bytes, integer);
  case Fill::Int: return fillWith<int>(bytes, integer);
  case Fill::Half: return fillWith<std::uint16_t>(bytes, [&] { return 0x3000 | (random() & 0x8bff); });
  case Fill::Float: return fillWith<float>(bytes, real);
  case Fill::Double: return fillWith<double>(bytes, real);
  case Fill::ByteBit: return fillWith<std::uint8_t>(bytes, bit);
  case Fill::IntBit: return fillWith<int>(bytes, bit);
  }
}

template <class T> bool allFinite(const std::string &bytes) {
  for (std::size_t at = 0; at + sizeof(T) <= bytes.size(); at += sizeof(T)) {
    T value;
    std::memcpy(&value, &bytes[at], sizeof(T));
    if (!std::isfinite(value)) return false;
  }
  return true;
}

struct Buffer {
  const char *name;
  std::size_t before;
  std::string bytes;
  Fill fill = Fill::Byte;
  /// Null for host memory.
  char *device = nullptr;
  /// The offset of each box that is not compared.
  std::vector<std::pair<std::size_t, Box>> discarded;

  void download() {
    if (!device) return;
    check(cudaMemcpy(bytes.data(), device, bytes.size(), cudaMemcpyDeviceToHost));
    for (const auto &[corner, box] : discarded)
      for (std::size_t plane = 0; plane < box.planes; ++plane)
        for (std::size_t row = 0; row < box.rows; ++row)
          bytes.replace(corner + plane * box.planePitch + row * box.rowPitch, box.width, box.width, '\0');
  }

  bool isFinite() const {
    return fill == Fill::Float ? allFinite<float>(bytes) : fill != Fill::Double || allFinite<double>(bytes);
  }
};

/// Adding one moves no other, whose bytes a case may hold.
using Buffers = std::deque<Buffer>;

class Recorder final : public Arena {
public:
  /// Every buffer as the case leaves it.
  static Buffers record(Run run) {
    Recorder arena;
    run(arena);
    check(cudaGetLastError());
    // Waiting for the case's stream alone shows up work that went to another one.
    check(cudaStreamSynchronize(arena.ownStream));
    for (Buffer &buffer : arena.buffers) {
      buffer.download();
      if (arena.mustBeFinite && !buffer.isFinite()) {
        std::fprintf(stderr, "'%s' is not finite\n", buffer.name);
        std::exit(1);
      }
    }
    for (Buffer &buffer : arena.buffers) check(cudaFree(buffer.device));
    if (arena.ownStream) check(cudaStreamDestroy(arena.ownStream));
    return std::move(arena.buffers);
  }

  void *allocate(const char *name, Fill fill, std::size_t bytes, std::size_t before, std::size_t after) override {
    Buffer &buffer = buffers.emplace_back(Buffer{name, before, std::string(before + bytes + after, '\0'), fill});
    fillRandomly(buffer.bytes, fill, random);
    check(cudaMalloc(&buffer.device, buffer.bytes.size()));
    check(cudaMemcpy(buffer.device, buffer.bytes.data(), buffer.bytes.size(), cudaMemcpyHostToDevice));
    return buffer.device + before;
  }

  char *allocateOnHost(const char *name, std::size_t bytes) override {
    return buffers.emplace_back(Buffer{name, 0, std::string(bytes, '\0')}).bytes.data();
  }

  void discard(const void *corner, Box box) override {
    for (Buffer &buffer : buffers) {
      auto offset = reinterpret_cast<std::uintptr_t>(corner) - reinterpret_cast<std::uintptr_t>(buffer.device);
      if (buffer.device && offset < buffer.bytes.size()) buffer.discarded.emplace_back(offset, box);
    }
  }

  void requireFinite() override { mustBeFinite = true; }

  cudaStream_t stream() override {
    check(cudaDeviceSynchronize());
    check(cudaStreamCreateWithFlags(&ownStream, cudaStreamNonBlocking));
    return ownStream;
  }

  void beginCapture() override { check(cudaStreamBeginCapture(ownStream, cudaStreamCaptureModeGlobal)); }

  void launchCapture() override {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    check(cudaStreamEndCapture(ownStream, &graph));
    check(cudaGraphInstantiate(&executable, graph, 0));
    check(cudaGraphLaunch(executable, ownStream));
    check(cudaStreamSynchronize(ownStream));
    check(cudaGraphExecDestroy(executable));
    check(cudaGraphDestroy(graph));
  }

private:
  Buffers buffers;
  std::minstd_rand random;
  cudaStream_t ownStream = nullptr;
  bool mustBeFinite = false;
};

std::string verdict(const Buffers &expected, const Buffers &actual) {
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const std::string &bytes = expected[i].bytes;
    auto first = std::mismatch(bytes.begin(), bytes.end(), actual[i].bytes.begin()).first;
    if (first != bytes.end())
      return "'" + std::string(expected[i].name) + "' differs from the plain build's at byte " +
             std::to_string(first - bytes.begin() - static_cast<std::ptrdiff_t>(expected[i].before));
  }
  return "same";
}

} // namespace

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

} // namespace fuzz

int main(int argc, char **argv) {
  for (long number = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 0; plain::cases[number]; ++number) {
    fuzz::Buffers expected = fuzz::Recorder::record(plain::cases[number]);
    fuzz::Buffers actual = fuzz::Recorder::record(translated::cases[number]);
    std::size_t hash = 0;
    for (const fuzz::Buffer &buffer : actual) hash = hash * 31 + std::hash<std::string>()(buffer.bytes);
    std::printf("%ld %zx %s\n", number, hash, fuzz::verdict(expected, actual).c_str());
    std::fflush(stdout);
  }
}
