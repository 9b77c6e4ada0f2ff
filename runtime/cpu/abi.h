// The contract between kernels compiled by tool/cpu and the executor that runs them.
#pragma once
#include <cstdint>

namespace mapsc::cpu {

// Indexes mapscCpuRegisters.
enum Register : std::uint32_t {
  ThreadIdx = 0,
  BlockDim = 3,
  BlockIdx = 6,
  GridDim = 9,
  FlatThread = 12,
  DynamicShared,
  RegisterCount
};

// Shared variable i is at sharedWindow + i * sharedSlotBytes, and variable 0 is the dynamic one. Nothing is mapped
// there, since every access is translated; the addresses fit in 32 bits, as PTX's do.
constexpr std::uint64_t sharedWindow = 0x5000'0000, sharedSlotBytes = 1 << 18, sharedSlots = 1 << 13;

// An access that polls may be waiting for another thread, so it can give way to one.
enum AccessFlags : std::uint32_t { Reads = 0, Writes = 1, Polls = 2 };

enum class Rounding : std::uint32_t { Nearest, Zero, Down, Up, Odd };
enum class Format : std::uint32_t { Half, BFloat, Single, Double };
enum class Operation : std::uint32_t { Add, Multiply, Divide, SquareRoot, MultiplyAdd, FromSigned, FromUnsigned };

enum class WarpOperation : std::uint32_t {
  Sync,
  ShuffleIndex,
  ShuffleUp,
  ShuffleDown,
  ShuffleXor,
  Ballot,
  All,
  Any,
  Uniform,
  MatchAny,
  MatchAll,
  Add,
  MinSigned,
  MaxSigned,
  MinUnsigned,
  MaxUnsigned,
  And,
  Or,
  Xor
};

// Every field below is 8 bytes wide, so the compiler lays these out as plain lists.
template <class T> struct Table {
  const T *first;
  std::uint64_t size;
  [[nodiscard]] const T *begin() const { return first; }
  [[nodiscard]] const T *end() const { return first + size; }
};

struct Parameter {
  std::uint64_t offset, bytes;
};

struct KernelImage {
  const char *symbol, *name;
  void (*runThread)(const void *parameters);
  Table<Parameter> parameters;
  std::uint64_t staticSharedBytes;
  std::uint64_t maxThreads; // from __launch_bounds__, or 0
  std::uint64_t polls;      // whether it has a volatile or atomic load, and so may wait for an earlier block
};

struct VariableImage {
  const char *symbol;
  std::uint64_t bytes;
  std::uint64_t managed; // whether the host's variable of that name is every device's too
};

// The device side of one translation unit; __cudaRegisterFatBinary receives it.
struct Image {
  Table<KernelImage> kernels;
  Table<VariableImage> variables;
  Table<std::uint64_t> sharedBytes; // by slot
  void (*initialiseVariables)(const void *unused);
};

// A site is "file:line" in the kernel's source.
extern "C" {
extern std::uint32_t mapscCpuRegisters[RegisterCount];
extern const std::uint64_t *mapscCpuVariables; // the addresses of the image's variables on the running device

// Checks an access, and returns where its bytes really are.
void *mapscCpuAccess(const char *site, std::uint64_t address, std::uint64_t bytes, std::uint64_t alignment,
                     std::uint32_t flags);
void mapscCpuCheckLocal(const char *site, std::uint64_t offset, std::uint64_t bytes, std::uint64_t objectBytes);
void mapscCpuAssume(const char *site, std::uint32_t holds);
void mapscCpuTrap(const char *site);
void mapscCpuExit(const char *site);
void mapscCpuAssertFail(const char *site, std::uint64_t condition);
std::int32_t mapscCpuPrintf(const char *site, std::uint64_t format, std::uint64_t arguments);

// Returns how many threads voted yes in the low half, and how many voted no in the high half.
std::uint64_t mapscCpuBarrier(const char *site, std::uint32_t vote);
// Returns the result in the low half, and its predicate in the high half.
std::uint64_t mapscCpuWarp(const char *site, WarpOperation operation, std::uint32_t mask, std::uint64_t value,
                           std::uint32_t lane, std::uint32_t clamp);

void mapscCpuCopyAsync(const char *site, std::uint64_t to, std::uint64_t from, std::uint32_t bytes,
                       std::uint32_t sourceBytes);
void mapscCpuCommitCopies(const char *site);
void mapscCpuWaitCopies(const char *site, std::uint32_t groupsLeft);

// For host code: sets what a null stream means in the calling thread.
void mapscCpuUsePerThreadStream(std::uint32_t perThread);

double mapscCpuWiden(std::uint64_t bits, Format format);
std::uint64_t mapscCpuNarrow(double value, Format format, Rounding rounding);
// Works in double precision. An integer operand arrives as the bits of a.
double mapscCpuRounded(Operation operation, Rounding rounding, double a, double b, double c);
}

} // namespace mapsc::cpu
