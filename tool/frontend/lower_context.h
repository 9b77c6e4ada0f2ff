// The state of one kernel's lowering, shared by the lower_*.cpp files.
#pragma once

#include "frontend/lower.h"
#include "frontend/member_paths.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtCXX.h>

namespace mapsc::frontend {

inline constexpr unsigned maxHelperDepth = 128;
inline constexpr unsigned maxNesting = 2000;
inline constexpr unsigned maxLoweredNodes = 400000;
inline constexpr unsigned maxCopiedScalars = 4096;

/// The IR type of a scalar. The half-precision classes count as scalars, and references as pointers.
std::optional<ir::Type> scalarType(clang::QualType type, const clang::ASTContext &context);

/// One scalar within an object.
struct Leaf {
  std::int64_t offset;
  ir::Type type;
  ir::Variable::Field field;
};

/// The scalars of a type in order; a union counts as integers. Nothing where it holds a bit-field, or more than
/// maxCopiedScalars.
std::optional<std::vector<Leaf>> leavesOf(clang::QualType type, const clang::ASTContext &context);

class Lowering {
public:
  Lowering(clang::ASTContext &context, ir::Kernel &kernel, UsedDeclarations &used)
      : context_(context), kernel_(kernel), used_(used) {}

  std::optional<ir::Refusal> run(const clang::FunctionDecl &function, const KernelClaims &claims);

private:
  /// One inlined call, or the kernel itself.
  struct Frame {
    const clang::FunctionDecl *function = nullptr;
    llvm::DenseMap<const clang::ValueDecl *, ir::ExprRef> addresses;
    llvm::DenseMap<const clang::ValueDecl *, clang::FieldDecl *> captures;
    ir::ExprRef self, result;
    std::shared_ptr<const ir::Location> call;
    int returnLabel = 0, breakLabel = 0, continueLabel = 0;
  };
  /// Counts the depth of the walk, and refuses a kernel that passes a limit.
  struct Descent {
    Descent(Lowering &lowering, const clang::Stmt *node);
    ~Descent() { --lowering.nesting_; }
    Lowering &lowering;
  };

  // lower.cpp: objects and the kernel
  Frame &frame() { return frames_.back(); }
  ir::Location locate(const clang::Stmt *node);
  ir::ExprRef refuse(const clang::Stmt *node, const llvm::Twine &reason);
  void keepBlocks(const clang::Stmt *node, const char *reason);
  void emit(ir::Stmt stmt) { block_->push_back(std::move(stmt)); }
  ir::Block collect(llvm::function_ref<void()> lower);
  ir::Type typeOf(const clang::Expr *expr);
  std::int64_t sizeOf(clang::QualType type) const;
  ir::Variable describe(llvm::StringRef name, clang::QualType type) const;
  ir::ExprRef allocate(llvm::StringRef name, clang::QualType type);
  ir::ExprRef keep(ir::ExprRef value, llvm::StringRef name);
  ir::ExprRef keepAddress(const ir::ExprRef &address, llvm::StringRef name, clang::QualType pointee);
  ir::ExprRef aligned(ir::ExprRef address, clang::QualType type) const;
  void copy(const ir::ExprRef &to, const ir::ExprRef &from, clang::QualType type, const clang::Expr *target,
            const clang::Expr *source);
  void clear(const ir::ExprRef &address, clang::QualType type, const clang::Expr *node);
  void writeConstant(const ir::ExprRef &address, clang::QualType type, const clang::APValue &value,
                     const clang::Expr *use);
  ir::ExprRef global(const clang::VarDecl *variable, const clang::Expr *use);
  ir::ExprRef shared(const clang::VarDecl *variable, const clang::Expr *use);
  void bindParameters(const clang::FunctionDecl &function);
  ir::Claim lowerClaim(const Claim &claim);

