// Operations that C++ leaves undefined and a GPU defines.
#pragma once
#include "executor_calls.h"

namespace mapsc::cpu {

// Truncates and saturates, as PTX's cvt.rzi does.
llvm::Value *floatToInteger(Builder &builder, llvm::Value *value, llvm::Type *type, bool isSigned);

// A shift by the width or more moves every bit out.
llvm::Value *clampedShift(Builder &builder, llvm::Instruction::BinaryOps opcode, llvm::Value *value,
                          llvm::Value *amount);

// A quotient or remainder that never traps. Division by zero gives all ones.
llvm::Value *totalDivision(Builder &builder, llvm::Instruction::BinaryOps opcode, llvm::Value *left,
                           llvm::Value *right);

} // namespace mapsc::cpu
