#include "frontend/lower_context.h"

#include <llvm/ADT/StringSwitch.h>

namespace mapsc::frontend {

using namespace clang;

std::optional<ir::Type> scalarType(QualType type, const ASTContext &context) {
  using enum ir::Type;
  if (type->isPointerType() || type->isReferenceType() || type->isNullPtrType()) return Pointer;
  if (type->isBooleanType()) return Bool;
  if (type->isSpecificBuiltinType(BuiltinType::Float)) return F32;
  if (type->isSpecificBuiltinType(BuiltinType::Double)) return F64;
  if (type->isIntegralOrEnumerationType()) {
    bool isSigned = type->isSignedIntegerOrEnumerationType();
    switch (context.getTypeSize(type)) {
    case 8: return isSigned ? I8 : U8;
    case 16: return isSigned ? I16 : U16;
    case 32: return isSigned ? I32 : U32;
    case 64: return isSigned ? I64 : U64;
    default: return std::nullopt;
    }
  }
  const RecordDecl *record = type->getAsRecordDecl();
  if (!record || !record->getIdentifier()) return std::nullopt;
  return llvm::StringSwitch<std::optional<ir::Type>>(record->getName())
      .Case("__half", Half)
      .Case("__half2", Half2)
      .Case("__nv_bfloat16", Bfloat)
      .Case("__nv_bfloat162", Bfloat2)
      .Default(std::nullopt);
}

namespace {

bool addLeaves(QualType type, const ASTContext &context, std::int64_t offset, const std::string &suffix,
               std::vector<Leaf> &leaves) {
  if (auto scalar = scalarType(type, context)) {
    std::optional<ir::Type> element;
    if (QualType pointee = type->getPointeeType(); !pointee.isNull())
      element = scalarType(context.getBaseElementType(pointee), context);
    leaves.push_back({offset, *scalar, {suffix, element == ir::Type::Pointer ? std::nullopt : element}});
    return leaves.size() <= maxCopiedScalars;
  }
  if (const ConstantArrayType *array = context.getAsConstantArrayType(type)) {
    std::int64_t size = context.getTypeSizeInChars(array->getElementType()).getQuantity();
    for (std::int64_t index = 0; index < array->getSExtSize(); ++index)
      if (!addLeaves(array->getElementType(), context, offset + index * size, suffix + "_" + std::to_string(index),
                     leaves))
        return false;
    return true;
  }
  const CXXRecordDecl *record = type->getAsCXXRecordDecl();
  if (!record || !record->hasDefinition() || record->isDynamicClass()) return false;
  if (record->isUnion()) {
    std::int64_t bits = std::min(context.getTypeAlign(type), 64U);
    QualType word = context.getIntTypeForBitwidth(bits, /*Signed=*/false);
    llvm::APInt count(64, context.getTypeSize(type) / bits);
    return addLeaves(context.getConstantArrayType(word, count, nullptr, ArraySizeModifier::Normal, 0), context, offset,
                     suffix, leaves);
  }
  for (const CXXBaseSpecifier &base : record->bases())
    if (!addLeaves(base.getType(), context, offset + offsetOf(base.getType(), record), suffix, leaves)) return false;
  return llvm::all_of(record->fields(), [&](const FieldDecl *field) {
    std::string name = field->getIdentifier() ? "_" + field->getName().trim('_').str() : "";
    return !field->isBitField() &&
           addLeaves(field->getType(), context, offset + offsetOf(field), suffix + name, leaves);
  });
}

} // namespace

std::optional<std::vector<Leaf>> leavesOf(QualType type, const ASTContext &context) {
  std::vector<Leaf> leaves;
  if (!addLeaves(type, context, 0, "", leaves)) return std::nullopt;
  return leaves;
}

} // namespace mapsc::frontend
