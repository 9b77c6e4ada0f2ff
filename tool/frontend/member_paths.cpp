#include "frontend/member_paths.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/RecordLayout.h>

using namespace clang;

namespace mapsc::frontend {
namespace {

bool hasBareMember(const Stmt *node) {
  if (const auto *name = dyn_cast_or_null<DeclRefExpr>(node)) return isa<FieldDecl, IndirectFieldDecl>(name->getDecl());
  return node && llvm::any_of(node->children(), hasBareMember);
}

/// `object.field`, where the field may be inherited; null where the object has no such field.
Expr *inheritedMember(ASTContext &context, Expr *object, FieldDecl &field, SourceLocation where) {
  CXXRecordDecl *record = object->getType()->getAsCXXRecordDecl();
  if (declaresSameEntity(record, field.getParent())) return memberOf(context, object, field, where);
  for (CXXBaseSpecifier &base : record->bases())
    if (Expr *member = inheritedMember(context, baseOf(context, object, base), field, where)) return member;
  return nullptr;
}

Expr *bindName(ASTContext &context, DeclRefExpr &name, ArrayRef<Expr *> objects) {
  NamedDecl *declaration = name.getDecl();
  auto *indirect = dyn_cast<IndirectFieldDecl>(declaration);
  ArrayRef<NamedDecl *> path = indirect ? indirect->chain() : ArrayRef(declaration);
  for (Expr *object : llvm::reverse(objects)) {
    for (NamedDecl *step : path)
      if (object) object = inheritedMember(context, object, cast<FieldDecl>(*step), name.getLocation());
    if (object) return object;
  }
  return nullptr;
}

} // namespace

std::int64_t offsetOf(const ValueDecl *field) {
  return static_cast<std::int64_t>(field->getASTContext().getFieldOffset(field) / 8);
}

std::int64_t offsetOf(QualType base, const CXXRecordDecl *derived) {
  const ASTRecordLayout &layout = derived->getASTContext().getASTRecordLayout(derived);
  return layout.getBaseClassOffset(base->getAsCXXRecordDecl()).getQuantity();
}

Expr *memberOf(ASTContext &context, Expr *object, FieldDecl &field, SourceLocation where) {
  return MemberExpr::Create(context, object, /*IsArrow=*/false, where, {}, {}, &field,
                            DeclAccessPair::make(&field, field.getAccess()), {field.getDeclName(), where}, nullptr,
                            field.getType().getNonReferenceType(), VK_LValue,
                            field.isBitField() ? OK_BitField : OK_Ordinary, NOUR_None);
}

Expr *elementOf(ASTContext &context, Expr *array, std::uint64_t index) {
  QualType pointer = context.getArrayDecayedType(array->getType());
  Expr *first = ImplicitCastExpr::Create(context, pointer, CK_ArrayToPointerDecay, array, nullptr, VK_PRValue, {});
  Expr *position = IntegerLiteral::Create(context, llvm::APInt(32, index), context.IntTy, array->getExprLoc());
  return new (context)
      ArraySubscriptExpr(first, position, pointer->getPointeeType(), VK_LValue, OK_Ordinary, array->getExprLoc());
}

Expr *baseOf(ASTContext &context, Expr *object, CXXBaseSpecifier &base) {
  CXXCastPath path{&base};
  return ImplicitCastExpr::Create(context, base.getType(), CK_UncheckedDerivedToBase, object, &path, VK_LValue, {});
}

Expr *bindMembers(ASTContext &context, Expr *expression, ArrayRef<Expr *> objects) {
  if (!hasBareMember(expression)) return expression;
  if (auto *name = dyn_cast<DeclRefExpr>(expression)) return bindName(context, *name, objects);

  SmallVector<Expr *> parts;
  for (Stmt *child : expression->children()) {
    parts.push_back(isa_and_nonnull<Expr>(child) ? bindMembers(context, cast<Expr>(child), objects) : nullptr);
    if (!parts.back()) return nullptr;
  }
  QualType type = expression->getType();
  ExprValueKind value = expression->getValueKind();
  ExprObjectKind object = expression->getObjectKind();
  SourceLocation where = expression->getExprLoc(), end = expression->getEndLoc();

  if (isa<ParenExpr>(expression)) return new (context) ParenExpr(expression->getBeginLoc(), end, parts[0]);
  if (auto *conversion = dyn_cast<CastExpr>(expression)) {
    CXXCastPath path(conversion->path());
    return ImplicitCastExpr::Create(context, type, conversion->getCastKind(), parts[0], &path, value, {});
  }
  if (auto *unary = dyn_cast<UnaryOperator>(expression))
    return UnaryOperator::Create(context, parts[0], unary->getOpcode(), type, value, object, where,
                                 unary->canOverflow(), {});
  if (auto *binary = dyn_cast<BinaryOperator>(expression); binary && !binary->isAssignmentOp())
    return BinaryOperator::Create(context, parts[0], parts[1], binary->getOpcode(), type, value, object, where, {});
  if (isa<ConditionalOperator>(expression))
    return new (context) ConditionalOperator(parts[0], where, parts[1], where, parts[2], type, value, object);
  if (isa<ArraySubscriptExpr>(expression))
    return new (context) ArraySubscriptExpr(parts[0], parts[1], type, value, object, end);
  if (isa<MaterializeTemporaryExpr>(expression))
    return new (context) MaterializeTemporaryExpr(type, parts[0], expression->isLValue());
  if (auto *member = dyn_cast<MemberExpr>(expression))
    return MemberExpr::Create(context, parts[0], member->isArrow(), where, {}, {}, member->getMemberDecl(),
                              member->getFoundDecl(), member->getMemberNameInfo(), nullptr, type, value, object,
                              NOUR_None);
  if (isa<CXXMemberCallExpr>(expression))
    return CXXMemberCallExpr::Create(context, parts[0], ArrayRef(parts).drop_front(), type, value, end, {});
  if (expression->getStmtClass() == Stmt::CallExprClass)
    return CallExpr::Create(context, parts[0], ArrayRef(parts).drop_front(), type, value, end, {});
  return nullptr;
}

} // namespace mapsc::frontend
