// The mapsc program: its options, and the order of its steps.
#include "driver/configuration.h"
#include "driver/toolchain.h"

#include <clang/Basic/Version.h>
#include <clang/Tooling/JSONCompilationDatabase.h>
#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/InitLLVM.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/WithColor.h>

#include <filesystem>

namespace mapsc {
namespace {

namespace cl = llvm::cl;
namespace fs = llvm::sys::fs;
namespace path = llvm::sys::path;
using llvm::createStringError;
using llvm::StringRef;
using Strings = std::vector<std::string>;

constexpr const char *overview = R"(translates annotated CUDA

  mapsc in.cu -o out.cu [-- nvcc flags]    translate; without -o, only check
  mapsc --run in.cu... [-- nvcc flags]     translate, build and run
)";

enum class Phase { Translate, Compile, Link, Run };

cl::OptionCategory category("mapsc options");
cl::list<std::string> inputs(cl::Positional, cl::desc("<files> [-- nvcc flags]"), cl::cat(category));
cl::opt<std::string> output("o", cl::desc("The file to write"), cl::value_desc("file"), cl::cat(category));
cl::opt<Phase> lastPhase(cl::desc("Go on after translating:"), cl::init(Phase::Translate), cl::cat(category),
                         cl::values(clEnumValN(Phase::Compile, "c", "Compile to an object file"),
                                    clEnumValN(Phase::Link, "link", "Compile and link a program"),
                                    clEnumValN(Phase::Run, "run", "Compile, link and run a program")));
cl::list<std::string> runArguments("run-args", cl::desc("The program's arguments, for --run"), cl::value_desc("a,b"),
                                   cl::CommaSeparated, cl::cat(category));
cl::opt<Target> targetOption("target", cl::desc("What runs the kernels"), cl::init(Target::Cuda), cl::cat(category),
                             cl::values(clEnumValN(Target::Cuda, "cuda", "The GPU (the default)"),
                                        clEnumValN(Target::Cpu, "cpu", "The CPU executor (--run's with no GPU)")));
cl::opt<bool> plain("plain", cl::desc("Build the files as they are, without translating"), cl::cat(category));
cl::opt<bool> explain("explain", cl::desc("Say what was found and done for each kernel and loop"), cl::cat(category));
cl::opt<bool> suggest("suggest", cl::desc("Show the attributes that kernels and loops lack"), cl::cat(category));
cl::opt<bool> fix("fix", cl::desc("Write those attributes into the files"), cl::cat(category));
cl::opt<bool> check("check", cl::desc("Make each launch test its attributes and compare with the original"),
                    cl::cat(category));
cl::opt<bool> printIr("print-ir", cl::desc("Print each kernel's IR after each pass"), cl::cat(category));
cl::opt<std::string> database("p", cl::desc("Take the flags from this folder's compile_commands.json"),
                              cl::value_desc("folder"), cl::cat(category));
cl::opt<bool> writeDepfile("MD", cl::desc("Write a Make rule that lists the files read"), cl::cat(category));
cl::opt<std::string> depfilePath("MF", cl::desc("Where to write it (default: the output's name and .d)"),
                                 cl::value_desc("file"), cl::cat(category));
cl::opt<std::string> cudaPath("cuda-path", cl::desc("The CUDA toolkit (default: " MAPSC_CUDA_PATH ")"),
                              cl::value_desc("folder"), cl::cat(category));

bool isBinary(StringRef file) { return llvm::is_contained({".o", ".a", ".so"}, path::extension(file)); }
bool wantsDepfile() { return writeDepfile || !depfilePath.empty(); }

llvm::Error checkOptions() {
  bool links = lastPhase >= Phase::Link;
  if (inputs.empty()) return createStringError("there is no input file; name a .cu file, or see --help");
  if (inputs.size() > 1 && !links && (!output.empty() || !database.empty()))
    return createStringError("-o and -p take one input file; run mapsc once for each, or use --link");
  if (output.empty() && (lastPhase == Phase::Compile || lastPhase == Phase::Link || wantsDepfile()))
    return createStringError("there is no output file; name one with -o");
  if (output == "-") return createStringError("mapsc does not write to standard output; give -o a file");
  if (plain && lastPhase == Phase::Translate)
    return createStringError("--plain leaves nothing to do; add -c, --link or --run");
  if (plain && (check || suggest))
    return createStringError("--plain skips what --check and --suggest do; leave it out");
  if (fix && (!output.empty() || lastPhase != Phase::Translate))
    return createStringError("--fix only edits the sources; build them with a second command");
  if (!runArguments.empty() && lastPhase != Phase::Run)
    return createStringError("--run-args has no program to run; add --run");
  if (wantsDepfile() && (links || plain))
    return createStringError("a depfile describes one translation; leave out --link, --run and --plain");
  if (!database.empty() && links)
    return createStringError("a compilation database does not say how to link; give the flags after --");
  for (const std::string &input : inputs) {
    if (!fs::is_regular_file(input)) return createStringError("there is no file '" + input + "'; check the path");
    for (const std::string &written : {output.getValue(), depfilePath.getValue()})
      if (fs::equivalent(input, written))
        return createStringError("'" + written + "' is both input and output; give the output another name");
  }
  return llvm::Error::success();
}

void makeAbsolute(std::string &file) {
  if (!file.empty()) file = std::filesystem::absolute(file).lexically_normal();
}

/// Returns the input's flags, and moves to the directory that their paths start from.
llvm::Expected<Strings> enterCompileCommand() {
  std::string problem, file = database + "/compile_commands.json";
  auto commands = clang::tooling::JSONCompilationDatabase::loadFromFile(
      file, problem, clang::tooling::JSONCommandLineSyntax::AutoDetect);
  if (!commands) return createStringError("cannot read '" + file + "': " + problem);
  for (std::string *name : {&inputs.front(), &output.getValue(), &depfilePath.getValue(), &cudaPath.getValue()})
    makeAbsolute(*name);
  std::vector<clang::tooling::CompileCommand> found = commands->getCompileCommands(inputs.front());
  if (found.empty() || found.front().CommandLine.empty())
    return createStringError("'" + file + "' has no command for '" + inputs.front() + "'; give the flags after --");
  if (std::error_code code = fs::set_current_path(found.front().Directory))
    return llvm::createFileError(found.front().Directory, code);
  return Strings(found.front().CommandLine.begin() + 1, found.front().CommandLine.end());
}

Target chooseTarget() {
  if (lastPhase != Phase::Run) return targetOption;
  bool chosen = targetOption.getNumOccurrences() > 0;
  Target target = chosen ? targetOption : hasGpu() ? Target::Cuda : Target::Cpu;
  llvm::errs() << "mapsc: running on the " << (target == Target::Cuda ? "GPU" : "CPU executor")
               << (!chosen && target == Target::Cpu ? ", since there is no GPU\n" : "\n");
  return target;
}

llvm::Expected<Toolchain> makeToolchain(const char *argv0, Strings givenFlags) {
  if (!database.empty()) {
    llvm::Expected<Strings> recorded = enterCompileCommand();
    if (!recorded) return recorded.takeError();
    givenFlags.insert(givenFlags.begin(), recorded->begin(), recorded->end());
  }
  if (check) givenFlags.emplace_back("--fmad=false");
  llvm::Expected<CompilerFlags> flags = translateNvccFlags(givenFlags);
  if (!flags) return flags.takeError();
  if (lastPhase == Phase::Run && !flags->namesArchitecture) flags->nvcc.emplace_back("-arch=native");
  llvm::Expected<Installation> installation = Installation::find(argv0, cudaPath);
  if (!installation) return installation.takeError();
  return Toolchain{*installation, chooseTarget(), *flags};
}

/// `ruleTarget` is the depfile's name for the output.
llvm::Error translate(const Toolchain &toolchain, StringRef input, StringRef translation, StringRef ruleTarget) {
  Depfile depfile;
  if (wantsDepfile()) depfile = {depfilePath.empty() ? output + ".d" : depfilePath, ruleTarget.str()};
  return toolchain.translate(input,
                             {.kernel = {.explain = explain, .printIr = printIr, .check = check},
                              .output = translation.str(),
                              .suggest = suggest,
                              .fix = fix},
                             depfile);
}

/// Does every phase after translation too, with the files between them in `scratch`. Returns the exit status.
llvm::Expected<int> build(const Toolchain &toolchain, StringRef scratch, StringRef ruleTarget) {
  Strings objects;
  for (const std::string &input : inputs) {
    if (isBinary(input) && lastPhase >= Phase::Link) {
      objects.push_back(input);
      continue;
    }
    std::string stem = (scratch + "/" + llvm::Twine(objects.size()) + "-" + path::stem(input)).str();
    std::string source = plain ? input : stem + ".cu";
    objects.push_back(lastPhase == Phase::Compile ? output : stem + ".o");
    if (!plain)
      if (llvm::Error error = translate(toolchain, input, source, ruleTarget)) return error;
    if (llvm::Error error = toolchain.compile(source, objects.back())) return error;
  }
  if (lastPhase == Phase::Compile) return 0;

  std::string program = output.empty() ? (scratch + "/program").str() : output;
  makeAbsolute(program);
  if (llvm::Error error = toolchain.link(objects, program)) return error;
  if (lastPhase == Phase::Link) return 0;

  Strings command = {program};
  llvm::append_range(command, runArguments);
  return execute(command);
}

llvm::Expected<int> drive(const char *argv0, Strings givenFlags) {
  if (llvm::Error error = checkOptions()) return error;
  std::string ruleTarget = output;
  llvm::Expected<Toolchain> toolchain = makeToolchain(argv0, std::move(givenFlags));
  if (!toolchain) return toolchain.takeError();

  if (lastPhase == Phase::Translate) {
    llvm::Error errors = llvm::Error::success();
    for (const std::string &input : inputs)
      errors = llvm::joinErrors(std::move(errors), translate(*toolchain, input, output, ruleTarget));
    if (errors) return errors;
    return 0;
  }
  llvm::SmallString<128> scratch;
  if (std::error_code code = fs::createUniqueDirectory("mapsc", scratch))
    return createStringError("cannot make a temporary folder: " + code.message() + "; check TMPDIR");
  llvm::scope_exit cleanUp([&] { std::ignore = fs::remove_directories(scratch); });
  return build(*toolchain, scratch, ruleTarget);
}

} // namespace
} // namespace mapsc

int main(int argc, char **argv) {
  llvm::InitLLVM llvm(argc, argv);
  llvm::setBugReportMsg("mapsc crashed; please report it, with the input file and the backtrace below.\n");
  char **end = argv + argc, **separator = std::find(argv, end, llvm::StringRef("--"));
  llvm::cl::HideUnrelatedOptions(mapsc::category);
  llvm::cl::SetVersionPrinter(
      [](llvm::raw_ostream &stream) { stream << "mapsc " MAPSC_VERSION " (Clang " CLANG_VERSION_STRING ")\n"; });
  llvm::cl::ParseCommandLineOptions(static_cast<int>(separator - argv), argv, mapsc::overview);

  llvm::Expected<int> status = mapsc::drive(argv[0], {std::min(separator + 1, end), end});
  if (status) return *status;
  llvm::handleAllErrors(
      status.takeError(), [](const mapsc::ReportedError &) {},
      [](const llvm::ErrorInfoBase &error) {
        llvm::WithColor::error(llvm::errs(), "mapsc") << error.message() << '\n';
      });
  return 1;
}
