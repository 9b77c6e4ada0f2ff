#include "driver/nvcc_flags.h"

#include <clang/Options/Options.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Option/ArgList.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/StringSaver.h>

#include <optional>

namespace mapsc {
namespace {

using llvm::StringRef;
using Strings = std::vector<std::string>;

enum class Meaning {
  Nothing,      ///< matters to nvcc alone
  Phase,        ///< says what to produce, which is for mapsc to say
  Switch,       ///< becomes `spelling`
  Each,         ///< each item of its list follows `spelling`
  EachToLinker, ///< the same, for the link
  HostFlags,
  OptionsFile,
  Architecture,
  Contraction,
  FastMath,
  DefaultStream,
  Relocatable,
};

struct Option {
  StringRef longName, shortName;
  bool takesValue;
  Meaning meaning = Meaning::Nothing;
  StringRef spelling = "";
};

constexpr bool value = true, flag = false;

// Every option of nvcc 13 that takes a value, so that no value is taken for a flag; and the flags that change a parse
// or that mean something else to Clang.
const Option options[] = {
    {"include-path", "I", value, Meaning::Each, "-I"},
    {"system-include", "isystem", value, Meaning::Each, "-isystem"},
    {"pre-include", "include", value, Meaning::Each, "--include="},
    {"define-macro", "D", value, Meaning::Each, "-D"},
    {"undefine-macro", "U", value, Meaning::Each, "-U"},
    {"std", "std", value, Meaning::Each, "-std="},
    {"optimize", "O", value, Meaning::Each, "-O"},
    {"ftemplate-depth", "ftemplate-depth", value, Meaning::Each, "-ftemplate-depth="},
    {"library", "l", value, Meaning::EachToLinker, "-l"},
    {"library-path", "L", value, Meaning::EachToLinker, "-L"},
    {"linker-options", "Xlinker", value, Meaning::EachToLinker, "-Wl,"},
    {"compiler-options", "Xcompiler", value, Meaning::HostFlags},
    {"options-file", "optf", value, Meaning::OptionsFile},
    {"gpu-architecture", "arch", value, Meaning::Architecture},
    {"generate-code", "gencode", value, Meaning::Architecture},
    {"fmad", "fmad", value, Meaning::Contraction},
    {"use_fast_math", "use_fast_math", flag, Meaning::FastMath},
    {"default-stream", "default-stream", value, Meaning::DefaultStream},
    {"relocatable-device-code", "rdc", value, Meaning::Relocatable},
    {"device-c", "dc", flag, Meaning::Relocatable},
    {"extended-lambda", "extended-lambda", flag, Meaning::Switch, "-D__CUDACC_EXTENDED_LAMBDA__"},
    {"expt-extended-lambda", "expt-extended-lambda", flag, Meaning::Switch, "-D__CUDACC_EXTENDED_LAMBDA__"},
    {"expt-relaxed-constexpr", "expt-relaxed-constexpr", flag, Meaning::Switch, "-D__CUDACC_RELAXED_CONSTEXPR__"},
    {"device-debug", "G", flag, Meaning::Switch, "-D__CUDACC_DEBUG__"},
    {"no-exceptions", "noeh", flag, Meaning::Switch, "-fno-exceptions"},
    {"compile", "c", flag, Meaning::Phase},
    {"output-file", "o", value, Meaning::Phase},
    {"x", "x", value, Meaning::Phase},
    {"generate-dependencies-with-compile", "MD", flag, Meaning::Phase},
    {"generate-nonsystem-dependencies-with-compile", "MMD", flag, Meaning::Phase},
    {"dependency-output", "MF", value, Meaning::Phase},
    {"dependency-target-name", "MT", value, Meaning::Phase},
    {"generate-line-info", "lineinfo", flag},
    {"lib", "lib", flag},
    {"link", "link", flag},
    {"lto", "lto", flag},
    {"ltoir", "ltoir", flag},
    {"objdir-as-tempdir", "objtemp", flag},
    {"archive-options", "Xarchive", value},
    {"archiver-binary", "arbin", value},
    {"compiler-bindir", "ccbin", value},
    {"compress-mode", "compress-mode", value},
    {"cudadevrt", "cudadevrt", value},
    {"cudafe-options", "Xcudafe", value},
    {"cudart", "cudart", value},
    {"device-entity-has-hidden-visibility", "device-entity-has-hidden-visibility", value},
    {"diag-error", "diag-error", value},
    {"diag-suppress", "diag-suppress", value},
    {"diag-warn", "diag-warn", value},
    {"dopt", "dopt", value},
    {"entries", "e", value},
    {"fatbin-options", "Xfatbin", value},
    {"ftemplate-backtrace-limit", "ftemplate-backtrace-limit", value},
    {"ftz", "ftz", value},
    {"gpu-code", "code", value},
    {"keep-dir", "keep-dir", value},
    {"libdevice-directory", "ldir", value},
    {"machine", "m", value},
    {"maxrregcount", "maxrregcount", value},
    {"nvlink-options", "Xnvlink", value},
    {"Ofast-compile", "Ofc", value},
    {"optimization-info", "opt-info", value},
    {"output-directory", "odir", value, Meaning::Phase},
    {"prec-div", "prec-div", value},
    {"prec-sqrt", "prec-sqrt", value},
    {"ptxas-options", "Xptxas", value},
    {"split-compile", "split-compile", value},
    {"static-global-template-stub", "static-global-template-stub", value},
    {"threads", "t", value},
    {"Werror", "Werror", value},
};

struct Match {
  const Option *option = nullptr;
  std::optional<StringRef> value;
};

/// nvcc takes --name=value, --name value, the same with -short, and -Xvalue where the short name is one letter.
Match match(StringRef argument) {
  auto [name, attached] = argument.split('=');
  bool isLong = name.consume_front("--");
  if (!isLong && !name.consume_front("-")) return {};
  for (const Option &option : options)
    if (name == (isLong ? option.longName : option.shortName))
      return {&option, argument.contains('=') ? std::optional(attached) : std::nullopt};
  for (const Option &option : options)
    if (!isLong && option.shortName.size() == 1 && name.starts_with(option.shortName) &&
        (option.meaning == Meaning::Each || option.meaning == Meaning::EachToLinker))
      return {&option, argument.drop_front(2)};
  return {};
}

/// Splits at the commas that are neither escaped nor inside double quotes. The quotes stay, as they do in nvcc.
Strings splitList(StringRef list) {
  Strings items(1);
  bool quoted = false;
  for (size_t i = 0; i < list.size(); ++i) {
    if (list[i] == '\\' && i + 1 < list.size()) {
      items.back() += list[++i];
    } else if (list[i] == ',' && !quoted) {
      items.emplace_back();
    } else {
      quoted ^= list[i] == '"';
      items.back() += list[i];
    }
  }
  llvm::erase(items, "");
  return items;
}

/// Quotes belong to a macro's value, but only protect a path or a name.
Strings splitNames(StringRef list) {
  Strings items = splitList(list);
  for (std::string &item : items) llvm::erase(item, '"');
  return items;
}

Strings splitWords(StringRef text) {
  llvm::BumpPtrAllocator allocator;
  llvm::StringSaver saver(allocator);
  llvm::SmallVector<const char *> words;
  llvm::cl::TokenizeGNUCommandLine(text, saver, words);
  return {words.begin(), words.end()};
}

llvm::Error readBoolean(const Option &option, StringRef text, bool &result) {
  if (text != "true" && text != "false")
    return llvm::createStringError("'" + text + "' is no value for --" + option.longName + "; use true or false");
  result = text == "true";
  return llvm::Error::success();
}

class Translator {
public:
  llvm::Error read(llvm::ArrayRef<std::string> arguments, int depth = 0) {
    while (!arguments.empty()) {
      auto [option, given] = match(arguments.front());
      bool separate = option && option->takesValue && !given;
      if (separate && arguments.size() < 2)
        return llvm::createStringError("'" + arguments.front() + "' has no value; give one after it");
      llvm::ArrayRef<std::string> words = arguments.take_front(separate ? 2 : 1);
      arguments = arguments.drop_front(words.size());

      if (!option) {
        hostFlags.push_back(words.front());
        if (!StringRef(words.front()).ends_with(".cu")) flags.nvcc.push_back(words.front());
        continue;
      }
      if (option->meaning != Meaning::Phase && option->meaning != Meaning::OptionsFile)
        llvm::append_range(flags.nvcc, words);
      if (llvm::Error error = apply(*option, given.value_or(words.back()), depth)) return error;
    }
    return llvm::Error::success();
  }

