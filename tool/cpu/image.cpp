// Moves a module's variables into the executor's memory, and describes the module to it.
#include "executor_calls.h"
#include "passes.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringSet.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/ReplaceConstant.h>

using namespace llvm;

namespace mapsc::cpu {
namespace {

std::uint64_t bytesOf(const GlobalVariable &variable) {
  return variable.getDataLayout().getTypeAllocSize(variable.getValueType());
}

bool isManaged(const GlobalVariable &variable) { return variable.getSection() == managedSection; }

// Builds constants in the shapes of abi.h.
class Constants {
public:
  explicit Constants(Module &module) : module_(module) {}

  Constant *number(std::uint64_t value) { return ConstantInt::get(Type::getInt64Ty(module_.getContext()), value); }
  Constant *record(ArrayRef<Constant *> fields) { return ConstantStruct::getAnon(module_.getContext(), fields); }
  Constant *text(StringRef value) { return stored(ConstantDataArray::getString(module_.getContext(), value)); }
  Constant *table(ArrayRef<Constant *> rows) { return record({stored(record(rows)), number(rows.size())}); }
  GlobalVariable *stored(Constant *value) {
    return new GlobalVariable(module_, value->getType(), true, GlobalValue::PrivateLinkage, value);
  }

private:
  Module &module_;
};

struct Usage {
  std::uint64_t staticSharedBytes = 0;
  bool polls = false;
};

Usage usageOf(const Function &entry) {
  Usage usage;
  SetVector<const Value *> reached;
  reached.insert(&entry);
  auto reachOperands = [&](const User &user) {
    for (const Value *operand : user.operand_values())
      if (isa<Constant>(operand)) reached.insert(operand);
  };
  for (size_t i = 0; i < reached.size(); ++i) { // NOLINT(modernize-loop-convert): it grows meanwhile
    reachOperands(*cast<User>(reached[i]));
    if (const auto *variable = dyn_cast<GlobalVariable>(reached[i]);
        variable && variable->getAddressSpace() == sharedSpace)
      usage.staticSharedBytes =
          alignTo(usage.staticSharedBytes, variable->getAlign().valueOrOne()) + bytesOf(*variable);
    if (const auto *function = dyn_cast<Function>(reached[i]))
      for (const Instruction &instruction : instructions(*function)) {
        reachOperands(instruction);
        if (const auto *load = dyn_cast<LoadInst>(&instruction)) usage.polls |= !load->isSimple();
      }
  }
  return usage;
}

std::string readableName(const std::string &symbol) {
  ItaniumPartialDemangler demangler;
  if (demangler.partialDemangle(symbol.c_str())) return symbol;
  const std::unique_ptr<char, void (*)(void *)> name(demangler.getFunctionName(nullptr, nullptr), std::free);
  return name ? name.get() : symbol;
}

Expected<Constant *> describeKernel(Constants &constants, const Entry &entry) {
  const Usage usage = usageOf(*entry.runThread);
  if (constexpr std::uint64_t limit = 48 << 10; usage.staticSharedBytes > limit)
    return createStringError("kernel '" + readableName(entry.symbol) + "' has " + Twine(usage.staticSharedBytes) +
                             " bytes of static shared memory, and the limit is " + Twine(limit) + "; make it dynamic");
  SmallVector<Constant *> parameters;
  for (const auto &[offset, bytes] : entry.parameters)
    parameters.push_back(constants.record({constants.number(offset), constants.number(bytes)}));
  entry.runThread->setLinkage(GlobalValue::InternalLinkage);
  return constants.record({constants.text(entry.symbol), constants.text(readableName(entry.symbol)), entry.runThread,
                           constants.table(parameters), constants.number(usage.staticSharedBytes),
                           constants.number(entry.maxThreads), constants.number(usage.polls)});
}

// Returns the size of each slot.
SmallVector<Constant *> placeShared(Constants &constants, ArrayRef<GlobalVariable *> variables) {
  SmallVector<Constant *> sizes{constants.number(0)};
  for (GlobalVariable *variable : variables) {
    const std::uint64_t slot = variable->isDeclaration() ? 0 : sizes.size();
    if (slot != 0) sizes.push_back(constants.number(bytesOf(*variable)));
    variable->replaceAllUsesWith(
        ConstantExpr::getIntToPtr(constants.number(sharedWindow + slot * sharedSlotBytes), variable->getType()));
    variable->eraseFromParent();
  }
  return sizes;
}

// Initial values are stored by code that runs on each device, because one may point to another variable.
Function *addInitialiser(Module &module, Constants &constants, ArrayRef<GlobalVariable *> variables) {
  Builder builder(module.getContext());
  auto *type = FunctionType::get(builder.getVoidTy(), {builder.getPtrTy()}, false);
  Function *function = Function::Create(type, GlobalValue::InternalLinkage, "initialiseVariables", module);
  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", function));
  for (GlobalVariable *variable : variables) {
    Constant *value = variable->getInitializer();
    variable->setInitializer(nullptr);
    if (isManaged(*variable)) continue;
    if (value->isNullValue())
      builder.CreateMemSet(variable, builder.getInt8(0), bytesOf(*variable), Align());
    else if (value->needsRelocation())
      builder.CreateAlignedStore(value, variable, Align());
    else
      builder.CreateMemCpy(variable, Align(), constants.stored(value), Align(), bytesOf(*variable));
  }
  builder.CreateRetVoid();
  return function;
}

void lookUpAtEachUse(GlobalVariable &variable, unsigned index) {
  convertUsersOfConstantsToInstructions({&variable});
  DenseMap<Function *, Value *> addresses;
  for (Use &use : make_early_inc_range(variable.uses())) {
    auto *user = dyn_cast<Instruction>(use.getUser());
    if (!user) continue;
    Value *&address = addresses[user->getFunction()];
    if (!address) {
      BasicBlock &entry = user->getFunction()->getEntryBlock();
      Builder builder(&entry, entry.getFirstNonPHIOrDbgOrAlloca());
      Type *pointer = builder.getPtrTy();
      Value *table = builder.CreateLoad(pointer, executorVariable(builder, "Variables", pointer));
      LoadInst *load = builder.CreateLoad(variable.getType(), builder.CreateConstGEP1_32(pointer, table, index));
      load->setNoSanitizeMetadata();
      address = load;
    }
    use.set(address);
  }
  variable.removeDeadConstantUsers();
  variable.eraseFromParent();
}

} // namespace

void matchVariables(Module &device, Module &host) {
  StringSet<> registered;
  if (Function *registration = host.getFunction("__cudaRegisterVar"))
    for (User *user : registration->users())
      if (StringRef name; getConstantStringInfo(cast<CallBase>(user)->getArgOperand(2), name)) registered.insert(name);
  for (GlobalVariable &variable : device.globals()) {
    if (variable.isDeclaration() || variable.getName().starts_with("llvm.")) continue;
    // Clang also gives the device a copy of each of the host's constants, which may point to host code.
    variable.setLinkage(registered.contains(variable.getName()) ? GlobalValue::ExternalLinkage
                                                                : GlobalValue::InternalLinkage);
    GlobalVariable *shadow = host.getNamedGlobal(variable.getName());
    if (!shadow || !isManaged(variable)) continue;
    if (variable.getInitializer()->needsRelocation())
      variable.setInitializer(nullptr); // One module's addresses mean nothing in the other, so it is refused.
    else
      shadow->replaceInitializer(variable.getInitializer());
  }
}

Expected<GlobalVariable *> buildImage(Module &module, ArrayRef<Entry> entries) {
  SmallVector<GlobalVariable *> shared, global;
  for (GlobalVariable &variable : module.globals()) {
    if (variable.getAddressSpace() == sharedSpace)
      shared.push_back(&variable);
    else if (!variable.isDeclaration())
      global.push_back(&variable);
    else if (isManaged(variable))
      return createStringError(
          "the managed variable '" + demangle(variable.getName()) +
          "' is defined elsewhere or starts as an address; define it here, and set it in host code");
    // Clang declares threadIdx and its kin as weak variables, and never reads them.
    else if (!variable.getName().starts_with(executorPrefix) && !variable.hasExternalWeakLinkage())
      return createStringError("the device variable '" + demangle(variable.getName()) +
                               "' is not defined in this file; the CPU executor does not link device code");
  }
  if (shared.size() > sharedSlots - 2)
    return createStringError("the CPU executor takes at most " + Twine(sharedSlots - 2) +
                             " shared variables in a file; split it");

  Constants constants(module);
  SmallVector<Constant *> kernels, variables;
  for (const Entry &entry : entries) {
    Expected<Constant *> kernel = describeKernel(constants, entry);
    if (!kernel) return kernel.takeError();
    kernels.push_back(*kernel);
  }
  const SmallVector<Constant *> sharedSizes = placeShared(constants, shared);
  Function *initialiser = addInitialiser(module, constants, global);
  for (auto [index, variable] : enumerate(global)) {
    variables.push_back(constants.record({constants.text(variable->getName()), constants.number(bytesOf(*variable)),
                                          constants.number(isManaged(*variable))}));
    lookUpAtEachUse(*variable, index);
  }

  GlobalVariable *image = constants.stored(constants.record(
      {constants.table(kernels), constants.table(variables), constants.table(sharedSizes), initialiser}));
  image->setName("mapsc.image");
  image->setLinkage(GlobalValue::ExternalLinkage);
  return image;
}

} // namespace mapsc::cpu
