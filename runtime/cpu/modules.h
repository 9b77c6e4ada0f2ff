// The kernels and variables that a program's objects register, and each device's copy of them.
#pragma once
#include "abi.h"
#include "memory.h"

#include <map>

namespace mapsc::cpu {

struct Module {
  const Image *image;
  std::map<int, std::vector<std::uint64_t>> variables; // their addresses, by device
  std::map<const VariableImage *, void *> shadows;     // the host's stand-ins for them
};

struct Kernel {
  const KernelImage *image;
  Module *module;
  std::map<int, int> dynamicSharedOptIn; // by device

  [[nodiscard]] int maxThreads() const;
  [[nodiscard]] int maxDynamicShared(int device) const;
};

Kernel &kernelOf(const void *hostStub);
const Allocation &variableOf(const void *hostShadow, int device);

// Loads the module on first use.
const std::vector<std::uint64_t> &variablesOn(Module &module, int device);
void unloadModules(int device);

} // namespace mapsc::cpu
