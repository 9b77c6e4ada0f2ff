// Expressions. What they do becomes statements; what is returned is free of effects, and reads its operands where it
// is used.
#include "frontend/lower_context.h"
#include "ir/print.h"

#include <llvm/Support/SaveAndRestore.h>

namespace mapsc::frontend {

using namespace clang;
using ir::ExprRef;
using ir::Op;

namespace {

std::optional<Op> operationOf(BinaryOperatorKind kind) {
  static const std::map<BinaryOperatorKind, Op> operations = {
      {BO_Mul, Op::Mul},     {BO_Div, Op::Div},      {BO_Rem, Op::Rem},         {BO_Add, Op::Add},
      {BO_Sub, Op::Sub},     {BO_Shl, Op::Shl},      {BO_Shr, Op::Shr},         {BO_LT, Op::Less},
      {BO_GT, Op::Greater},  {BO_LE, Op::LessEqual}, {BO_GE, Op::GreaterEqual}, {BO_EQ, Op::Equal},
      {BO_NE, Op::NotEqual}, {BO_And, Op::BitAnd},   {BO_Xor, Op::BitXor},      {BO_Or, Op::BitOr}};
  auto found = operations.find(kind);
  return found == operations.end() ? std::nullopt : std::optional(found->second);
}

std::string unhandled(const Expr *expr) {
  return std::string("mapsc does not handle this expression (") + expr->getStmtClassName() + ")";
}

} // namespace

/// Steps through nodes that only wrap another, and does what a comma does first.
const Expr *Lowering::unwrap(const Expr *expr) {
  while (true) {
    expr = expr->IgnoreParens();
    if (const auto *full = dyn_cast<FullExpr>(expr); full && !isa<ConstantExpr>(full)) {
      expr = full->getSubExpr();
    } else if (const auto *constant = dyn_cast<ConstantExpr>(expr); constant && !expr->getType()->isIntegerType()) {
      expr = constant->getSubExpr();
    } else if (const auto *argument = dyn_cast<CXXDefaultArgExpr>(expr)) {
      expr = argument->getExpr();
    } else if (const auto *member = dyn_cast<CXXDefaultInitExpr>(expr)) {
      expr = member->getExpr();
    } else if (const auto *substituted = dyn_cast<SubstNonTypeTemplateParmExpr>(expr)) {
      expr = substituted->getReplacement();
    } else if (const auto *rewritten = dyn_cast<CXXRewrittenBinaryOperator>(expr)) {
      expr = rewritten->getSemanticForm();
    } else if (const auto *property = dyn_cast<PseudoObjectExpr>(expr); property && property->getResultExpr()) {
      expr = property->getResultExpr();
    } else if (const auto *list = dyn_cast<InitListExpr>(expr); list && list->isTransparent()) {
      expr = list->getInit(0);
    } else if (const auto *comma = dyn_cast<BinaryOperator>(expr); comma && comma->isCommaOp()) {
      discard(comma->getLHS());
      expr = comma->getRHS();
    } else if (const auto *conversion = dyn_cast<CastExpr>(expr);
               conversion && llvm::is_contained({CK_NoOp, CK_ConstructorConversion, CK_UserDefinedConversion},
                                                conversion->getCastKind())) {
      expr = conversion->getSubExpr();
    } else {
      return expr;
    }
  }
}

ExprRef Lowering::after(ExprRef &earlier, llvm::function_ref<ExprRef()> lower) {
  int firstNew = kernel_.pool.size();
  ExprRef later;
  ir::Block effects = collect([&] { later = lower(); });
  // Stores to objects that were made meanwhile, such as an inlined call's own, cannot change the earlier value.
  bool disturbs = false;
  ir::forEachStmt(effects, [&](const ir::Stmt &stmt) {
    if (stmt.kind != ir::Stmt::Kind::Store) return;
    const ir::Expr *root = ir::rootOf(stmt.address).pointer;
    disturbs |= root->op != Op::Address || root->variable->number < firstNew;
  });
  if (disturbs) earlier = keep(earlier, "left");
  std::ranges::move(effects, std::back_inserter(*block_));
  return later;
}

ExprRef Lowering::choose(ExprRef condition, llvm::function_ref<ExprRef()> yes, llvm::function_ref<ExprRef()> no) {
  ExprRef first, second;
  ir::Block then = collect([&] { first = yes(); }), otherwise = collect([&] { second = no(); });
  if (then.empty() && otherwise.empty()) return ir::make(Op::Select, first->type, {condition, first, second});
  ir::Variable &chosen = kernel_.pool.addRegister("chosen", first->type, loopDepth_);
  then.push_back(ir::assign(&chosen, first));
  otherwise.push_back(ir::assign(&chosen, second));
  emit(ir::branch(std::move(condition), std::move(then), std::move(otherwise)));
  return ir::read(&chosen);
}

ExprRef Lowering::memberAddress(const ExprRef &object, const FieldDecl *field, const Expr *node) {
  if (field->isBitField()) return refuse(node, "it uses a bit-field");
  ExprRef member = ir::offset(aligned(object, context_.getCanonicalTagType(field->getParent())), offsetOf(field));
  return field->getType()->isReferenceType() ? ir::load(ir::Type::Pointer, member, locate(node)) : member;
}

ExprRef Lowering::variableAddress(const DeclRefExpr *reference) {
  const ValueDecl *declaration = reference->getDecl();
  if (ExprRef bound = frame().addresses.lookup(declaration)) return bound;
  if (const FieldDecl *capture = frame().captures.lookup(declaration))
    return memberAddress(frame().self, capture, reference);
  if (const auto *binding = dyn_cast<BindingDecl>(declaration)) return address(binding->getBinding());
  if (const auto *variable = dyn_cast<VarDecl>(declaration)) return global(variable, reference);
  return refuse(reference, "it takes the address of '" + declaration->getNameAsString() + "'");
}

ExprRef Lowering::toBase(ExprRef object, const CastExpr *cast) {
  bool down = cast->getCastKind() == CK_BaseToDerived;
  QualType type = down ? cast->getType() : cast->getSubExpr()->getType();
  const CXXRecordDecl *record = type->isPointerType() ? type->getPointeeCXXRecordDecl() : type->getAsCXXRecordDecl();
  for (const CXXBaseSpecifier *specifier : cast->path()) {
    if (specifier->isVirtual()) return refuse(cast, "it uses a virtual base class");
    std::int64_t distance = offsetOf(specifier->getType(), record);
    object = ir::offset(object, down ? -distance : distance);
    record = specifier->getType()->getAsCXXRecordDecl();
  }
  return object;
}

ExprRef Lowering::address(const Expr *wrapped) {
  Descent descent(*this, wrapped);
  if (refusal_) return ir::zero(ir::Type::Pointer);
  const Expr *expr = unwrap(wrapped);
  if (const auto *temporary = dyn_cast<MaterializeTemporaryExpr>(expr)) expr = temporary->getSubExpr();
  if (expr->isPRValue() || isa<CompoundLiteralExpr>(expr)) {
    if (const auto *literal = dyn_cast<CompoundLiteralExpr>(expr)) expr = literal->getInitializer();
    ExprRef object = allocate("value", expr->getType());
    initialise(object, expr->getType(), expr);
    return object;
  }
  if (const auto *reference = dyn_cast<DeclRefExpr>(expr)) return variableAddress(reference);
  if (const auto *member = dyn_cast<MemberExpr>(expr)) {
    if (const auto *shared = dyn_cast<VarDecl>(member->getMemberDecl())) return global(shared, expr);
    if (const auto *field = dyn_cast<FieldDecl>(member->getMemberDecl()))
      return memberAddress(member->isArrow() ? scalar(member->getBase()) : address(member->getBase()), field, expr);
  }
  if (const auto *subscript = dyn_cast<ArraySubscriptExpr>(expr);
      subscript && subscript->getBase()->getType()->isPointerType()) {
    ExprRef base = scalar(subscript->getBase());
    ExprRef index = after(base, [&] { return scalar(subscript->getIdx()); });
    return ir::offset(base, index, sizeOf(expr->getType()));
  }
  if (const auto *operation = dyn_cast<UnaryOperator>(expr)) {
    if (operation->getOpcode() == UO_Deref) return scalar(operation->getSubExpr());
    if (operation->isPrefix()) return step(operation, nullptr);
  }
  if (const auto *operation = dyn_cast<BinaryOperator>(expr); operation && operation->isAssignmentOp())
    return assignment(operation, nullptr);
  if (const auto *choice = dyn_cast<ConditionalOperator>(expr))
    return choose(
        scalar(choice->getCond()), [&] { return address(choice->getTrueExpr()); },
        [&] { return address(choice->getFalseExpr()); });
  if (const auto *conversion = dyn_cast<CastExpr>(expr)) {
    if (conversion->getCastKind() == CK_LValueBitCast) return address(conversion->getSubExpr());
    if (!conversion->path_empty()) return toBase(address(conversion->getSubExpr()), conversion);
  }
  if (const auto *called = dyn_cast<CallExpr>(expr)) return call(called);
  if (ExprRef bound = opaqueValues_.lookup(dyn_cast<OpaqueValueExpr>(expr))) return bound;
  return refuse(expr, unhandled(expr));
}

ExprRef Lowering::accessed(const Expr *place, bool stores) {
  if (!place->getType().isVolatileQualified()) return address(place);
  keepBlocks(place, stores ? "it writes volatile memory" : "it reads volatile memory");
  return ir::make(Op::Volatile, ir::Type::Pointer, {address(place)});
}

ExprRef Lowering::valueAt(const Expr *wrapped) {
  Descent descent(*this, wrapped);
  if (refusal_) return ir::zero(typeOf(wrapped));
  const Expr *place = unwrap(wrapped);
  if (const auto *temporary = dyn_cast<MaterializeTemporaryExpr>(place)) return scalar(temporary->getSubExpr());
  if (const auto *choice = dyn_cast<ConditionalOperator>(place))
    return choose(
        scalar(choice->getCond()), [&] { return valueAt(choice->getTrueExpr()); },
        [&] { return valueAt(choice->getFalseExpr()); });
  if (const auto *operation = dyn_cast<BinaryOperator>(place); operation && operation->isAssignmentOp()) {
    ExprRef assigned;
    assignment(operation, &assigned);
    return assigned;
  }
  return ir::load(typeOf(place), accessed(place, false), locate(place));
}

ExprRef Lowering::combine(BinaryOperatorKind kind, ExprRef left, ExprRef right, QualType leftType, QualType rightType,
                          const Expr *node) {
  auto op = operationOf(kind);
  if (!op) return refuse(node, "it uses the operator " + BinaryOperator::getOpcodeStr(kind));
  if (BinaryOperator::isComparisonOp(kind)) return ir::make(*op, ir::Type::Bool, {left, right});
  if (rightType->isPointerType() && kind == BO_Add) return combine(kind, right, left, rightType, leftType, node);
  if (!leftType->isPointerType()) return ir::make(*op, left->type, {left, right});
  if (rightType->isPointerType())
    return ir::make(Op::Div, ir::Type::I64,
                    {ir::make(Op::Sub, ir::Type::I64, {left, right}),
                     ir::integer(ir::Type::I64, sizeOf(leftType->getPointeeType()))});
  if (kind == BO_Sub) {
    ir::Type type = right->type == ir::Type::I32 ? right->type : ir::Type::I64;
    right = ir::make(Op::Negate, type, {ir::cast(type, right)});
  }
  return ir::offset(left, right, sizeOf(leftType->getPointeeType()));
}

ExprRef Lowering::assignment(const BinaryOperator *expr, ExprRef *assigned) {
  const Expr *target = expr->getLHS();
  ExprRef value = scalar(expr->getRHS());
  ExprRef place = after(value, [&] { return accessed(target, true); });
  if (const auto *compound = dyn_cast<CompoundAssignOperator>(expr)) {
    ir::Type type = typeOf(target);
    ExprRef old = ir::load(type, place, locate(target));
    old = ir::cast(scalarType(compound->getComputationLHSType(), context_).value_or(type), old);
    value = ir::cast(type, combine(BinaryOperator::getOpForCompoundAssignment(expr->getOpcode()), old, value,
                                   target->getType(), expr->getRHS()->getType(), expr));
  }
  if (assigned) *assigned = value = keep(value, "assigned");
  emit(ir::store(place, value, locate(target)));
  return place;
}

ExprRef Lowering::step(const UnaryOperator *expr, ExprRef *old) {
  const Expr *target = expr->getSubExpr();
  ir::Type type = typeOf(target);
  ExprRef place = accessed(target, true), value = ir::load(type, place, locate(target));
  if (old) *old = keep(value, "previous");
  ir::Type promoted = ir::sizeOf(type) < 4 || type == ir::Type::Pointer ? ir::Type::I32 : type;
  ExprRef next =
      combine(expr->isIncrementOp() ? BO_Add : BO_Sub, type == ir::Type::Pointer ? value : ir::cast(promoted, value),
              ir::cast(promoted, ir::integer(ir::Type::I32, 1)), target->getType(), context_.IntTy, expr);
  emit(ir::store(place, ir::cast(type, next), locate(target)));
  return place;
}

ExprRef Lowering::unary(const UnaryOperator *expr) {
  const Expr *operand = expr->getSubExpr();
  switch (expr->getOpcode()) {
  case UO_AddrOf: return address(operand);
  case UO_Plus: return scalar(operand);
  case UO_Minus: return ir::make(Op::Negate, typeOf(expr), {scalar(operand)});
  case UO_Not: return ir::make(Op::Complement, typeOf(expr), {scalar(operand)});
  case UO_LNot: return ir::make(Op::Not, ir::Type::Bool, {scalar(operand)});
  case UO_PostInc:
  case UO_PostDec: {
    ExprRef old;
    step(expr, &old);
    return old;
  }
  default: return refuse(expr, "it uses the operator " + UnaryOperator::getOpcodeStr(expr->getOpcode()));
  }
}

ExprRef Lowering::binary(const BinaryOperator *expr) {
  ExprRef left = scalar(expr->getLHS());
  auto lowerRight = [&] { return scalar(expr->getRHS()); };
  if (!expr->isLogicalOp()) {
    ExprRef right = after(left, lowerRight);
    return combine(expr->getOpcode(), left, right, expr->getLHS()->getType(), expr->getRHS()->getType(), expr);
  }
  bool any = expr->getOpcode() == BO_LOr;
  auto decided = [&] { return ir::integer(ir::Type::Bool, any); };
  ExprRef chosen = any ? choose(left, decided, lowerRight) : choose(left, lowerRight, decided);
  if (chosen->op != Op::Select || chosen->operands[0] != left) return chosen;
  return ir::make(any ? Op::Or : Op::And, ir::Type::Bool, {left, chosen->operands[any ? 2 : 1]});
}

ExprRef Lowering::convert(const CastExpr *expr) {
  const Expr *operand = expr->getSubExpr();
  switch (expr->getCastKind()) {
  case CK_LValueToRValue: return valueAt(operand);
  case CK_ArrayToPointerDecay: return address(operand);
  case CK_NullToPointer: return ir::zero(ir::Type::Pointer);
  case CK_BitCast:
  case CK_AddressSpaceConversion: return scalar(operand);
  case CK_LValueToRValueBitCast: return ir::load(typeOf(expr), address(operand), locate(expr));
  case CK_DerivedToBase:
  case CK_UncheckedDerivedToBase:
  case CK_BaseToDerived: return toBase(scalar(operand), expr);
  case CK_IntegralCast:
  case CK_IntegralToFloating:
  case CK_FloatingToIntegral:
  case CK_FloatingCast: return ir::cast(typeOf(expr), scalar(operand));
  case CK_IntegralToBoolean:
  case CK_FloatingToBoolean:
  case CK_PointerToBoolean: {
    ExprRef value = scalar(operand);
    return ir::make(Op::NotEqual, ir::Type::Bool, {value, ir::zero(value->type)});
  }
  case CK_PointerToIntegral:
  case CK_IntegralToPointer: return refuse(expr, "it converts between a pointer and an integer");
  default: return refuse(expr, llvm::Twine("mapsc does not handle this conversion (") + expr->getCastKindName() + ")");
  }
}

ExprRef Lowering::scalar(const Expr *wrapped) {
  Descent descent(*this, wrapped);
  ir::Type type = typeOf(wrapped);
  if (refusal_) return ir::zero(type);
  const Expr *expr = unwrap(wrapped);
  if (expr->isGLValue()) return valueAt(expr);
  if (const auto *conversion = dyn_cast<CastExpr>(expr)) return convert(conversion);
  if (const auto *operation = dyn_cast<BinaryOperator>(expr)) return binary(operation);
  if (const auto *operation = dyn_cast<UnaryOperator>(expr)) return unary(operation);
  if (const auto *called = dyn_cast<CallExpr>(expr)) return call(called);
  if (const auto *choice = dyn_cast<ConditionalOperator>(expr))
    return choose(
        scalar(choice->getCond()), [&] { return scalar(choice->getTrueExpr()); },
        [&] { return scalar(choice->getFalseExpr()); });
  if (const auto *literal = dyn_cast<FloatingLiteral>(expr))
    return ir::real(type, literal->getValue().convertToDouble());
  if (isa<CXXThisExpr>(expr)) {
    const FieldDecl *capture = frame().captures.lookup(nullptr);
    if (!capture) return frame().self;
    ExprRef member = memberAddress(frame().self, capture, expr);
    return capture->getType()->isPointerType() ? ir::load(type, member, locate(expr)) : member;
  }
  if (const auto *construction = dyn_cast<CXXConstructExpr>(expr)) {
    // Only the half-precision classes are scalars with constructors.
    if (construction->getNumArgs() == 0) return ir::zero(type);
    llvm::SmallVector<ExprRef, 2> parts;
    for (const Expr *argument : construction->arguments()) parts.push_back(operandValue(argument));
    return parts.size() == 1 ? ir::cast(type, parts[0]) : ir::call(ir::spell(type), type, parts);
  }
  if (const auto *list = dyn_cast<InitListExpr>(expr); list && list->getNumInits() <= 1)
    return list->getNumInits() ? scalar(list->getInit(0)) : ir::zero(type);
  if (isa<ImplicitValueInitExpr, CXXScalarValueInitExpr, CXXNullPtrLiteralExpr>(expr)) return ir::zero(type);
  if (isa<ArrayInitIndexExpr>(expr)) return ir::integer(type, arrayIndex_);
  if (const auto *reference = dyn_cast<DeclRefExpr>(expr); reference && !isLibrary(reference->getDecl()))
    used_.insert(reference->getDecl());
  if (Expr::EvalResult result; ir::isInteger(type) && expr->EvaluateAsInt(result, context_))
    return ir::integer(type, result.Val.getInt().extOrTrunc(64).getSExtValue());
  return refuse(expr, unhandled(expr));
}

void Lowering::initialiseList(const ExprRef &object, QualType type, llvm::ArrayRef<Expr *> values, const Expr *filler) {
  if (const ConstantArrayType *array = context_.getAsConstantArrayType(type)) {
    QualType element = array->getElementType();
    for (std::int64_t index = 0; index < array->getSExtSize() && !refusal_; ++index)
      initialise(ir::offset(object, index * sizeOf(element)), element,
                 std::cmp_less(index, values.size()) ? values[index] : filler);
    return;
  }
  const CXXRecordDecl *record = type->getAsCXXRecordDecl();
  for (const CXXBaseSpecifier &base : record->bases())
    initialise(ir::offset(object, offsetOf(base.getType(), record)), base.getType(), values.consume_front());
  for (auto [field, value] : llvm::zip(record->fields(), values)) {
    if (field->isBitField()) refuse(value, "it uses a bit-field");
    // A default member initialiser may name the members before it.
    llvm::SaveAndRestore self(frame().self, isa<CXXDefaultInitExpr>(value) ? object : frame().self);
    initialise(ir::offset(object, offsetOf(field)), field->getType(), value);
  }
}

void Lowering::initialise(const ExprRef &object, QualType type, const Expr *wrapped) {
  Descent descent(*this, wrapped);
  if (refusal_) return;
  if (scalarType(type, context_)) {
    ExprRef value = type->isReferenceType() ? address(wrapped) : scalar(wrapped);
    if (value->type == ir::Type::Pointer && ir::rootOf(value).pointer->op == Op::Address)
      value = keepAddress(value, "", type);
    return emit(ir::store(object, value, locate(wrapped)));
  }
  const Expr *expr = unwrap(wrapped);
  if (const auto *construction = dyn_cast<CXXConstructExpr>(expr)) return construct(object, construction);
  if (expr->isGLValue()) return copy(object, address(expr), type, expr, expr);
  if (const auto *conversion = dyn_cast<CastExpr>(expr);
      conversion && llvm::is_contained({CK_LValueToRValue, CK_LValueToRValueBitCast}, conversion->getCastKind()))
    return copy(object, address(conversion->getSubExpr()), type, expr, expr);
  if (const auto *list = dyn_cast<InitListExpr>(expr); list && type->isUnionType()) {
    clear(object, type, expr);
    if (list->getNumInits() == 0) return;
    const FieldDecl *field = list->getInitializedFieldInUnion();
    return initialise(memberAddress(object, field, expr), field->getType(), list->getInit(0));
  }
  if (const auto *list = dyn_cast<InitListExpr>(expr); list && (type->isArrayType() || type->isRecordType()))
    return initialiseList(object, type, list->inits(), list->getArrayFiller());
  if (const auto *lambda = dyn_cast<LambdaExpr>(expr))
    return initialiseList(object, type, {lambda->capture_init_begin(), lambda->capture_init_end()}, nullptr);
  if (const auto *list = dyn_cast<CXXStdInitializerListExpr>(expr)) {
    // Its members are the first element's address, and then either the count or the end.
    const Expr *array = list->getSubExpr();
    ExprRef first = address(array);
    std::int64_t count = context_.getAsConstantArrayType(array->getType())->getSExtSize();
    for (const FieldDecl *field : type->getAsRecordDecl()->fields()) {
      ExprRef value = field->getFieldIndex() == 0         ? first
                      : field->getType()->isPointerType() ? ir::offset(first, sizeOf(array->getType()))
                                                          : ir::integer(ir::Type::U64, count);
      emit(ir::store(ir::offset(object, offsetOf(field)), value, locate(expr)));
    }
    return;
  }
  if (isa<ImplicitValueInitExpr>(expr)) return clear(object, type, expr);
  if (const auto *literal = dyn_cast<CompoundLiteralExpr>(expr))
    return initialise(object, type, literal->getInitializer());
  if (const auto *elements = dyn_cast<ArrayInitLoopExpr>(expr)) {
    ExprRef source = address(elements->getCommonExpr()->getSourceExpr());
    opaqueValues_[elements->getCommonExpr()] = keepAddress(source, "from", type);
    QualType element = elements->getSubExpr()->getType();
    for (std::int64_t index = 0; index < elements->getArraySize().getSExtValue() && !refusal_; ++index) {
      llvm::SaveAndRestore position(arrayIndex_, index);
      initialise(ir::offset(object, index * sizeOf(element)), element, elements->getSubExpr());
    }
  } else if (const auto *called = dyn_cast<CallExpr>(expr)) {
    call(called, object);
  } else if (const auto *choice = dyn_cast<ConditionalOperator>(expr)) {
    ExprRef condition = scalar(choice->getCond());
    ir::Block yes = collect([&] { initialise(object, type, choice->getTrueExpr()); });
    emit(ir::branch(condition, std::move(yes), collect([&] { initialise(object, type, choice->getFalseExpr()); })));
  } else {
    refuse(expr, unhandled(expr));
  }
}

void Lowering::discard(const Expr *wrapped) {
  Descent descent(*this, wrapped);
  if (refusal_) return;
  const Expr *expr = unwrap(wrapped);
  const auto *operation = dyn_cast<UnaryOperator>(expr);
  if (operation && operation->isIncrementDecrementOp()) {
    step(operation, nullptr);
  } else if (const auto *conversion = dyn_cast<CastExpr>(expr); conversion && conversion->getCastKind() == CK_ToVoid) {
    discard(conversion->getSubExpr());
  } else if (const auto *choice = dyn_cast<ConditionalOperator>(expr)) {
    ExprRef condition = scalar(choice->getCond());
    ir::Block yes = collect([&] { discard(choice->getTrueExpr()); });
    emit(ir::branch(condition, std::move(yes), collect([&] { discard(choice->getFalseExpr()); })));
  } else if (const auto *called = dyn_cast<CallExpr>(expr); called && expr->getType()->isVoidType()) {
    call(called);
  } else if (!isa<CXXScalarValueInitExpr>(expr)) {
    address(expr);
  }
}

} // namespace mapsc::frontend
