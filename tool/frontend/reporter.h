// Diagnostics about host code and attributes.
#pragma once

#include <clang/Basic/Diagnostic.h>
#include <llvm/ADT/Twine.h>

#include <set>
#include <string>

namespace mapsc::frontend {

/// Says each thing once, however many instantiations of a template give cause.
class Reporter {
public:
  explicit Reporter(clang::DiagnosticsEngine &engine) : engine_(engine) {}

  void error(clang::SourceRange where, const llvm::Twine &message, const clang::FixItHint &fix = {}) {
    report(Level::Error, where, message, fix);
  }
  void warning(clang::SourceRange where, const llvm::Twine &message) { report(Level::Warning, where, message); }
  void remark(clang::SourceRange where, const llvm::Twine &message, const clang::FixItHint &fix = {}) {
    report(Level::Remark, where, message, fix);
  }
  /// Belongs to the message before it, and is dropped with it.
  void note(clang::SourceRange where, const llvm::Twine &message) { report(Level::Note, where, message); }

  /// Whether there has been an error, from Clang or from mapsc.
  bool failed() const { return engine_.hasErrorOccurred(); }

private:
  using Level = clang::DiagnosticsEngine::Level;

  void report(Level level, clang::SourceRange where, const llvm::Twine &message, const clang::FixItHint &fix = {}) {
    std::string text = message.str();
    if (level != Level::Note) repeated_ = !said_.emplace(where.getBegin(), text).second;
    if (!repeated_) engine_.Report(where.getBegin(), engine_.getCustomDiagID(level, "%0")) << text << where << fix;
  }

  clang::DiagnosticsEngine &engine_;
  std::set<std::pair<clang::SourceLocation, std::string>> said_;
  bool repeated_ = false;
};

} // namespace mapsc::frontend
