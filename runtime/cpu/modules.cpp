#include "modules.h"

#include "grid.h"

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <string_view>

namespace mapsc::cpu {
namespace {

struct Registry {
  std::deque<Module> modules;
  std::map<const void *, Kernel> kernels;
  std::map<const void *, std::pair<Module *, std::size_t>> variables;
};

template <class T> const T *findSymbol(const Table<T> &table, std::string_view symbol) {
  const T *found = std::ranges::find(table, symbol, &T::symbol);
  return found == table.end() ? nullptr : found;
}

} // namespace

int Kernel::maxThreads() const {
  return image->maxThreads != 0 ? static_cast<int>(image->maxThreads) : limits::threadsPerBlock;
}

int Kernel::maxDynamicShared(int device) const {
  const auto found = dynamicSharedOptIn.find(device);
  return found != dynamicSharedOptIn.end() ? found->second
                                           : limits::sharedPerBlock - static_cast<int>(image->staticSharedBytes);
}

Kernel &kernelOf(const void *hostStub) {
  auto &kernels = forever<Registry>().kernels;
  require(kernels.contains(hostStub), cudaErrorInvalidDeviceFunction);
  return kernels.at(hostStub);
}

const Allocation &variableOf(const void *hostShadow, int device) {
  const auto &variables = forever<Registry>().variables;
  require(variables.contains(hostShadow), cudaErrorInvalidSymbol);
  const auto [module, index] = variables.at(hostShadow);
  return *allocationNear(variablesOn(*module, device)[index]);
}

const std::vector<std::uint64_t> &variablesOn(Module &module, int device) {
  const auto [loaded, isNew] = module.variables.try_emplace(device);
  std::vector<std::uint64_t> &addresses = loaded->second;
  if (!isNew) return addresses;
  for (const VariableImage &variable : module.image->variables) {
    if (variable.managed) {
      void *shared = module.shadows.at(&variable);
      if (!allocationAt(shared)) registerHost(shared, variable.bytes);
      addresses.push_back(addressOf(shared));
      continue;
    }
    Allocation &allocation = allocateDevice(Allocation::Kind::Variable, device, variable.bytes);
    allocation.variable = variable.symbol;
    allocation.commit();
    addresses.push_back(allocation.begin);
  }
  const KernelImage initialiser{"", "the initialiser of variables", module.image->initialiseVariables, {}, 0, 0, 0};
  runGrid({&initialiser, module.image, addresses.data(), device, dim3(), dim3(), 0, {}});
  return addresses;
}

void unloadModules(int device) {
  for (Module &module : forever<Registry>().modules) module.variables.erase(device);
  for (auto &[stub, kernel] : forever<Registry>().kernels) kernel.dynamicSharedOptIn.erase(device);
}

} // namespace mapsc::cpu

using namespace mapsc::cpu;

// Clang's host code calls these; their trailing arguments say nothing that the Image does not.
extern "C" {

Module *__cudaRegisterFatBinary(const Image *image) {
  // The executor is there to prove the schedules, on grids too small for a GPU to tile.
  setenv("MAPS_SCHEDULE", "tiled", /*replace=*/0);
  Module *module = nullptr;
  api([&] { module = &forever<Registry>().modules.emplace_back(Module{image, {}, {}}); });
  return module;
}
void __cudaRegisterFatBinaryEnd(Module * /*module*/) {}
void __cudaUnregisterFatBinary(Module * /*module*/) {}

int __cudaRegisterFunction(Module *module, const void *hostStub, const char *symbol) {
  return api([&] {
    if (const KernelImage *kernel = findSymbol(module->image->kernels, symbol))
      forever<Registry>().kernels.try_emplace(hostStub, Kernel{kernel, module, {}});
  });
}

void __cudaRegisterVar(Module *module, void *hostShadow, const char *symbol) {
  api([&] {
    const auto &variables = module->image->variables;
    const VariableImage *variable = findSymbol(variables, symbol);
    if (!variable) return;
    forever<Registry>().variables.try_emplace(hostShadow, module, variable - variables.begin());
    module->shadows[variable] = hostShadow;
    if (variable->managed) registerHost(hostShadow, variable->bytes);
  });
}
}
