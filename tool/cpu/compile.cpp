#include "compile.h"

#include "passes.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Linker/Linker.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

using namespace llvm;

namespace mapsc::cpu {
namespace {

// Enough to take locals out of memory and drop dead code. Unrolling would cost more to compile than it saves.
constexpr StringLiteral simplification = "globaldce,cgscc(inline,function(sroa,early-cse,simplifycfg,instcombine<no-"
                                         "verify-fixpoint>,simplifycfg)),globaldce";

Error writeText(StringRef path, StringRef text) {
  return writeToOutput(path, [&](raw_ostream &out) {
    out << text;
    return Error::success();
  });
}

// Runs one of Clang's two passes. The user's flags come between the defaults and what the executor needs.
Expected<std::unique_ptr<Module>> runClang(const CompileJob &job, const std::string &folder,
                                           ArrayRef<StringRef> required, LLVMContext &context) {
  const std::string bitcode = folder + "/pass.bc";
  SmallVector<StringRef> command{job.clang, "-Wno-unknown-cuda-version"};
  append_range(command, job.clangFlags);
  append_range(command, required);
  // nvcc's launches follow this macro, and Clang's follow a flag.
  if (any_of(job.clangFlags, [](StringRef flag) { return flag.starts_with("-DCUDA_API_PER_THREAD_DEFAULT_STREAM"); }))
    command.append({"-Xclang", "-fgpu-default-stream=per-thread"});
  command.append(
      {"--no-offload-arch=all", "--offload-arch=sm_90", "-c", "-emit-llvm", "-o", bitcode, "-x", "cuda", job.input});
  std::string problem;
  if (sys::ExecuteAndWait(job.clang, command, std::nullopt, {}, 0, 0, &problem) != 0)
    return createStringError("cannot compile '" + job.input + "' for the CPU executor" +
                             (problem.empty() ? "" : ": " + problem));
  SMDiagnostic diagnostic;
  if (auto module = parseIRFile(bitcode, diagnostic, context)) return module;
  return createStringError("cannot read the output of '" + job.clang + "': " + diagnostic.getMessage());
}

Expected<std::unique_ptr<TargetMachine>> createMachine(const Triple &triple) {
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  InitializeNativeTargetAsmParser();
  std::string problem;
  const Target *target = TargetRegistry::lookupTarget(triple, problem);
  if (!target) return createStringError(problem);
  TargetOptions options;
  options.AllowFPOpFusion = FPOpFusion::Strict;
  options.UseInitArray = true;
  options.TrapUnreachable = true;
  // Kernels spend their time in the executor, so optimising their machine code gains less than it costs.
  return std::unique_ptr<TargetMachine>(
      target->createTargetMachine(triple, "", "", options, Reloc::PIC_, std::nullopt, CodeGenOptLevel::None));
}

void runPasses(Module &module, TargetMachine &machine, StringRef pipeline) {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
  PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  ModulePassManager passes;
  cantFail(builder.parsePassPipeline(passes, pipeline));
  passes.run(module, modules);
}

// Returns the name of the module's Image, its only external definition.
Expected<std::string> retarget(Module &device, TargetMachine &machine) {
  device.setTargetTriple(machine.getTargetTriple());
  device.setDataLayout(machine.createDataLayout());
  defineArithmetic(device);
  lowerDeviceCalls(device);
  const std::vector<Entry> entries = addEntries(device);
  runPasses(device, machine, simplification);
  if (Error error = rejectUnsupported(device)) return error;
  Expected<GlobalVariable *> image = buildImage(device, entries);
  if (!image) return image.takeError();
  addChecks(device);
  // Threads take turns, so plain accesses are atomic already.
  runPasses(device, machine, "function(lower-atomic)");
  StripDebugInfo(device);
  while (!device.named_metadata_empty()) device.eraseNamedMetadata(&*device.named_metadata_begin());
  std::string problem;
  if (raw_string_ostream out(problem); verifyModule(device, &out))
    return createStringError("internal error in compiling for the CPU executor: " + problem);
  return (*image)->getName().str();
}

// The host pass registers a placeholder for the GPU binary; hand the executor the Image in its place.
Error embed(Module &host, std::unique_ptr<Module> device, StringRef imageName) {
  Function *registration = host.getFunction("__cudaRegisterFatBinary");
  if (!registration) return Error::success();
  if (Linker::linkModules(host, std::move(device))) return createStringError("cannot join the host and device code");
  GlobalVariable *image = host.getNamedGlobal(imageName);
  image->setLinkage(GlobalValue::InternalLinkage);
  for (User *user : registration->users()) cast<CallBase>(user)->setArgOperand(0, image);
  return Error::success();
}

Error writeObject(Module &module, TargetMachine &machine, StringRef path) {
  return writeToOutput(path, [&](raw_ostream &file) -> Error {
    buffer_ostream out(file);
    legacy::PassManager passes;
    if (machine.addPassesToEmitFile(passes, out, nullptr, CodeGenFileType::ObjectFile))
      return createStringError("LLVM cannot write objects for this machine");
    passes.run(module);
    return Error::success();
  });
}

} // namespace

Error compile(const CompileJob &job) {
  SmallString<128> created;
  if (std::error_code code = sys::fs::createUniqueDirectory("mapsc-cpu", created))
    return createFileError(created, code);
  const std::string folder(created), placeholder = folder + "/gpu.bin";
  const scope_exit cleanUp([&] { std::ignore = sys::fs::remove_directories(folder); });
  if (Error error = writeText(placeholder, "")) return error;

  LLVMContext context;
  auto device = runClang(job, folder,
                         {"--cuda-device-only", "-O1", "-Xclang", "-disable-llvm-passes", "-gline-tables-only",
                          "-fno-strict-aliasing", "-fwrapv", job.contract ? "-ffp-contract=on" : "-ffp-contract=off"},
                         context);
  if (!device) return device.takeError();
  auto host = runClang(job, folder,
                       {"--cuda-host-only", "-fPIC", "-ffp-contract=off", "--no-offload-new-driver", "-Xclang",
                        "-fcuda-include-gpubinary", "-Xclang", placeholder},
                       context);
  if (!host) return host.takeError();

  auto machine = createMachine((*host)->getTargetTriple());
  if (!machine) return machine.takeError();
  matchVariables(**device, **host);
  Expected<std::string> image = retarget(**device, **machine);
  if (!image) return image.takeError();
  definePerThreadCalls(**host);
  if (Error error = embed(**host, std::move(*device), *image)) return error;
  return writeObject(**host, **machine, job.object);
}

} // namespace mapsc::cpu
