// Translates straight-line PTX to host IR. NVVM's intrinsics take the same road, spelt as PTX.
#pragma once
#include "executor_calls.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/IR/InlineAsm.h>

namespace mapsc::cpu::ptx {

// Returns a function that does what the text does, or null if some part of it is unknown. As in inline assembly,
// $0, $1... are the results and then the arguments.
llvm::Function *translate(llvm::Module &module, llvm::StringRef text, llvm::FunctionType *type,
                          const llvm::InlineAsm::ConstraintInfoVector &constraints);

struct Type {
  enum Kind : std::uint8_t { Unsigned, Signed, Float } kind = Unsigned;
  unsigned bits = 32; // of one lane
  unsigned lanes = 1;
  Format format = Format::Single;
};

// Registers hold raw bits, zero-extended to 64.
class Registers {
public:
  explicit Registers(Builder &builder) : builder_(builder) {}

  // An operand is a register, a literal, a special register, an [address] or a {list} of parts.
  llvm::Value *read(llvm::StringRef operand, unsigned bits);
  void write(llvm::StringRef operand, llvm::Value *value);
  [[nodiscard]] bool sawUnknownOperand() const { return sawUnknown_; }

private:
  llvm::Value *readScalar(llvm::StringRef operand);
  llvm::Value *readSpecial(llvm::StringRef name);

  Builder &builder_;
  llvm::StringMap<llvm::Value *> slots_;
  bool sawUnknown_ = false;
};

// Splits "a, {b, c}" at its outer commas.
llvm::SmallVector<llvm::StringRef> splitOperands(llvm::StringRef text);

// The parts of "{a, b}", or the operand alone.
llvm::SmallVector<llvm::StringRef> partsOf(llvm::StringRef operand);

// One instruction, such as "cvt.rn.f16.f32 a, b", and the place to emit it.
class Statement {
public:
  Statement(llvm::StringRef text, Builder &builder, Registers &registers);

  // Asking for a modifier marks it as understood; a statement with any other is rejected.
  bool has(llvm::StringRef modifier);
  void ignore(llvm::ArrayRef<llvm::StringRef> modifiers);
  template <class T> std::optional<T> choose(std::initializer_list<std::pair<llvm::StringRef, T>> choices) {
    for (const auto &[modifier, value] : choices)
      if (has(modifier)) return value;
    return std::nullopt;
  }
  [[nodiscard]] bool understood() const { return unread_.empty(); }

  [[nodiscard]] llvm::StringRef operand(unsigned index) const { return index < operands.size() ? operands[index] : ""; }
  llvm::Value *read(unsigned index, unsigned bits) { return registers.read(operand(index), bits); }
  llvm::Value *read(unsigned index) { return read(index, type.bits * type.lanes); }
  // Writes the first operand, which may be "value|predicate". Returns true, for the emitters to return.
  bool write(llvm::Value *value, llvm::Value *predicate = nullptr);

  Builder &builder;
  Registers &registers;
  llvm::StringRef name;
  Type resultType, type; // the first type named, and the last
  llvm::SmallVector<llvm::StringRef> operands;

private:
  llvm::SmallVector<llvm::StringRef> modifiers_, unread_;
};

// Each returns false for an instruction that is not of its family.
bool emitInteger(Statement &statement);
bool emitSimd(Statement &statement);
bool emitFloat(Statement &statement);
bool emitMemory(Statement &statement);
bool emitCollective(Statement &statement);

// Applies the statement's comparison to two integers or two floats; null if it names none.
llvm::Value *compare(Statement &statement, llvm::Value *left, llvm::Value *right);

// The sum of two packed floats of the statement's type, as bits.
llvm::Value *addFloats(Statement &statement, llvm::Value *left, llvm::Value *right);

} // namespace mapsc::cpu::ptx
