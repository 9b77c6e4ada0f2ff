#include "rewrite/output.h"

#include "rewrite/includes.h"

#include <clang/Lex/Preprocessor.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>

using namespace clang;

namespace mapsc::rewrite {
namespace {

/// Whether a macro is meant for the libraries that generated code includes.
bool configuresLibrary(StringRef name) {
  static constexpr StringRef prefixes[] = {"_", "NDEBUG", "CUDA", "CCCL_", "CUB_", "THRUST_", "LIBCUDACXX_", "MAPS_"};
  return llvm::any_of(prefixes, [&](StringRef prefix) { return name.starts_with(prefix); });
}

/// The macros that only the user has defined, in a file or on the command line, or on the command line alone.
std::set<StringRef> userMacros(const Preprocessor &preprocessor, bool commandLineOnly) {
  const SourceManager &sources = preprocessor.getSourceManager();
  std::set<StringRef> names;
  for (const auto &entry : preprocessor.macros()) {
    bool wanted = false, fromSystem = false;
    for (const MacroDirective *directive = preprocessor.getLocalMacroDirectiveHistory(entry.first); directive;
         directive = directive->getPrevious()) {
      SourceLocation where = directive->getLocation();
      fromSystem |= where.isInvalid() || sources.isInSystemHeader(where);
      wanted |= !commandLineOnly || (where.isValid() && sources.isWrittenInCommandLineFile(where));
    }
    if (wanted && !fromSystem && !configuresLibrary(entry.first->getName())) names.insert(entry.first->getName());
  }
  return names;
}

} // namespace

std::string Output::site(SourceLocation where) {
  return sites_.try_emplace(where, "mapsSite" + std::to_string(sites_.size())).first->second;
}

void Output::addFusion(SourceLocation where, ArrayRef<StringRef> spaces) {
  auto each = [&](StringRef name) {
    return llvm::join(llvm::map_range(spaces, [&](StringRef space) { return (space + "::" + name).str(); }), ", ");
  };
  fusions_[site(where)].insert("maps::fuse::fusionOf<" + each("Fusible") + ">(" + each("kernel") + ")");
}

std::string Output::prologue() const {
  std::string text = "// Translated by mapsc. Edit the source, not this file.\n";
  std::set<StringRef> macros = userMacros(preprocessor_, /*commandLineOnly=*/true);
  for (StringRef name : macros) text += llvm::formatv("#pragma push_macro(\"{0}\")\n#undef {0}\n", name);
  text += "#include <maps/runtime.h>\n#include <maps/translation.h>\n";
  if (!sites_.empty()) text += "static const maps::Kernel *mapsFind(const void *hostStub);\n";
  for (const auto &[where, name] : sites_) {
    PresumedLoc place = preprocessor_.getSourceManager().getPresumedLoc(where);
    bool fused = fusions_.contains(name);
    if (fused) text += "static const maps::fuse::Fusion *" + name + "Fusions(int number);\n";
    text += llvm::formatv("[[maybe_unused]] static maps::Site {0}({1}, {2}, mapsFind{3});\n", name,
                          stringLiteral(place.getFilename()), place.getLine(), fused ? ", " + name + "Fusions" : "");
  }
  for (StringRef name : macros) text += llvm::formatv("#pragma pop_macro(\"{0}\")\n", name);
  return text + R"(#ifndef __CUDA__
#pragma nv_diag_suppress 2803, 2648 // the maps:: attributes, and an abi_tag on a member template
#pragma GCC diagnostic ignored "-Wattributes"
#else
#pragma clang diagnostic ignored "-Wunknown-attributes"
#endif
)";
}

std::string Output::epilogue(ArrayRef<StringRef> unseenMacros) const {
  if (sites_.empty() && kernels_.empty()) return "";
  std::string text;
  std::set<StringRef> macros = userMacros(preprocessor_, /*commandLineOnly=*/false);
  for (StringRef name : unseenMacros)
    if (!configuresLibrary(name) && !preprocessor_.getIdentifierInfo(name)->hadMacroDefinition()) macros.insert(name);
  for (StringRef name : macros) text += llvm::formatv("#undef {0}\n", name);

  if (!kernels_.empty()) {
    text += "#include <maps/contraction.h>\n#include <maps/launcher.h>\n";
    for (const Kernel &kernel : kernels_) text += "\n" + kernel.text + "\n";
    for (const auto &[name, calls] : fusions_) {
      text += "\nstatic const maps::fuse::Fusion *" + name + "Fusions(int mapsNumber) {\n";
      for (auto [number, call] : llvm::enumerate(calls))
        text += llvm::formatv("  if (mapsNumber == {0}) return {1};\n", number, call);
      text += "  return nullptr;\n}\n";
    }
    const SourceManager &sources = preprocessor_.getSourceManager();
    StringRef source = sources.getBufferName(sources.getLocForStartOfFile(sources.getMainFileID()));
    text += "\nstatic const maps::Kernel *mapsFindHere(const void *mapsStub) {\n";
    for (const Kernel &kernel : kernels_)
      text += llvm::formatv("  if (mapsStub == reinterpret_cast<const void *>({0}))\n"
                            "    return maps::ifRoundingAgrees<{1}::Stage::contracts>({1}::kernel, {2});\n",
                            kernel.address, kernel.space, stringLiteral(source));
    text += "  return nullptr;\n}\nstatic const maps::Lookup mapsLookup(mapsFindHere);\n";
  }
  if (!sites_.empty()) {
    text += "\nstatic const maps::Kernel *mapsFind(const void *mapsStub) {\n";
    // This file's own lookup may not be registered yet, if a static initialiser launches.
    if (!kernels_.empty())
      text += "  if (const maps::Kernel *mapsKernel = mapsFindHere(mapsStub)) return mapsKernel;\n";
    text += "  return maps::Lookup::inAnyFile(mapsStub);\n}\n";
  }
  return text;
}

std::string Output::text(StringRef userCode, ArrayRef<StringRef> unseenMacros, StringRef path) const {
  std::string text = prologue() + userCode.str();
  text += llvm::formatv("#line {0} {1}\n", llvm::count(text, '\n') + 2, stringLiteral(path));
  return text + epilogue(unseenMacros);
}

} // namespace mapsc::rewrite
