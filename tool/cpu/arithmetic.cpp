#include "arithmetic.h"

#include "passes.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace mapsc::cpu {

Value *floatToInteger(Builder &builder, Value *value, Type *type, bool isSigned) {
  Value *result = builder.CreateIntrinsic(type, isSigned ? Intrinsic::fptosi_sat : Intrinsic::fptoui_sat, {value});
  const unsigned bits = type->getScalarSizeInBits();
  if (bits < 64 && value->getType()->getScalarSizeInBits() < 64) return result;
  // With a 64-bit source or result, NaN becomes the top bit and not zero.
  return builder.CreateSelect(builder.CreateFCmpUNO(value, value), ConstantInt::get(type, APInt::getSignMask(bits)),
                              result);
}

Value *clampedShift(Builder &builder, Instruction::BinaryOps opcode, Value *value, Value *amount) {
  Type *type = value->getType();
  Value *last = ConstantInt::get(type, type->getScalarSizeInBits() - 1);
  Value *fits = builder.CreateICmpULE(amount, last);
  Value *shifted = builder.CreateBinOp(opcode, value, builder.CreateSelect(fits, amount, last));
  return opcode == Instruction::AShr ? shifted : builder.CreateSelect(fits, shifted, Constant::getNullValue(type));
}

Value *totalDivision(Builder &builder, Instruction::BinaryOps opcode, Value *left, Value *right) {
  Type *type = left->getType();
  Value *ones = Constant::getAllOnesValue(type), *byZero = builder.CreateIsNull(right), *traps = byZero;
  if (opcode == Instruction::SDiv || opcode == Instruction::SRem) {
    Value *lowest = ConstantInt::get(type, APInt::getSignMask(type->getScalarSizeInBits()));
    traps = builder.CreateOr(traps,
                             builder.CreateAnd(builder.CreateICmpEQ(left, lowest), builder.CreateICmpEQ(right, ones)));
  }
  Value *result = builder.CreateBinOp(opcode, left, builder.CreateSelect(traps, ConstantInt::get(type, 1), right));
  return builder.CreateSelect(byZero, ones, result);
}

namespace {

// Returns null where the instruction already means the same on both machines.
Value *definedForm(Builder &builder, Instruction &instruction) {
  Type *type = instruction.getType();
  if (isa<FPToSIInst, FPToUIInst>(instruction)) {
    // nvcc converts to 32 bits, and then drops the high ones.
    Type *wide = type->getWithNewBitWidth(std::max(32U, type->getScalarSizeInBits()));
    return builder.CreateTrunc(floatToInteger(builder, instruction.getOperand(0), wide, isa<FPToSIInst>(instruction)),
                               type);
  }
  if (auto *binary = dyn_cast<BinaryOperator>(&instruction)) {
    Value *left = binary->getOperand(0), *right = binary->getOperand(1);
    if (binary->isShift()) return clampedShift(builder, binary->getOpcode(), left, right);
    if (binary->isIntDivRem()) return totalDivision(builder, binary->getOpcode(), left, right);
  }
  if (auto *call = dyn_cast<IntrinsicInst>(&instruction)) {
    const SmallVector<Value *> arguments(call->args());
    switch (call->getIntrinsicID()) {
    case Intrinsic::fmuladd: return builder.CreateIntrinsic(type, Intrinsic::fma, arguments);
    // A GPU orders -0 before +0.
    case Intrinsic::minnum: return builder.CreateIntrinsic(type, Intrinsic::minimumnum, arguments);
    case Intrinsic::maxnum: return builder.CreateIntrinsic(type, Intrinsic::maximumnum, arguments);
    default: break;
    }
  }
  return nullptr;
}

} // namespace

void defineArithmetic(Module &module) {
  for (Function &function : module)
    for (Instruction &instruction : make_early_inc_range(instructions(function))) {
      Builder builder(&instruction);
      if (Value *defined = definedForm(builder, instruction)) {
        instruction.replaceAllUsesWith(defined);
        instruction.eraseFromParent();
      }
    }
}

} // namespace mapsc::cpu