  CompilerFlags finish() && {
    addHostFlags();
    if (relocatable) llvm::append_values(flags.clang, "-fgpu-rdc", "-D__CUDACC_RDC__");
    return std::move(flags);
  }

private:
  llvm::Error apply(const Option &option, StringRef text, int depth) {
    switch (option.meaning) {
    case Meaning::Nothing:
    case Meaning::Phase: break;
    case Meaning::Switch: flags.clang.push_back(option.spelling.str()); break;
    case Meaning::Each:
    case Meaning::EachToLinker:
      for (const std::string &item : option.spelling == "-D" ? splitList(text) : splitNames(text))
        (option.meaning == Meaning::Each ? flags.clang : flags.link).push_back((option.spelling + item).str());
      break;
    case Meaning::HostFlags:
      for (const std::string &item : splitList(text)) llvm::append_range(hostFlags, splitWords(item));
      break;
    case Meaning::OptionsFile:
      for (const std::string &path : splitNames(text))
        if (llvm::Error error = readFile(path, depth + 1)) return error;
      break;
    case Meaning::Architecture: flags.namesArchitecture = true; break;
    case Meaning::FastMath: flags.clang.emplace_back("-fgpu-approx-transcendentals"); break;
    case Meaning::DefaultStream:
      if (text == "per-thread") flags.clang.emplace_back("-DCUDA_API_PER_THREAD_DEFAULT_STREAM=1");
      break;
    case Meaning::Contraction: return readBoolean(option, text, flags.contract);
    case Meaning::Relocatable: return readBoolean(option, option.takesValue ? text : "true", relocatable);
    }
    return llvm::Error::success();
  }

