#include "rewrite/includes.h"

#include "rewrite/raw_tokens.h"

#include <clang/Lex/HeaderSearch.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/Path.h>

using namespace clang;

namespace mapsc::rewrite {
namespace {

constexpr StringRef byteOrderMark = "\xEF\xBB\xBF";

class Flattener {
public:
  Flattener(Preprocessor &preprocessor, ArrayRef<Inclusion> inclusions, Replacements replacements)
      : preprocessor_(preprocessor), sources_(preprocessor.getSourceManager()), inclusions_(inclusions),
        replacements_(std::move(replacements)) {
    for (const auto &entry : replacements_) copyIn(entry.first);
    // A header name has no escapes.
    for (const Inclusion &inclusion : inclusions_)
      if (inclusion.entered.isValid() && needsPath(inclusion) && !headerName(inclusion.file)) copyIn(inclusion.entered);
  }

  std::string text(FileID file) {
    SourceLocation start = sources_.getLocForStartOfFile(file);
    std::vector<Replacement> replacements = std::move(replacements_[file]);
    for (const std::vector<Token> &line : rawLines({start, sources_.getLocForEndOfFile(file)}, preprocessor_))
      if (line.size() > 1 && line[0].is(tok::hash)) rewriteDirective(file, line, replacements);
    std::multimap<unsigned, const Replacement &> inOrder;
    for (const Replacement &replacement : replacements) inOrder.emplace(replacement.begin, replacement);

    StringRef original = sources_.getBufferData(file);
    std::string result = lineDirective(start) + "\n";
    size_t done = original.starts_with(byteOrderMark) ? byteOrderMark.size() : 0;
    for (const auto &[begin, replacement] : inOrder) {
      result += original.slice(done, begin).str() + replacement.text;
      done = replacement.end;
    }
    // The second line break outlasts a backslash at the end of the file.
    return result + original.substr(done).str() + (original.ends_with("\n") ? "\n" : "\n\n");
  }

private:
  void copyIn(FileID file) {
    if (!copied_.insert(file).second || file == sources_.getMainFileID()) return;
    copyIn(sources_.getFileID(sources_.getExpansionLoc(sources_.getIncludeLoc(file))));
    // `#pragma once` cannot know the copy, so every other #include of the file must be told of it.
    FileEntryRef entry = *sources_.getFileEntryRefForID(file);
    if (!preprocessor_.getHeaderSearchInfo().getFileInfo(entry).isPragmaOnce) return;
    onceGuards_.try_emplace(&entry.getFileEntry(), "MAPS_INCLUDED_" + std::to_string(onceGuards_.size()));
    for (const Inclusion &inclusion : inclusions_)
      if (FileID includer = sources_.getFileID(inclusion.hash);
          inclusion.file == entry && canInline(includer, sources_))
        copyIn(includer);
  }

  bool needsPath(const Inclusion &inclusion) const {
    return inclusion.isQuoted && !inclusion.isSystem && canInline(sources_.getFileID(inclusion.hash), sources_);
  }

  std::optional<std::string> headerName(FileEntryRef file) const {
    SmallString<256> path = file.getName();
    preprocessor_.getFileManager().makeAbsolutePath(path);
    llvm::sys::path::remove_dots(path);
    if (path.find_first_of("\"\n") != StringRef::npos) return std::nullopt;
    return ("\"" + path + "\"").str();
  }

  /// The file that a quoted name finds in the folder of `file`.
  OptionalFileEntryRef neighbour(FileID file, const Token &name) const {
    OptionalFileEntryRef entry = sources_.getFileEntryRefForID(file);
    if (!entry || name.isNot(tok::string_literal)) return std::nullopt;
    SmallString<256> path = entry->getDir().getName();
    llvm::sys::path::append(path, StringRef(name.getLiteralData(), name.getLength()).trim('"'));
    return preprocessor_.getFileManager().getOptionalFileRef(path);
  }

  std::string lineDirective(SourceLocation where) const {
    PresumedLoc presumed = sources_.getPresumedLoc(where);
    return llvm::formatv("#line {0} {1}", presumed.getLine(), stringLiteral(presumed.getFilename()));
  }

