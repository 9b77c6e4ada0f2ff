// The kernel as a whole, and the objects that it works on.
#include "frontend/lower_context.h"

#include <clang/AST/Attr.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/SaveAndRestore.h>

namespace mapsc::frontend {

using namespace clang;
using ir::ExprRef;

ir::Location locationOf(SourceRange range) {
  return {.begin = range.getBegin().getRawEncoding(), .end = range.getEnd().getRawEncoding()};
}

SourceRange rangeOf(const ir::Location &location) {
  return {SourceLocation::getFromRawEncoding(location.begin), SourceLocation::getFromRawEncoding(location.end)};
}

Lowering::Descent::Descent(Lowering &lowering, const Stmt *node) : lowering(lowering) {
  if (++lowering.nesting_ > maxNesting)
    lowering.refuse(node, "its code nests more than " + llvm::Twine(maxNesting) + " deep");
  if (++lowering.nodes_ > maxLoweredNodes)
    lowering.refuse(node, "with its helpers inlined, it has more than " + llvm::Twine(maxLoweredNodes) + " operations");
}

ir::Location Lowering::locate(const Stmt *node) {
  // What happens inside a library's function is shown at the user's call.
  for (auto inner = frames_.rbegin(); inner != frames_.rend(); ++inner)
    if (inner->call && isLibrary(inner->function) && !isLibrary(std::next(inner)->function))
      return *inner->call;
    else if (!isLibrary(inner->function))
      break;
  ir::Location location = locationOf(node->getSourceRange());
  location.caller = frame().call;
  return location;
}

ExprRef Lowering::refuse(const Stmt *node, const llvm::Twine &reason) {
  if (!refusal_) refusal_ = {locate(node), reason.str()};
  return ir::zero(ir::Type::I32);
}

void Lowering::keepBlocks(const Stmt *node, const char *reason) {
  if (!kernel_.handTiled) kernel_.handTiled = {locate(node), reason};
}

ir::Block Lowering::collect(llvm::function_ref<void()> lower) {
  ir::Block block;
  llvm::SaveAndRestore target(block_, &block);
  lower();
  return block;
}

ir::Type Lowering::typeOf(const Expr *expr) {
  if (auto type = scalarType(expr->getType(), context_)) return *type;
  return refuse(expr, "it uses the type '" + expr->getType().getAsString() + "'")->type;
}

std::int64_t Lowering::sizeOf(QualType type) const {
  return type->isIncompleteType() ? 1 : context_.getTypeSizeInChars(type).getQuantity();
}

ir::Variable Lowering::describe(llvm::StringRef name, QualType type) const {
  if (type->isReferenceType()) type = context_.getPointerType(type->getPointeeType());
  // Libraries' names lose their reserved prefix, where a plain name is left.
  llvm::StringRef plain = name.ltrim('_');
  const IdentifierInfo &identifier = context_.Idents.get(plain);
  if (!plain.empty() &&
      (llvm::isDigit(plain[0]) || identifier.getTokenID() != tok::identifier || identifier.hadMacroDefinition()))
    plain = name;
  ir::Variable variable{.name = plain.str(),
                        .storage = ir::Storage::Local,
                        .size = sizeOf(type),
                        .alignment = context_.getTypeAlignInChars(type).getQuantity(),
                        .loopDepth = loopDepth_};
  for (Leaf &leaf : leavesOf(type, context_).value_or(std::vector<Leaf>()))
    variable.fields.emplace(leaf.offset, std::move(leaf.field));
  return variable;
}

ExprRef Lowering::allocate(llvm::StringRef name, QualType type) {
  return ir::addressOf(&kernel_.pool.add(describe(name, type)));
}

ExprRef Lowering::keep(ExprRef value, llvm::StringRef name) {
  if (value->op == ir::Op::Constant || value->op == ir::Op::Address || value->op == ir::Op::Variable) return value;
  ir::Variable &variable = kernel_.pool.addRegister(name.str(), value->type, loopDepth_);
  emit(ir::assign(&variable, std::move(value)));
  return ir::read(&variable);
}

ExprRef Lowering::keepAddress(const ExprRef &address, llvm::StringRef name, QualType pointee) {
  // The address of an object stays in plain sight, so that the object can later move to registers.
  if (ir::rootOf(address).pointer->op == ir::Op::Address) {
    if (address->op == ir::Op::Address) return address;
    llvm::SmallVector<ExprRef, 2> operands = {keepAddress(address->operands[0], name, pointee)};
    if (address->op == ir::Op::Offset) operands.push_back(keep(address->operands[1], "index"));
    return ir::rebuild(address, operands);
  }
  if (address->op == ir::Op::Variable) return address;
  ir::Variable &variable = kernel_.pool.addRegister(name.str(), ir::Type::Pointer, loopDepth_);
  variable.element = describe(name, context_.getPointerType(pointee)).fields[0].element;
  emit(ir::assign(&variable, address));
  return ir::read(&variable);
}

ExprRef Lowering::aligned(ExprRef address, QualType type) const {
  const ir::Expr *root = ir::rootOf(address).pointer;
  std::int64_t alignment = context_.getTypeAlignInChars(type).getQuantity();
  if (root->op == ir::Op::Address || alignment == 1) return address;
  // Only what the scalars' own sizes do not show is worth saying.
  auto leaves = leavesOf(type, context_);
  if (!leaves || llvm::all_of(*leaves, [&](const Leaf &leaf) { return ir::sizeOf(leaf.type) == alignment; }))
    return address;
  return ir::make(ir::Op::Aligned, ir::Type::Pointer, {std::move(address)}, alignment);
}

void Lowering::copy(const ExprRef &to, const ExprRef &from, QualType type, const Expr *target, const Expr *source) {
  auto leaves = leavesOf(type, context_);
  if (!leaves) {
    refuse(source, "it copies a '" + type.getAsString() + "', which holds a bit-field or is very large");
    return;
  }
  ExprRef input = aligned(keepAddress(from, "from", type), type), output = aligned(keepAddress(to, "to", type), type);
  // Between two arrays, all loads come before the stores, so that nvcc can merge them into wide ones.
  bool direct = ir::rootOf(input).pointer->op == ir::Op::Address || ir::rootOf(output).pointer->op == ir::Op::Address;
  ir::Block stores;
  for (const Leaf &leaf : *leaves) {
    ExprRef value = ir::load(leaf.type, ir::offset(input, leaf.offset), locate(source));
    if (!direct) value = keep(value, "copy" + leaf.field.suffix);
    stores.push_back(ir::store(ir::offset(output, leaf.offset), value, locate(target)));
  }
  llvm::append_range(*block_, stores);
  nodes_ += leaves->size();
}

void Lowering::clear(const ExprRef &address, QualType type, const Expr *node) {
  auto leaves = leavesOf(type, context_);
  if (!leaves) refuse(node, "it clears a '" + type.getAsString() + "', which holds a bit-field or is very large");
  for (const Leaf &leaf : leaves.value_or(std::vector<Leaf>()))
    emit(ir::store(ir::offset(address, leaf.offset), ir::zero(leaf.type), locate(node)));
}

void Lowering::writeConstant(const ExprRef &address, QualType type, const APValue &value, const Expr *use) {
  auto scalar = scalarType(type, context_);
  if (scalar && value.isInt()) {
    emit(ir::store(address, ir::integer(*scalar, value.getInt().extOrTrunc(64).getSExtValue()), {}));
  } else if (scalar && value.isFloat()) {
    emit(ir::store(address, ir::real(*scalar, value.getFloat().convertToDouble()), {}));
  } else if (value.isArray() && value.getArraySize() <= maxCopiedScalars) {
    QualType element = context_.getAsArrayType(type)->getElementType();
    for (unsigned index = 0; index < value.getArraySize(); ++index)
      writeConstant(
          ir::offset(address, index * sizeOf(element)), element,
          index < value.getArrayInitializedElts() ? value.getArrayInitializedElt(index) : value.getArrayFiller(), use);
  } else if (!scalar && value.isStruct() && value.getStructNumBases() == 0) {
    for (const FieldDecl *field : type->getAsRecordDecl()->fields())
      writeConstant(memberAddress(address, field, use), field->getType(), value.getStructField(field->getFieldIndex()),
                    use);
  } else {
    refuse(use, "it uses a constant of type '" + type.getAsString() + "'");
  }
}

ExprRef Lowering::global(const VarDecl *variable, const Expr *use) {
  variable = variable->getCanonicalDecl();
  QualType type = variable->getMostRecentDecl()->getType();
  if (!isLibrary(variable)) used_.insert(variable);
  auto written = [&]<class Attribute>(const Attribute *) {
    const auto *attribute = variable->getMostRecentDecl()->getAttr<Attribute>();
    return attribute && !attribute->isImplicit();
  };
  bool inConstant = written(static_cast<CUDAConstantAttr *>(nullptr));
  bool onDevice = inConstant || written(static_cast<CUDADeviceAttr *>(nullptr));
  if (written(static_cast<CUDASharedAttr *>(nullptr))) return shared(variable, use);
  // threadIdx and its kin hold no data.
  if (const RecordDecl *record = type->getAsRecordDecl(); record && record->getName().starts_with("__cuda_builtin_"))
    return ir::zero(ir::Type::Pointer);

  // A small integer table may hold offsets, which the analysis must see. Other tables stay where the user put them.
  const VarDecl *definition = nullptr;
  bool foldable = !onDevice || !type->isArrayType() ||
                  (context_.getBaseElementType(type)->isIntegerType() && sizeOf(type) <= 512 && !inConstant);
  if (foldable && type.isConstant(context_) && variable->getAnyInitializer(definition))
    if (const APValue *value = definition->evaluateValue()) {
      if (!constants_.contains(variable)) {
        llvm::SaveAndRestore target(block_, &prologue_);
        llvm::SaveAndRestore depth(loopDepth_, 0);
        ExprRef table = constants_[variable] = allocate(variable->getName(), definition->getType());
        writeConstant(table, definition->getType(), *value, use);
      }
      return constants_[variable];
    }
  if (!onDevice || variable->isStaticLocal() || type->isReferenceType() || variable->getAccess() == AS_private ||
      variable->getAccess() == AS_protected)
    return refuse(use, "it uses '" + variable->getName() + "', which generated code cannot name");

  ExprRef &address = globals_[variable];
  if (address) return address;
  ir::Variable description{.name = "::",
                           .storage = inConstant ? ir::Storage::Constant : ir::Storage::Device,
                           .size = type->isIncompleteType() ? 0 : sizeOf(type)};
  PrintingPolicy policy = context_.getPrintingPolicy();
  policy.SuppressUnwrittenScope = true;
  llvm::raw_string_ostream name(description.name);
  variable->getNameForDiagnostic(name, policy, true);
  // It is printed as the user declared it only where that type is the one that the IR prints.
  QualType element = type->isArrayType() ? context_.getAsArrayType(type)->getElementType() : type;
  if (element->isBuiltinType() && (element->isFloatingType() || sizeOf(element) <= 4) && !element->isCharType()) {
    description.element = scalarType(element, context_);
    description.scalar = !type->isArrayType();
  }
  return address = ir::addressOf(&kernel_.pool.add(std::move(description)));
}

ExprRef Lowering::shared(const VarDecl *variable, const Expr *use) {
  keepBlocks(use, "it has shared memory of its own");
  ExprRef &address = globals_[variable];
  if (address) return address;
  QualType type = variable->getMostRecentDecl()->getType(), element = context_.getBaseElementType(type);
  ir::Variable description = describe(variable->getName(), element);
  description.storage = ir::Storage::Shared;
  description.size = variable->hasExternalStorage() ? 0 : sizeOf(type);
  description.alignment = context_.getDeclAlign(variable, true).getQuantity();
  if (element->isArithmeticType()) description.element = scalarType(element, context_);
  // Generated code starts all of it at a multiple of 16 bytes.
  if (description.size == 0 && description.alignment > 16) return refuse(use, "it aligns its dynamic shared memory");
  return address = ir::addressOf(&kernel_.pool.add(std::move(description)));
}

void Lowering::bindParameters(const FunctionDecl &function) {
  for (const ParmVarDecl *parameter : function.parameters()) {
    ir::Variable variable = describe(parameter->getName(), parameter->getType());
    variable.argument = static_cast<int>(parameter->getFunctionScopeIndex());
    variable.storage = ir::Storage::ParameterMemory;
    if (parameter->getType()->isReferenceType()) refuse(function.getBody(), "it takes a reference");
    frame().addresses[parameter] = ir::addressOf(&kernel_.pool.add(std::move(variable)));
  }
}

ir::Claim Lowering::lowerClaim(const Claim &claim) {
  ir::Claim lowered{locationOf(claim.range), {}};
  for (const Expr *expr : claim.arguments) {
    constants_.clear();
    ir::Argument argument{.location = locationOf(expr->getSourceRange())};
    ir::Block rest = collect([&] { argument.value = ir::cast(ir::Type::I64, operandValue(expr)); });
    argument.setup = std::exchange(prologue_, {});
    llvm::append_range(argument.setup, rest);
    lowered.arguments.push_back(std::move(argument));
  }
  return lowered;
}

std::optional<ir::Refusal> Lowering::run(const FunctionDecl &function, const KernelClaims &claims) {
  kernel_.name = function.getNameAsString();
  kernel_.location = locationOf(function.getLocation());
  used_.insert(&function);
  frames_.emplace_back().function = &function;
  frame().returnLabel = kernel_.pool.newLabel();
  bindParameters(function);
  ir::Block body = collect([&] { statement(function.getBody()); });
  llvm::append_range(prologue_, body);
  kernel_.body.push_back(ir::scope(frame().returnLabel, std::exchange(prologue_, {})));

  kernel_.reassociates =
      llvm::any_of(claims.defaults, [](const Claim &claim) { return claim.kind == ClaimKind::Reassociate; });
  for (const PointerClaims &pointer : claims.pointers) {
    ir::Claims lowered{.name = pointer.declaration->getNameAsString(),
                       .argument = static_cast<int>(pointer.parameter->getFunctionScopeIndex()),
                       .argumentOffset = pointer.offset};
    for (const Claim &claim : llvm::concat<const Claim>(claims.defaults, pointer.claims))
      if (claim.kind == ClaimKind::Block || claim.kind == ClaimKind::Permutation)
        (claim.kind == ClaimKind::Block ? lowered.block : lowered.permutation) = lowerClaim(claim);
      else if (claim.kind == ClaimKind::Adjacency || claim.kind == ClaimKind::Traversal)
        (claim.kind == ClaimKind::Adjacency ? lowered.adjacency : lowered.traversal) = lowerClaim(claim);
      else if (claim.kind != ClaimKind::Reassociate)
        (claim.kind == ClaimKind::Window      ? lowered.window
         : claim.kind == ClaimKind::Injective ? lowered.injective
         : claim.kind == ClaimKind::Irregular ? lowered.irregular
         : claim.kind == ClaimKind::Reductive ? lowered.reductive
         : claim.kind == ClaimKind::Append    ? lowered.append
         : claim.kind == ClaimKind::Scatter   ? lowered.scatter
                                              : lowered.shape) = lowerClaim(claim);
    QualType element = context_.getBaseElementType(pointer.declaration->getType())->getPointeeType();
    if (!element.isNull() && !element->isIncompleteType())
      lowered.elementBytes = std::max<std::int64_t>(sizeOf(element), 1);
    kernel_.claims.push_back(std::move(lowered));
  }
  return refusal_;
}

std::optional<ir::Refusal> lower(const FunctionDecl &function, const KernelClaims &claims, ir::Kernel &kernel,
                                 UsedDeclarations &used) {
  return Lowering(function.getASTContext(), kernel, used).run(function, claims);
}

} // namespace mapsc::frontend