  llvm::Error readFile(StringRef path, int depth) {
    constexpr int deepest = 16;
    if (depth > deepest) return llvm::createStringError("options file '" + path + "' includes itself; break the cycle");
    auto file = llvm::MemoryBuffer::getFile(path);
    if (!file) return llvm::createFileError(path, file.getError());
    StringRef text = (*file)->getBuffer();
    text.consume_front("\xEF\xBB\xBF");
    return read(splitWords(text), depth);
  }

  /// Keeps the host compiler's flags that Clang knows too. They go first, as they do on nvcc's host command line.
  void addHostFlags() {
    namespace clang_options = clang::options;
    auto pointers = llvm::map_to_vector(hostFlags, [](const std::string &word) { return word.c_str(); });
    unsigned missingIndex = 0, missingCount = 0;
    llvm::opt::InputArgList parsed = clang::getDriverOptTable().ParseArgs(
        pointers, missingIndex, missingCount, llvm::opt::Visibility(clang_options::ClangOption));
    llvm::opt::ArgStringList compile, link;
    for (const llvm::opt::Arg *argument : parsed) {
      const llvm::opt::Option &option = argument->getOption();
      auto isAny = [&](auto... ids) { return (option.matches(ids) || ...); };
      if (option.hasFlag(clang_options::Unsupported) || isAny(clang_options::OPT_M_Group)) continue;
      bool both = isAny(clang_options::OPT_f_Group, clang_options::OPT_f_clang_Group, clang_options::OPT_m_Group,
                        clang_options::OPT_pthread);
      if (both || isAny(clang_options::OPT_Preprocessor_Group, clang_options::OPT_O_Group, clang_options::OPT_std_EQ,
                        clang_options::OPT__sysroot_EQ))
        argument->render(parsed, compile);
      if (both || isAny(clang_options::OPT_Link_Group)) argument->render(parsed, link);
    }
    flags.clang.insert(flags.clang.begin(), compile.begin(), compile.end());
    flags.link.insert(flags.link.begin(), link.begin(), link.end());
  }

  CompilerFlags flags;
  Strings hostFlags;
  bool relocatable = false;
};

} // namespace

llvm::Expected<CompilerFlags> translateNvccFlags(llvm::ArrayRef<std::string> flags) {
  Translator translator;
  if (llvm::Error error = translator.read(flags)) return error;
  return std::move(translator).finish();
}

} // namespace mapsc