  // lower_stmt.cpp
  void statement(const clang::Stmt *stmt);
  void declare(const clang::VarDecl *variable, const clang::Stmt *node);
  ir::ExprRef bind(const clang::ValueDecl *variable, const clang::Expr *initialiser);
  void loop(const clang::Stmt *node, const clang::Expr *condition, llvm::function_ref<void()> body,
            const clang::Expr *step, bool testsFirst);
  void switchStatement(const clang::SwitchStmt *stmt);

  // lower_expr.cpp
  ir::ExprRef scalar(const clang::Expr *expr);
  ir::ExprRef address(const clang::Expr *expr);
  ir::ExprRef accessed(const clang::Expr *place, bool stores);
  ir::ExprRef valueAt(const clang::Expr *place);
  void initialise(const ir::ExprRef &address, clang::QualType type, const clang::Expr *expr);
  void initialiseList(const ir::ExprRef &address, clang::QualType type, llvm::ArrayRef<clang::Expr *> values,
                      const clang::Expr *filler);
  void discard(const clang::Expr *expr);
  const clang::Expr *unwrap(const clang::Expr *expr);
  ir::ExprRef variableAddress(const clang::DeclRefExpr *reference);
  ir::ExprRef memberAddress(const ir::ExprRef &object, const clang::FieldDecl *field, const clang::Expr *node);
  ir::ExprRef convert(const clang::CastExpr *cast);
  ir::ExprRef toBase(ir::ExprRef object, const clang::CastExpr *cast);
  ir::ExprRef unary(const clang::UnaryOperator *expr);
  ir::ExprRef binary(const clang::BinaryOperator *expr);
  ir::ExprRef combine(clang::BinaryOperatorKind kind, ir::ExprRef left, ir::ExprRef right, clang::QualType leftType,
                      clang::QualType rightType, const clang::Expr *node);
  ir::ExprRef assignment(const clang::BinaryOperator *expr, ir::ExprRef *assigned);
  ir::ExprRef step(const clang::UnaryOperator *expr, ir::ExprRef *old);
  ir::ExprRef choose(ir::ExprRef condition, llvm::function_ref<ir::ExprRef()> yes,
                     llvm::function_ref<ir::ExprRef()> no);
  ir::ExprRef after(ir::ExprRef &earlier, llvm::function_ref<ir::ExprRef()> lower);

  // lower_call.cpp
  /// A call's scalar, or the address that it refers to. An aggregate goes to `result`.
  ir::ExprRef call(const clang::CallExpr *expr, const ir::ExprRef &result = nullptr);
  void construct(const ir::ExprRef &address, const clang::CXXConstructExpr *expr);
  ir::ExprRef halfOperation(const clang::FunctionDecl *callee, const clang::CallExpr *expr);
  ir::ExprRef atomicCall(llvm::StringRef name, const clang::CallExpr *expr);
  ir::ExprRef libraryCall(const clang::FunctionDecl *callee, const clang::CallExpr *expr);
  ir::ExprRef inlineCall(const clang::FunctionDecl *callee, const clang::Expr *node, ir::ExprRef self,
                         llvm::ArrayRef<const clang::Expr *> arguments, ir::ExprRef result);
  ir::ExprRef operandValue(const clang::Expr *expr) { return expr->isGLValue() ? valueAt(expr) : scalar(expr); }
  bool isLibrary(const clang::Decl *declaration) const;

  clang::ASTContext &context_;
  ir::Kernel &kernel_;
  UsedDeclarations &used_;
  std::deque<Frame> frames_;
  ir::Block *block_ = nullptr;
  /// Sets up the constant tables that the body reads.
  ir::Block prologue_;
  llvm::DenseMap<const clang::VarDecl *, ir::ExprRef> constants_, globals_;
  llvm::DenseMap<const clang::OpaqueValueExpr *, ir::ExprRef> opaqueValues_;
  std::optional<ir::Refusal> refusal_;
  std::int64_t arrayIndex_ = 0;
  int loopDepth_ = 0;
  unsigned nesting_ = 0, nodes_ = 0;
};

} // namespace mapsc::frontend