  void rewriteDirective(FileID file, ArrayRef<Token> line, std::vector<Replacement> &replacements) {
    auto replace = [&](const Token &first, const Token &last, std::string text) {
      replacements.push_back(
          {sources_.getFileOffset(first.getLocation()), sources_.getFileOffset(last.getEndLoc()), std::move(text)});
    };
    // What is left of the directive's line may be a comment, and keeps its number.
    std::string resume = "\n" + lineDirective(line.back().getLocation()) + "\n";

    if (line.size() > 2 && isWord(line[1], "pragma") && isWord(line[2], "once")) {
      if (auto guard = onceGuards_.find(sources_.getFileEntryForID(file)); guard != onceGuards_.end())
        replace(line[0], line[2], "#define " + guard->second);
    } else if (line.size() > 2 && isWord(line[1], "include")) {
      if (std::optional<std::string> text = rewriteInclude(file, line)) {
        bool keepsLines =
            !StringRef(*text).contains('\n') && sources_.getSpellingLineNumber(line[0].getLocation()) ==
                                                    sources_.getSpellingLineNumber(line.back().getLocation());
        replace(line[0], line.back(), keepsLines ? *text : *text + resume);
        shifted_[file] |= !keepsLines;
      }
    } else {
      for (size_t index = 3; index < line.size(); ++index)
        if (isWord(line[index - 2], "__has_include"))
          if (OptionalFileEntryRef found = neighbour(file, line[index]))
            if (std::optional<std::string> name = headerName(*found)) replace(line[index], line[index], *name);
    }
    // A #line in a branch that nvcc skips has no effect, while the lines copied into that branch still count.
    if (shifted_[file] && (isWord(line[1], "else") || isWord(line[1], "elif") || isWord(line[1], "endif"))) {
      unsigned end = sources_.getFileOffset(line.back().getEndLoc());
      replacements.push_back({end, end, resume});
    }
  }

  std::optional<std::string> rewriteInclude(FileID file, ArrayRef<Token> line) {
    const Inclusion *inclusion =
        llvm::find_if(inclusions_, [&](auto &each) { return each.hash == line[0].getLocation(); });
    bool wasSkipped = inclusion == inclusions_.end();
    OptionalFileEntryRef target = wasSkipped ? neighbour(file, line[2]) : inclusion->file;
    if (!target) return std::nullopt;
    auto guard = onceGuards_.find(&target->getFileEntry());
    bool guarded = guard != onceGuards_.end();

    std::string directive;
    if (!wasSkipped && copied_.contains(inclusion->entered))
      directive = text(inclusion->entered);
    else if (std::optional<std::string> name = headerName(*target);
             name && (wasSkipped || guarded || needsPath(*inclusion)))
      directive = "#include " + *name;
    else if (!name && !wasSkipped && needsPath(*inclusion))
      return ""; // it is in the output already
    else
      return std::nullopt;
    return guarded ? "#ifndef " + guard->second + "\n" + directive + "\n#endif" : directive;
  }

  Preprocessor &preprocessor_;
  const SourceManager &sources_;
  ArrayRef<Inclusion> inclusions_;
  Replacements replacements_;
  std::set<FileID> copied_;
  /// The macro that stands for the `#pragma once` of each copied header.
  std::map<const FileEntry *, std::string> onceGuards_;
  /// Whether lines have been added to a file so far.
  std::map<FileID, bool> shifted_;
};

} // namespace

void Includes::InclusionDirective(SourceLocation hash, const Token &, StringRef, bool isAngled, CharSourceRange,
                                  OptionalFileEntryRef file, StringRef, StringRef, const Module *, bool,
                                  SrcMgr::CharacteristicKind kind) {
  if (file && !preprocessor_.getSourceManager().isInSystemHeader(hash))
    inclusions_.push_back({hash, *file, !isAngled, SrcMgr::isSystem(kind), {}});
}

void Includes::LexedFileChanged(FileID file, LexedFileChangeReason reason, SrcMgr::CharacteristicKind, FileID includer,
                                SourceLocation) {
  if (reason == LexedFileChangeReason::EnterFile && !inclusions_.empty() &&
      preprocessor_.getSourceManager().getFileID(inclusions_.back().hash) == includer)
    inclusions_.back().entered = file;
}

std::string Includes::flatten(Replacements replacements) const {
  return Flattener(preprocessor_, inclusions_, std::move(replacements))
      .text(preprocessor_.getSourceManager().getMainFileID());
}

std::string stringLiteral(StringRef text) {
  std::string literal = "\"";
  llvm::raw_string_ostream stream(literal);
  // Bytes past ASCII stay as they are, since nvcc does not decode escapes in a #line.
  for (char c : text) isASCII(c) ? stream.write_escaped(StringRef(&c, 1)) : stream << c;
  return literal + '"';
}

} // namespace mapsc::rewrite
