#include "driver/action.h"

#include "frontend/argument_replay.h"
#include "frontend/names.h"
#include "frontend/read_claims.h"
#include "frontend/route_launches.h"
#include "rewrite/includes.h"
#include "suggest/fix.h"
#include "suggest/suggest.h"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <clang/Sema/Sema.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/xxhash.h>

using namespace clang;

namespace mapsc {
namespace {

using namespace frontend;

/// The preprocessor owns its callbacks, and outlives the consumer.
template <class Callbacks> Callbacks &listen(Preprocessor &preprocessor) {
  auto callbacks = std::make_unique<Callbacks>(preprocessor);
  Callbacks &result = *callbacks;
  preprocessor.addPPCallbacks(std::move(callbacks));
  return result;
}

class Translator : public ASTConsumer {
public:
  Translator(CompilerInstance &compiler, TranslateOptions options)
      : compiler_(compiler), preprocessor_(compiler.getPreprocessor()), options_(std::move(options)) {
    preprocessor_.setTokenWatcher([this](const Token &token) {
      attributes_.scan(token);
      if (tokens_.inUserFile()) {
        tokens_.record(token);
        dependence_.scan(token);
      }
      // The watcher is handed the parser's own token, which is not const.
      if (compiler_.hasSema()) replay_.watch(const_cast<Token &>(token), compiler_.getSema());
    });
  }

  void HandleTranslationUnit(ASTContext &context) override {
    preprocessor_.setTokenWatcher(nullptr);
    attributes_.checkPlaces();
    UserCode code = collectUserCode(context);
    llvm::MapVector<const FunctionDecl *, Annotations> kernels;
    KernelSet annotated, queued, generated;
    for (const RecordDecl *record : code.records) checkMembers(*record, attributes_, compiler_.getSema(), reporter_);
    for (const FunctionDecl *kernel : code.kernels) {
      kernels[kernel] = readClaims(*kernel, attributes_, compiler_.getSema(), reporter_);
      if (kernels[kernel].any) annotated.insert(kernel);
    }
    if (reporter_.failed()) return;

    rewrite::Edits edits(tokens_, preprocessor_, [&](SourceRange range) {
      return dependence_.of(range, Dependence::Pass::Device).has_value();
    });
    Launches launches(code, edits, output_);
    HostCode host{
        code, attributes_, dependence_, launches, edits, output_, reporter_, fileTag(), options_.kernel.explain};
    // Loops come first, since they say which unannotated kernels are worth compiling.
    std::vector<QueuedStatement> statements = rewriteLoops(host);
    for (const QueuedStatement &statement : statements)
      for (const CUDAKernelCallExpr *launch : statement.launches) queued.insert(launchedKernel(*launch));
    for (const auto &[kernel, annotations] : kernels)
      if ((annotations.any || queued.contains(kernel)) &&
          generate(*kernel, annotations, queued.contains(kernel), generated.size()))
        generated.insert(kernel);
    if (!options_.kernel.check)
      for (const QueuedStatement &statement : statements) fuse(statement);
    routeLaunches(host, generated, annotated);
    if (options_.suggest || options_.fix) annotate(host, annotated);

    if (!reporter_.failed() && !options_.output.empty())
      write(output_.text(includes_.flatten(edits.replacements()), dependence_.macros(), options_.output));
  }

private:
  /// Returns whether the kernel now has generated code.
  bool generate(const FunctionDecl &kernel, const Annotations &annotations, bool looped, unsigned number) {
    if (kernel.isDependentContext() || !kernel.hasBody()) return false;
    std::string left = quoted(kernel) + " is left as it is: ";
    std::optional<std::string> address = addressOf(kernel);
    if (annotations.obstacle) {
      reporter_.warning(annotations.obstacle->range, left + annotations.reason);
      return false;
    }
    if (!address) {
      left += "it cannot be named at the end of the file; give it and its template arguments public, distinct names";
      if (annotations.any)
        reporter_.warning(kernel.getLocation(), left);
      else if (options_.kernel.explain)
        reporter_.remark(kernel.getLocation(), left);
      return false;
    }

    KernelOptions options = options_.kernel;
    options.annotated = annotations.any;
    options.looped = looped && !options.check;
    options.contract &= !options.check;
    std::string space = "maps_" + kernel.getNameAsString() + "_" + std::to_string(number);
    std::optional<CompiledKernel> code =
        compileKernel(kernel, annotations.claims, space, options,
                      [&](const Decl &used) { return dependence_.of(used, Dependence::Pass::Device); });
    if (!code) return false;
    output_.addKernel(*address, space, code->text);
    if (code->fusible) members_[&kernel] = {space, code->resident};
    return true;
  }

