// Calls. The user's functions are inlined; only library functions that are known to be pure stay calls.
#include "frontend/lower_context.h"

#include "ir/print.h"

#include <clang/AST/ASTLambda.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Regex.h>

namespace mapsc::frontend {

using namespace clang;
using ir::ExprRef;
using ir::Op;

namespace {

bool isPureMath(llvm::StringRef name) {
  static const llvm::Regex pure(
      "^((a?(sin|cos|tan)h?|atan2|(sin|cos)pi|r?(sqrt|cbrt|hypot|norm[34]d)|exp(2|10|m1)?|log(2|10|1p|b)?|ilogb|pow|"
      "erf(c|cx|inv|cinv)?|normcdf(inv)?|[lt]gamma|[jy][01n]|cyl_bessel_i[01]|ceil|floor|trunc|nearbyint|l?l?(round|"
      "rint)|"
      "f(abs|min|max|mod|dim|ma|divide)|remainder|copysign|nextafter|ldexp|scalbl?n)f?|"
      "(u|ll|ull)?(min|max)|l?l?abs|is(nan|inf|finite)|signbit|"
      "__((sin|cos|tan|tanh|exp|exp10|log|log2|log10|pow|fdivide|saturate|isnan|isinf|finite|signbit)f?|"
      "[fd](add|sub|mul|div|rcp|sqrt|rsqrt)_r[nzud]|fmaf?_r[nzud]|"
      "(float|double|u?int|u?ll|u?short|half|bfloat16|low|high|floats|halves|lows|highs|hiloint)2?2[a-z0-9]+(_r[nzud])?"
      "|"
      "[a-z0-9]+_as_[a-z0-9]+|u?mul(24|hi|64hi)|u?r?hadd|u?sad|(clz|ffs|popc|brev)(ll)?|byte_perm|funnelshift_[lr]c?|"
      "dp[24]a(_lo|_hi)?|v[a-z]+[24]|"
      "h(add|sub|mul|div|fma|neg|abs|min|max|eq|ne|[lg][te]|isnan|isinf)[2u]*(_rn|_sat|_relu|_nan)?|h2div)|"
      "h2?(sin|cos|exp|exp2|exp10|log|log2|log10|r?sqrt|rcp|tanh|ceil|floor|trunc|rint))$");
  return pure.match(name);
}

/// What a library function that threads of one block call together says of a kernel; null for any other.
const char *meetingOf(llvm::StringRef name) {
  static const llvm::Regex trade("^__(shfl(_up|_down|_xor)?|all|any|ballot|match_any|reduce_[a-z]+)_sync$");
  if (name.starts_with("__syncthreads") || name == "__syncwarp" || name == "__threadfence_block")
    return "it has barriers of its own";
  return trade.match(name) ? "its threads trade values within a warp" : nullptr;
}

/// Why a kernel that calls this library function is best left alone; null where nothing is known against it.
const char *effectOf(llvm::StringRef name) {
  if (name.starts_with("__threadfence")) return "it has a fence, so its blocks may depend on each other";
  if (name.starts_with("__shfl") || name.ends_with("_sync") || name == "__activemask")
    return "its threads trade values within a warp";
  if (name == "printf") return "it calls printf";
  if (name == "__assert_fail") return "it has an assertion; define NDEBUG to remove it";
  if (name.starts_with("tex") || name.starts_with("surf")) return "it uses textures or surfaces";
  return nullptr;
}

/// Clang reads threadIdx.x and its kin through static members of these classes.
ExprRef launchValue(const CXXMethodDecl *method) {
  static const std::map<llvm::StringRef, Op> vectors = {{"__cuda_builtin_threadIdx_t", Op::ThreadIdx},
                                                        {"__cuda_builtin_blockIdx_t", Op::BlockIdx},
                                                        {"__cuda_builtin_blockDim_t", Op::BlockDim},
                                                        {"__cuda_builtin_gridDim_t", Op::GridDim}};
  auto found = vectors.find(method->getParent()->getName());
  if (found == vectors.end() || !method->isStatic()) return nullptr;
  return ir::leaf(found->second, ir::Type::U32, method->getName().back() - 'x');
}

bool isHalf(std::optional<ir::Type> type) { return type >= ir::Type::Half && type <= ir::Type::Bfloat2; }

/// The IR operation that a pure function is; the analysis or the pinning of products must see these.
std::optional<Op> operationNamed(llvm::StringRef name, ir::Type type) {
  if (ir::isInteger(type) && ir::sizeOf(type) >= 4) {
    if (name.ends_with("min")) return Op::Min;
    if (name.ends_with("max")) return Op::Max;
    if (name.ends_with("abs") && ir::isSigned(type)) return Op::Abs;
  }
  name.consume_back("2");
  if (name == "__hadd" && isHalf(type)) return Op::Add;
  if (name == "__hsub") return Op::Sub;
  if (name == "__hmul") return Op::Mul;
  return std::nullopt;
}

} // namespace

bool Lowering::isLibrary(const Decl *declaration) const {
  const SourceManager &sources = context_.getSourceManager();
  SourceLocation location = sources.getExpansionLoc(declaration->getCanonicalDecl()->getLocation());
  if (location.isInvalid() || sources.isInSystemHeader(location)) return true;
  const auto *function = dyn_cast<FunctionDecl>(declaration);
  // The toolkit's headers are not system headers when the user's flags name their folder with -I.
  llvm::StringRef file = llvm::sys::path::filename(sources.getFilename(location));
  return (function && function->getBuiltinID()) || file.starts_with("cuda_fp16.") || file.starts_with("cuda_bf16.");
}

ExprRef Lowering::halfOperation(const FunctionDecl *callee, const CallExpr *expr) {
  const auto *method = dyn_cast<CXXMethodDecl>(callee);
  if (const auto *member = dyn_cast<CXXMemberCallExpr>(expr); member && isa<CXXConversionDecl>(callee)) {
    if (!isHalf(scalarType(method->getFunctionObjectParameterType(), context_))) return nullptr;
    const Expr *object = member->getImplicitObjectArgument();
    ExprRef value =
        object->getType()->isPointerType()
            ? ir::load(*scalarType(method->getFunctionObjectParameterType(), context_), scalar(object), locate(expr))
            : operandValue(object);
    return ir::cast(typeOf(expr), value);
  }
  const auto *operation = dyn_cast<CXXOperatorCallExpr>(expr);
  if (!operation || !isHalf(scalarType(expr->getArg(0)->getType(), context_))) return nullptr;
  const Expr *first = expr->getArg(0);
  ir::Type type = typeOf(first);
  if (operation->getOperator() == OO_Minus && expr->getNumArgs() == 1)
    return ir::make(Op::Negate, type, {operandValue(first)});
  if (!operation->isInfixBinaryOp()) return nullptr;
  BinaryOperatorKind kind = BinaryOperator::getOverloadedOpcode(operation->getOperator());
  QualType source = first->getType();
  if (!operation->isAssignmentOp()) {
    ExprRef left = operandValue(first), right = after(left, [&] { return operandValue(expr->getArg(1)); });
    return combine(kind, left, right, source, source, expr);
  }
  ExprRef value = ir::cast(type, operandValue(expr->getArg(1))), place = after(value, [&] { return address(first); });
  if (kind != BO_Assign)
    value = combine(BinaryOperator::getOpForCompoundAssignment(kind), ir::load(type, place, locate(first)), value,
                    source, source, expr);
  emit(ir::store(place, value, locate(first)));
  return place;
}

ExprRef Lowering::atomicCall(llvm::StringRef name, const CallExpr *expr) {
  using Kind = ir::Update::Kind;
  bool subtracts = name == "atomicSub";
  Kind kind = subtracts ? Kind::Add : Kind::None;
  for (int number = 1; number <= static_cast<int>(Kind::CompareAndSwap); ++number)
    if (name == ir::spell(static_cast<Kind>(number))) kind = static_cast<Kind>(number);
  std::optional<ir::Type> type = scalarType(expr->getType(), context_);
  if (kind == Kind::None || !type || type == ir::Type::Pointer)
    return refuse(expr, "it uses a scoped or a vector atomic");
  ExprRef place = scalar(expr->getArg(0));
  ExprRef value = ir::cast(*type, after(place, [&] { return operandValue(expr->getArg(1)); }));
  if (expr->getNumArgs() == 3) {
    place = keepAddress(place, "place", expr->getType());
    ExprRef stored = after(value, [&] { return operandValue(expr->getArg(2)); });
    value = ir::make(Op::Pair, *type, {value, stored});
  }
  if (subtracts) value = ir::make(Op::Negate, *type, {value});
  // With the greatest limit, these wrap as a sum does.
  if ((kind == Kind::Inc || kind == Kind::Dec) && ir::constantOf(value) == UINT32_MAX) {
    value = ir::integer(*type, kind == Kind::Inc ? 1 : -1);
    kind = Kind::Add;
  }
  ir::Stmt update = ir::store(place, value, locate(expr));
  update.update.kind = kind;
  ir::VariableRef old = update.variable = &kernel_.pool.addRegister("old", *type, loopDepth_);
  emit(std::move(update));
  return ir::read(old);
}

ExprRef Lowering::libraryCall(const FunctionDecl *callee, const CallExpr *expr) {
  if (ExprRef result = halfOperation(callee, expr)) return result;
  if (!callee->getIdentifier()) return nullptr;
  if (const auto *method = dyn_cast<CXXMethodDecl>(callee)) return launchValue(method);
  llvm::StringRef name = callee->getName();
  const char *meeting = meetingOf(name);
  if (const char *effect = effectOf(name); effect && !meeting) return refuse(expr, effect);
  if (name.starts_with("atomic")) return atomicCall(name, expr);
  bool refers = callee->getReturnType()->isReferenceType();
  if (refers && expr->getNumArgs() == 1 && (name == "move" || name == "forward" || name == "as_const"))
    return address(expr->getArg(0));
  if (name == "__builtin_expect") return scalar(expr->getArg(0));
  if (name == "__builtin_is_constant_evaluated") return ir::zero(ir::Type::Bool);
  if (name == "__builtin_assume" || name == "__builtin_unreachable") return ir::zero(ir::Type::I32);
  if (name == "__builtin_assume_aligned") return scalar(expr->getArg(0));

  // Such as INFINITY and NAN.
  if (auto type = scalarType(expr->getType(), context_);
      type && ir::isFloat(*type) && callee->getBuiltinID() && !isPureMath(name))
    if (llvm::APFloat value(0.0); expr->EvaluateAsFloat(value, context_))
      return ir::real(*type, value.convertToDouble());

  llvm::SmallVector<ExprRef, 3> arguments;
  auto lowerArguments = [&] {
    for (const Expr *argument : expr->arguments()) {
      ExprRef next =
          arguments.empty() ? operandValue(argument) : after(arguments.back(), [&] { return operandValue(argument); });
      arguments.push_back(next);
    }
  };
  if (meeting) {
    keepBlocks(expr, meeting);
    lowerArguments();
    ir::Type type = expr->getType()->isVoidType() ? ir::Type::I32 : typeOf(expr);
    ir::Stmt meet{.kind = ir::Stmt::Kind::Meet, .value = ir::call(name.str(), type, arguments)};
    if (!expr->getType()->isVoidType()) meet.variable = &kernel_.pool.addRegister("traded", type, loopDepth_);
    emit(meet);
    return meet.variable ? ir::read(meet.variable) : ir::zero(type);
  }
  auto isNumber = [&](const Expr *part) {
    return scalarType(part->getType(), context_).value_or(ir::Type::Pointer) != ir::Type::Pointer;
  };
  if (!isNumber(expr) || !llvm::all_of(expr->arguments(), isNumber)) return nullptr;
  ir::Type type = typeOf(expr);
  if (refers) {
    // std::min and std::max return a reference, which would keep both operands in memory.
    if ((name != "min" && name != "max") || expr->getNumArgs() != 2) return nullptr;
    lowerArguments();
    ExprRef a = keep(arguments[0], "a"), b = keep(arguments[1], "b"), result = allocate(name, expr->getType());
    ExprRef second = ir::make(Op::Less, ir::Type::Bool, {name == "min" ? b : a, name == "min" ? a : b});
    emit(ir::store(result, ir::make(Op::Select, type, {second, b, a}), locate(expr)));
    return result;
  }
  if (!isPureMath(name)) return nullptr;
  lowerArguments();
  if (name == "pow" && type == ir::Type::F32 && ir::isInteger(arguments[1]->type))
    return refuse(expr, "nvcc computes this power in double, and Clang in float; call powf");
  if (auto op = operationNamed(name, type)) {
    for (ExprRef &argument : arguments) argument = ir::cast(type, argument);
    return ir::make(*op, type, arguments);
  }
  // A library's own wrapper, such as cuda::std::sqrt, is inlined down to the function that nvcc knows too.
  bool standard = callee->isInStdNamespace();
  if (!standard && !callee->getDeclContext()->getRedeclContext()->isTranslationUnit())
    return refuse(expr, "it calls '" + callee->getQualifiedNameAsString() + "'; call '" + name + "' itself");
  return ir::call((standard ? "std::" : "::") + name.str(), type, arguments);
}

ExprRef Lowering::inlineCall(const FunctionDecl *callee, const Expr *node, ExprRef self,
                             llvm::ArrayRef<const Expr *> arguments, ExprRef result) {
  std::string name = callee->getNameAsString();
  const FunctionDecl *definition = nullptr;
  const Stmt *body = callee->getBody(definition);
  if (!body || callee->isVariadic()) return refuse(node, "it calls '" + name + "', which mapsc cannot see into");
  if (llvm::any_of(frames_, [&](const Frame &outer) { return outer.function == definition; }))
    return refuse(node, "'" + name + "' is recursive");
  if (frames_.size() > maxHelperDepth)
    return refuse(node, "its helpers nest more than " + llvm::Twine(maxHelperDepth) + " deep");
  if (!isLibrary(definition)) used_.insert(definition);

  Frame inner;
  inner.function = definition;
  inner.self = std::move(self);
  inner.call = std::make_shared<ir::Location>(locate(node));
  inner.returnLabel = kernel_.pool.newLabel();
  for (auto [parameter, argument] : llvm::zip(definition->parameters(), arguments)) {
    ExprRef object = bind(parameter, argument);
    inner.addresses[parameter] = object;
  }
  if (const auto *method = dyn_cast<CXXMethodDecl>(definition); method && isLambdaCallOperator(method)) {
    FieldDecl *outerThis = nullptr;
    method->getParent()->getCaptureFields(inner.captures, outerThis);
    if (outerThis) inner.captures[nullptr] = outerThis;
  }
  QualType type = definition->getReturnType();
  if (!result && !type->isVoidType()) result = allocate(callee->getIdentifier() ? name : "result", type);
  inner.result = result;

  frames_.push_back(std::move(inner));
  ir::Block block = collect([&] {
    if (const auto *constructor = dyn_cast<CXXConstructorDecl>(definition))
      for (const CXXCtorInitializer *initialiser : constructor->inits()) {
        const Expr *value = initialiser->getInit();
        const FieldDecl *field = initialiser->getMember();
        if (initialiser->isIndirectMemberInitializer() || (field && field->isBitField()))
          refuse(value, "it uses an anonymous union or a bit-field");
        else if (field)
          initialise(ir::offset(frame().self, offsetOf(field)), field->getType(), value);
        else if (initialiser->isDelegatingInitializer())
          initialise(frame().self, value->getType(), value);
        else
          initialise(ir::offset(frame().self, offsetOf(value->getType(), constructor->getParent())), value->getType(),
                     value);
      }
    statement(body);
  });
  int label = frame().returnLabel;
  frames_.pop_back();
  emit(ir::scope(label, std::move(block)));
  auto scalarResult = scalarType(type, context_);
  return scalarResult ? ir::load(*scalarResult, result, locate(node)) : ir::zero(ir::Type::I32);
}

void Lowering::construct(const ExprRef &object, const CXXConstructExpr *expr) {
  const CXXConstructorDecl *constructor = expr->getConstructor();
  QualType type = expr->getType();
  if (constructor->getParent()->isDynamicClass() || type.isDestructedType()) {
    refuse(expr, "it makes a '" + type.getAsString() + "', which has virtual functions or a destructor");
    return;
  }
  if (expr->requiresZeroInitialization()) clear(object, type, expr);
  if (constructor->isTrivial()) {
    if (expr->getNumArgs()) copy(object, address(expr->getArg(0)), type, expr, expr->getArg(0));
    return;
  }
  for (std::int64_t at = 0; at < sizeOf(type) && !refusal_; at += sizeOf(context_.getBaseElementType(type)))
    inlineCall(constructor, expr, ir::offset(object, at), {expr->getArgs(), expr->getNumArgs()}, nullptr);
}

ExprRef Lowering::call(const CallExpr *expr, const ExprRef &result) {
  const FunctionDecl *callee = expr->getDirectCallee();
  if (!callee || isa<CUDAKernelCallExpr>(expr)) return refuse(expr, "it calls through a pointer or launches a kernel");
  llvm::ArrayRef<const Expr *> arguments(expr->getArgs(), expr->getNumArgs());
  const auto *method = dyn_cast<CXXMethodDecl>(callee);
  if (isLibrary(callee)) {
    llvm::StringRef name = callee->getIdentifier() ? callee->getName() : "";
    if (llvm::is_contained({"__ldg", "__ldca", "__ldcg", "__ldcs", "__ldlu"}, name)) {
      ExprRef source = scalar(arguments[0]);
      if (!result) return ir::load(typeOf(expr), source, locate(expr));
      copy(result, source, expr->getType(), expr, expr);
      return result;
    }
    if (ExprRef value = libraryCall(callee, expr)) return value;
  }

  ExprRef self;
  if (method && method->isInstance()) {
    if (method->isVirtual() || method->isExplicitObjectMemberFunction())
      return refuse(expr, "it calls the virtual function '" + callee->getNameAsString() + "'");
    const auto *member = dyn_cast<CXXMemberCallExpr>(expr);
    const Expr *object = member ? member->getImplicitObjectArgument() : arguments.consume_front();
    QualType type = method->getFunctionObjectParameterType();
    bool assigns = method->isTrivial() && (method->isCopyAssignmentOperator() || method->isMoveAssignmentOperator());
    // The right side of an assignment comes first.
    ExprRef source = assigns ? keepAddress(address(arguments[0]), "from", type) : nullptr;
    self = keepAddress(object->getType()->isPointerType() ? scalar(object) : address(object), "object", type);
    if (assigns) {
      copy(self, source, type, object, arguments[0]);
      return self;
    }
  } else if (method && isa<CXXOperatorCallExpr>(expr)) {
    arguments.consume_front();
  }
  return inlineCall(callee, expr, self, arguments, result);
}

} // namespace mapsc::frontend
