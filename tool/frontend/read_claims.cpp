#include "frontend/read_claims.h"

#include "frontend/argument_replay.h"
#include "frontend/member_paths.h"

#include <clang/Sema/EnterExpressionEvaluationContext.h>
#include <clang/Sema/Sema.h>

using namespace clang;

namespace mapsc::frontend {
namespace {

/// The first variable in `node` whose value could change between the launch and the kernel's end.
const DeclRefExpr *unsteadyVariable(const Stmt *node, const ASTContext &context) {
  if (!node || isa<UnaryExprOrTypeTraitExpr>(node)) return nullptr;
  if (const auto *name = dyn_cast<DeclRefExpr>(node)) {
    const auto *variable = dyn_cast<VarDecl>(name->getDecl());
    bool steady = !variable || isa<ParmVarDecl>(variable) || variable->hasAttr<CUDAConstantAttr>() ||
                  (variable->getType().isConstant(context) && variable->getAnyInitializer());
    return steady ? nullptr : name;
  }
  for (const Stmt *child : node->children())
    if (const DeclRefExpr *name = unsteadyVariable(child, context)) return name;
  return nullptr;
}

/// Which parameter as written gave rise to this one of an instantiation, in which a pack may have become many.
unsigned writtenIndex(const FunctionDecl &kernel, const FunctionDecl &written, unsigned index) {
  unsigned pack =
      llvm::find_if(written.parameters(), [](auto *p) { return p->isParameterPack(); }) - written.param_begin();
  if (index < pack) return index;
  return std::max<int>(pack, static_cast<int>(index + written.getNumParams() - kernel.getNumParams()));
}

class ClaimReader {
public:
  ClaimReader(const Attributes &attributes, Sema &sema, Reporter &reporter)
      : attributes_(attributes), sema_(sema), context_(sema.getASTContext()), reporter_(reporter) {}

  Annotations read(const FunctionDecl &kernel) {
    const FunctionDecl *pattern = kernel.getTemplateInstantiationPattern();
    const FunctionDecl &written = pattern ? *pattern : kernel;
    for (auto [attribute, declaration] : attributesOfKernel(attributes_, written, std::nullopt))
      addClaim(result_.claims.defaults, *attribute, kernel);
    for (auto [index, parameter] : llvm::enumerate(kernel.parameters())) {
      PointerClaims pointer{parameter, 0, parameter, {}};
      for (auto [attribute, declaration] :
           attributesOfKernel(attributes_, written, writtenIndex(kernel, written, index)))
        if (checkPointer(*attribute, *parameter, parameter->getType())) addClaim(pointer.claims, *attribute, kernel);
      if (!pointer.claims.empty()) result_.claims.pointers.push_back(std::move(pointer));
      if (!kernel.isDependentContext() && parameter->getType()->isRecordType())
        readObject(*parameter, 0,
                   new (context_) DeclRefExpr(context_, parameter, false, parameter->getType(), VK_LValue,
                                              parameter->getLocation()));
    }
    return std::move(result_);
  }

  void checkMembers(const RecordDecl &record) {
    for (const FieldDecl *field : record.fields())
      for (const Attribute *attribute : attributes_.on(*field))
        if (checkPointer(*attribute, *field, context_.getBaseElementType(field->getType())))
          checkedArguments(*attribute, record);
  }

private:
  bool hasAnnotatedMember(QualType type) const {
    const CXXRecordDecl *record = context_.getBaseElementType(type)->getAsCXXRecordDecl();
    if (!record || !record->hasDefinition() || record->isInvalidDecl()) return false;
    return llvm::any_of(record->bases(), [&](auto &base) { return hasAnnotatedMember(base.getType()); }) ||
           llvm::any_of(record->fields(), [&](const FieldDecl *field) {
             return !attributes_.on(*field).empty() || hasAnnotatedMember(field->getType());
           });
  }

  /// Visits the struct that lies `offset` bytes into the parameter.
  void readObject(const ParmVarDecl &parameter, unsigned offset, Expr *object) {
    if (!hasAnnotatedMember(object->getType())) return;
    CXXRecordDecl *record = object->getType()->getAsCXXRecordDecl();
    objects_.push_back(object);
    for (CXXBaseSpecifier &base : record->bases())
      if (!base.isVirtual())
        readObject(parameter, offset + offsetOf(base.getType(), record), baseOf(context_, object, base));
    for (FieldDecl *field : record->fields())
      if (!attributes_.on(*field).empty() || hasAnnotatedMember(field->getType()))
        readMember(parameter, offset + offsetOf(field), *field,
                   memberOf(context_, object, *field, field->getLocation()));
    objects_.pop_back();
  }

