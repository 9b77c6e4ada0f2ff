// The steps that turn a device module into host code, in the order that compile.cpp runs them.
#pragma once
#include <llvm/IR/Module.h>
#include <llvm/Support/Error.h>

#include <string>
#include <vector>

namespace mapsc::cpu {

constexpr unsigned sharedSpace = 3; // NVPTX's address space for __shared__
constexpr llvm::StringLiteral entryPrefix = "thread.", preludeName = "mapsc_prelude.h";
constexpr llvm::StringLiteral managedSection = "mapsc_managed"; // as the prelude names it

// Keeps the variables that the host can name, and gives the host the initial values of managed ones.
void matchVariables(llvm::Module &device, llvm::Module &host);

// Gives conversions, divisions and shifts the results they have on a GPU, before the optimiser can call them undefined.
void defineArithmetic(llvm::Module &module);

// Replaces the NVVM intrinsics, inline PTX and device library calls that the executor knows, and leaves the rest.
void lowerDeviceCalls(llvm::Module &module);

struct Entry {
  std::string symbol;
  llvm::Function *runThread;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> parameters; // offset and bytes
  std::uint64_t maxThreads;
};

// Wraps each kernel in a function of one parameter buffer, and makes everything else internal.
std::vector<Entry> addEntries(llvm::Module &module);

// Names what lowerDeviceCalls left. Expects dead code to be gone.
llvm::Error rejectUnsupported(const llvm::Module &module);

// Moves variables to the executor's memory, and returns the module's Image.
llvm::Expected<llvm::GlobalVariable *> buildImage(llvm::Module &module, llvm::ArrayRef<Entry> entries);

// Sends every access through the executor. Expects no optimisation after it.
void addChecks(llvm::Module &module);

// Defines the host's calls for a per-thread default stream, such as cudaMemcpy_ptds, in terms of the plain ones.
void definePerThreadCalls(llvm::Module &host);

// "file:line" of the innermost code that is not one of Clang's or CUDA's own wrappers.
std::string siteOf(const llvm::Instruction &instruction);

} // namespace mapsc::cpu