  /// Gives a statement one kernel that runs any sequence of its launches.
  void fuse(const QueuedStatement &statement) {
    // A pass numbers its kernels in the bits of a word, and is slow to compile long before that.
    constexpr std::size_t mostKernels = 16;
    llvm::SetVector<StringRef> spaces;
    bool hasGrid = false;
    for (const CUDAKernelCallExpr *launch : statement.launches) {
      const FunctionDecl *kernel = launchedKernel(*launch);
      auto member = members_.find(kernel);
      const char *obstacle = nullptr;
      if (member == members_.end()) {
        obstacle = kernel && kernel->hasBody() ? "its kernel cannot share a pass" : "its kernel is not in this file";
      } else if (spaces.size() == mostKernels && !spaces.contains(member->second.space)) {
        obstacle = "a pass has at most 16 kernels";
      } else {
        spaces.insert(member->second.space);
        hasGrid |= member->second.resident;
      }
      if (obstacle && options_.kernel.explain)
        reporter_.remark(launch->getSourceRange(), Twine("this launch ends a fused pass: ") + obstacle);
    }
    if (hasGrid)
      output_.addFusion(statement.location, spaces.getArrayRef());
    else if (statement.isBlock)
      reporter_.warning(statement.location, "this block is not fused: a pass can tile none of its kernels");
  }

  void annotate(const HostCode &host, const KernelSet &annotated) {
    std::vector<FixItHint> insertions = suggest::suggestAttributes(host, annotated);
    if (!options_.fix || reporter_.failed()) return;
    if (llvm::Error error = suggest::applyInsertions(insertions, compiler_.getSourceManager()))
      reporter_.error({}, "cannot write " + llvm::toString(std::move(error)) + "; make it writable, or use --suggest");
  }

  /// One source may be compiled into a program twice, with different macros.
  std::string fileTag() const {
    const SourceManager &sources = compiler_.getSourceManager();
    std::string identity = sources.getBufferData(sources.getMainFileID()).str();
    identity += sources.getBufferName(sources.getLocForStartOfFile(sources.getMainFileID()));
    for (const auto &macro : compiler_.getPreprocessorOpts().Macros) identity += macro.first;
    return "maps" + llvm::utohexstr(llvm::xxh3_64bits(identity));
  }

  void write(StringRef text) {
    llvm::Error error = llvm::writeToOutput(options_.output, [&](raw_ostream &stream) {
      stream << text;
      return llvm::Error::success();
    });
    if (error) reporter_.error({}, "cannot write " + llvm::toString(std::move(error)));
  }

  struct Member {
    std::string space;
    bool resident;
  };

  std::map<const FunctionDecl *, Member> members_;
  CompilerInstance &compiler_;
  Preprocessor &preprocessor_;
  TranslateOptions options_;
  Reporter reporter_{compiler_.getDiagnostics()};
  Attributes attributes_{reporter_};
  ArgumentReplay replay_{attributes_};
  Dependence &dependence_ = listen<Dependence>(preprocessor_);
  rewrite::TokenLog &tokens_ = listen<rewrite::TokenLog>(preprocessor_);
  rewrite::Includes &includes_ = listen<rewrite::Includes>(preprocessor_);
  rewrite::Output output_{preprocessor_};
};

class TranslateAction : public ASTFrontendAction {
public:
  explicit TranslateAction(TranslateOptions options) : options_(std::move(options)) {}

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler, StringRef) override {
    return makeTranslator(compiler, options_);
  }

private:
  TranslateOptions options_;
};

} // namespace

std::unique_ptr<ASTConsumer> makeTranslator(CompilerInstance &compiler, TranslateOptions options) {
  return std::make_unique<Translator>(compiler, std::move(options));
}

std::unique_ptr<FrontendAction> makeTranslateAction(TranslateOptions options) {
  return std::make_unique<TranslateAction>(std::move(options));
}

} // namespace mapsc