  void readMember(const ParmVarDecl &parameter, unsigned offset, const FieldDecl &field, Expr *member) {
    if (const ConstantArrayType *array = context_.getAsConstantArrayType(member->getType())) {
      std::uint64_t stride = context_.getTypeSizeInChars(array->getElementType()).getQuantity();
      for (std::uint64_t index = 0; index < array->getZExtSize(); ++index)
        readMember(parameter, offset + index * stride, field, elementOf(context_, member, index));
      return;
    }
    readObject(parameter, offset, member);
    PointerClaims pointer{&parameter, offset, &field, {}};
    for (const Attribute *attribute : attributes_.on(field))
      if (checkPointer(*attribute, field, member->getType())) addClaim(pointer.claims, *attribute, *field.getParent());
    if (!pointer.claims.empty()) result_.claims.pointers.push_back(std::move(pointer));
  }

  void addClaim(std::vector<Claim> &claims, const Attribute &attribute, const DeclContext &owner) {
    result_.any = true;
    std::optional<std::vector<Expr *>> arguments = checkedArguments(attribute, owner);
    if (!arguments)
      return obstruct(attribute, "the arguments of " + attribute.quoted() +
                                     " cannot be read in the kernel's definition; write the attribute there");
    Claim claim{*attribute.kind->claim, attribute.range, {}};
    for (Expr *argument : *arguments) {
      claim.arguments.push_back(bindMembers(context_, argument, objects_));
      if (!claim.arguments.back())
        return obstruct(attribute, "an argument of " + attribute.quoted() +
                                       " is more than arithmetic on the struct's own members; simplify it");
    }
    claims.push_back(std::move(claim));
  }

  void obstruct(const Attribute &attribute, std::string reason) {
    if (result_.obstacle) return;
    result_.obstacle = &attribute;
    result_.reason = std::move(reason);
  }

  bool checkPointer(const Attribute &attribute, const ValueDecl &carrier, QualType type) {
    if (type->isDependentType() || carrier.isInvalidDecl() || type->isObjectPointerType() || type->isVoidPointerType())
      return true;
    reporter_.error(attribute.range, attribute.quoted() + " needs a pointer, and this has the type '" +
                                         type.getAsString(context_.getPrintingPolicy()) + "'; " +
                                         (type->isRecordType() ? "put it on a pointer member" : "remove it"));
    return false;
  }

  std::optional<std::vector<Expr *>> checkedArguments(const Attribute &attribute, const DeclContext &owner) {
    std::optional<std::vector<Expr *>> arguments = replayedArguments(attribute, owner);
    if (!arguments || llvm::any_of(*arguments, llvm::IsaPred<PackExpansionExpr>)) return std::nullopt;
    if (!checkArgumentCount(attribute, arguments->size(), reporter_)) return std::nullopt;
    for (Expr *argument : *arguments)
      if (!argument->isInstantiationDependent() && !checkArgument(attribute, *argument)) return std::nullopt;
    return arguments;
  }

  bool checkArgument(const Attribute &attribute, Expr &argument) {
    // The replay left it unevaluated, so the constant templates that it names are not yet instantiated.
    EnterExpressionEvaluationContext evaluated(sema_, Sema::ExpressionEvaluationContext::ConstantEvaluated);
    sema_.MarkDeclarationsReferencedInExpr(&argument, /*SkipLocalVariables=*/true);

    std::string subject = "an argument of " + attribute.quoted();
    SourceRange where = argument.getSourceRange();
    std::optional<llvm::APSInt> value;
    if (Expr::EvalResult result; argument.getType()->isIntegerType() && argument.EvaluateAsInt(result, context_))
      value = result.Val.getInt();

    if (!argument.getType()->isIntegralOrUnscopedEnumerationType())
      reporter_.error(where, subject + " has the type '" +
                                 argument.IgnoreImpCasts()->getType().getAsString(context_.getPrintingPolicy()) +
                                 "'; give an integer");
    else if (!value && argument.HasSideEffects(context_, /*IncludePossibleEffects=*/false))
      reporter_.error(where, subject + " has a side effect; give a plain value");
    else if (const DeclRefExpr *name = unsteadyVariable(&argument, context_))
      reporter_.error(name->getSourceRange(), subject + " names the variable '" + name->getDecl()->getName() +
                                                  "'; use a parameter, a constant or a __constant__ variable");
    else if (value && value->isNegative() && attribute.kind->claim == ClaimKind::Window)
      reporter_.error(where, "the radius is " + llvm::toString(*value, 10) +
                                 "; give the distance to the farthest point read, which is 0 or more");
    else if (value && value->isNonPositive() && attribute.kind->claim != ClaimKind::Window)
      reporter_.error(where, subject + " is " + llvm::toString(*value, 10) + "; give a count of 1 or more");
    else
      return true;
    return false;
  }

  const Attributes &attributes_;
  Sema &sema_;
  ASTContext &context_;
  Reporter &reporter_;
  Annotations result_;
  /// The structs around the member being read, from the parameter inwards.
  std::vector<Expr *> objects_;
};

} // namespace

Annotations readClaims(const FunctionDecl &kernel, const Attributes &attributes, Sema &sema, Reporter &reporter) {
  return ClaimReader(attributes, sema, reporter).read(kernel);
}

void checkMembers(const RecordDecl &record, const Attributes &attributes, Sema &sema, Reporter &reporter) {
  ClaimReader(attributes, sema, reporter).checkMembers(record);
}

} // namespace mapsc::frontend
