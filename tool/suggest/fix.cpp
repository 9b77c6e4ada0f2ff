#include "suggest/fix.h"

#include <clang/Basic/SourceManager.h>
#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/FileSystem.h>

#include <map>

namespace mapsc::suggest {
namespace {

namespace fs = llvm::sys::fs;

struct Change {
  llvm::StringRef text;
  /// By offset. A header that is included twice has each insertion once.
  std::map<unsigned, std::string> insertions;
};

std::error_code write(const Change &change, const std::string &path, const fs::TempFile &file) {
  llvm::ErrorOr<fs::perms> permissions = fs::getPermissions(path);
  if (!permissions) return permissions.getError();
  if (std::error_code code = fs::access(path, fs::AccessMode::Write)) return code;
  std::string text = change.text.str();
  for (const auto &[offset, inserted] : llvm::reverse(change.insertions)) text.insert(offset, inserted);
  llvm::raw_fd_ostream out(file.FD, /*shouldClose=*/false);
  (out << text).flush();
  std::error_code code = out.error();
  out.clear_error();
  return code ? code : fs::setPermissions(file.FD, *permissions);
}

} // namespace

llvm::Error applyInsertions(llvm::ArrayRef<clang::FixItHint> insertions, const clang::SourceManager &sources) {
  std::map<std::string, Change> changes;
  for (const clang::FixItHint &insertion : insertions) {
    clang::SourceLocation place = insertion.RemoveRange.getBegin();
    llvm::SmallString<128> path;
    if (std::error_code code = fs::real_path(sources.getFilename(place), path))
      return llvm::createFileError(sources.getFilename(place), code);
    Change &change = changes[path.str().str()];
    change.text = sources.getBufferData(sources.getFileID(place));
    change.insertions.try_emplace(sources.getFileOffset(place), insertion.CodeToInsert);
  }

  std::vector<fs::TempFile> files;
  llvm::scope_exit cleanUp([&] {
    for (fs::TempFile &file : files) llvm::consumeError(file.discard());
  });
  for (const auto &[path, change] : changes) {
    llvm::Expected<fs::TempFile> file = fs::TempFile::create(path + ".%%%%%%.tmp");
    if (!file) return llvm::createFileError(path, file.takeError());
    if (std::error_code code = write(change, path, files.emplace_back(std::move(*file))))
      return llvm::createFileError(path, code);
  }
  for (auto [file, path] : llvm::zip(files, llvm::make_first_range(changes)))
    if (llvm::Error error = file.keep(path)) return llvm::createFileError(path, std::move(error));
  return llvm::Error::success();
}

} // namespace mapsc::suggest
