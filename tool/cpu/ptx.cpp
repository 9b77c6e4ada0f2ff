// Parses PTX statements and keeps their registers.
#include "ptx.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace mapsc::cpu::ptx {
namespace {

constexpr StringLiteral blanks = " \t\r\n";

std::optional<Type> parseType(StringRef name) {
  if (name == "pred") return Type{.bits = 1};
  Type type;
  if (name.consume_back("x2")) type.lanes = 2;
  if (name == "bf16") return Type{Type::Float, 16, type.lanes, Format::BFloat};
  if (name.consume_front("f"))
    type.kind = Type::Float;
  else if (name.consume_front("s"))
    type.kind = Type::Signed;
  else if (!name.consume_front("u") && !name.consume_front("b"))
    return std::nullopt;
  if (name.getAsInteger(10, type.bits) || type.bits > 64) return std::nullopt;
  if (type.lanes > 1 && type.kind != Type::Float) return std::nullopt;
  type.format = type.bits == 16 ? Format::Half : type.bits == 32 ? Format::Single : Format::Double;
  return type;
}

std::optional<std::uint64_t> parseLiteral(StringRef text) {
  const bool negative = text.consume_front("-");
  const bool floatBits = text.consume_front_insensitive("0f") || text.consume_front_insensitive("0d");
  text.consume_back("U");
  std::uint64_t value = 0;
  if (text.getAsInteger(floatBits ? 16 : 0, value)) return std::nullopt;
  return negative ? -value : value;
}

std::string withoutComments(StringRef text) {
  std::string result;
  for (StringRef line : split(text, '\n')) (result += line.split("//").first) += ' ';
  return result;
}

std::string operandName(unsigned index) { return "$" + std::to_string(index); }

Value *toBits(Builder &builder, Value *value) {
  if (value->getType()->isPointerTy()) return builder.CreatePtrToInt(value, builder.getInt64Ty());
  return builder.CreateBitCast(value, builder.getIntNTy(value->getType()->getPrimitiveSizeInBits()));
}

Value *readAs(Builder &builder, Registers &registers, unsigned index, llvm::Type *type) {
  return builder.CreateBitOrPointerCast(
      registers.read(operandName(index), type->isPointerTy() ? 64 : type->getPrimitiveSizeInBits()), type);
}

bool emitStatement(StringRef text, Builder &builder, Registers &registers) {
  Instruction *end = &*builder.GetInsertPoint();
  if (text.consume_front("@")) {
    const StringRef guard = text.take_front(text.find_first_of(blanks));
    text = text.drop_front(guard.size()).ltrim();
    builder.SetInsertPoint(SplitBlockAndInsertIfThen(registers.read(guard, 1), end, false));
  }
  Statement statement(text, builder, registers);
  return (emitMemory(statement) || emitCollective(statement) || emitFloat(statement) || emitSimd(statement) ||
          emitInteger(statement)) &&
         statement.understood();
}

} // namespace

SmallVector<StringRef> splitOperands(StringRef text) {
  SmallVector<StringRef> operands;
  for (text = text.trim(); !text.empty();) {
    const size_t comma = text.find(',', text.starts_with("{") ? text.find('}') : 0);
    operands.push_back(text.take_front(comma).trim());
    text = text.substr(comma).substr(1).ltrim();
  }
  return operands;
}

SmallVector<StringRef> partsOf(StringRef operand) {
  if (operand.starts_with("{")) return splitOperands(operand.drop_front().drop_back());
  return {operand};
}

Value *Registers::read(StringRef operand, unsigned bits) {
  IntegerType *type = builder_.getIntNTy(bits);
  if (operand.consume_front("!")) return builder_.CreateNot(read(operand.ltrim(), bits));
  if (operand.consume_front("[")) {
    Value *address = ConstantInt::get(type, 0);
    for (StringRef term : split(operand.drop_back(), '+'))
      address = builder_.CreateAdd(address, read(term.trim(), bits));
    return address;
  }
  if (!operand.starts_with("{")) return builder_.CreateZExtOrTrunc(readScalar(operand), type);
  const auto parts = partsOf(operand);
  Value *whole = ConstantInt::get(type, 0);
  for (auto [index, part] : enumerate(parts)) {
    const unsigned partBits = bits / parts.size();
    whole =
        builder_.CreateOr(whole, builder_.CreateShl(builder_.CreateZExt(read(part, partBits), type), index * partBits));
  }
  return whole;
}

Value *Registers::readScalar(StringRef operand) {
  if (Value *slot = slots_.lookup(operand)) return builder_.CreateLoad(builder_.getInt64Ty(), slot);
  if (std::optional<std::uint64_t> literal = parseLiteral(operand)) return builder_.getInt64(*literal);
  if (Value *special = readSpecial(operand)) return special;
  sawUnknown_ = true;
  return builder_.getInt64(0);
}

Value *Registers::readSpecial(StringRef name) {
  if (name == "WARP_SZ" || name == "%warpsize") return builder_.getInt32(32);
  // Cooperative groups always ask for this, and use it only for tiles wider than a warp. The last slot is empty.
  if (name == "%reserved_smem_offset_1") return builder_.getInt32(sharedWindow + (sharedSlots - 1) * sharedSlotBytes);
  if (name == "%smid") return builder_.getInt32(0);
  if (name == "%clock" || name == "%clock64") return builder_.CreateIntrinsic(Intrinsic::readcyclecounter, {});
  auto load = [&](unsigned index) {
    llvm::Type *word = builder_.getInt32Ty();
    Constant *registers = executorVariable(builder_, "Registers", ArrayType::get(word, RegisterCount));
    return builder_.CreateLoad(word, builder_.CreateConstGEP1_32(word, registers, index));
  };
  const auto [vector, axis] = name.split('.');
  const unsigned first = StringSwitch<unsigned>(vector)
                             .Case("%tid", ThreadIdx)
                             .Case("%ntid", BlockDim)
                             .Case("%ctaid", BlockIdx)
                             .Case("%nctaid", GridDim)
                             .Default(RegisterCount);
  if (first != RegisterCount && is_contained({"x", "y", "z"}, axis)) return load(first + axis[0] - 'x');
  if (name == "%dynamic_smem_size") return load(DynamicShared);
  if (name == "%warpid") return builder_.CreateLShr(load(FlatThread), 5);
  if (!name.consume_front("%lane")) return nullptr;
  Value *lane = builder_.CreateAnd(load(FlatThread), 31);
  Value *own = builder_.CreateShl(builder_.getInt32(1), lane), *below = builder_.CreateSub(own, builder_.getInt32(1));
  Value *upToOwn = builder_.CreateOr(below, own);
  return StringSwitch<Value *>(name)
      .Case("id", lane)
      .Case("mask_eq", own)
      .Case("mask_lt", below)
      .Case("mask_le", upToOwn)
      .Case("mask_ge", builder_.CreateNot(below))
      .Case("mask_gt", builder_.CreateNot(upToOwn))
      .Default(nullptr);
}

void Registers::write(StringRef operand, Value *value) {
  if (operand.starts_with("{")) {
    const auto parts = partsOf(operand);
    for (auto [index, part] : enumerate(parts)) {
      const unsigned partBits = value->getType()->getIntegerBitWidth() / parts.size();
      write(part, builder_.CreateTrunc(builder_.CreateLShr(value, index * partBits), builder_.getIntNTy(partBits)));
    }
    return;
  }
  Value *&slot = slots_[operand];
  if (!slot) {
    BasicBlock &entry = builder_.GetInsertBlock()->getParent()->getEntryBlock();
    slot = Builder(&entry, entry.begin()).CreateAlloca(builder_.getInt64Ty());
  }
  builder_.CreateStore(builder_.CreateZExtOrTrunc(value, builder_.getInt64Ty()), slot);
}

Statement::Statement(StringRef text, Builder &builder, Registers &registers) : builder(builder), registers(registers) {
  const StringRef opcode = text.take_front(text.find_first_of(" \t\r\n{[$%"));
  operands = splitOperands(text.drop_front(opcode.size()));
  SmallVector<StringRef> words;
  opcode.split(words, '.');
  name = words.front();
  bool typed = false;
  for (const StringRef word : drop_begin(words)) {
    if (const std::optional<Type> parsed = parseType(word)) {
      type = *parsed;
      if (!std::exchange(typed, true)) resultType = type;
    } else {
      modifiers_.push_back(word);
    }
  }
  unread_ = modifiers_;
}

bool Statement::has(StringRef modifier) {
  erase(unread_, modifier);
  return is_contained(modifiers_, modifier);
}

void Statement::ignore(ArrayRef<StringRef> modifiers) {
  for (const StringRef modifier : modifiers) has(modifier);
}

bool Statement::write(Value *value, Value *predicate) {
  const auto [first, second] = operand(0).split('|');
  registers.write(first.trim(), value);
  if (predicate && !second.empty()) registers.write(second.trim(), predicate);
  return true;
}

Function *translate(Module &module, StringRef text, FunctionType *type,
                    const InlineAsm::ConstraintInfoVector &constraints) {
  Function *function = Function::Create(type, GlobalValue::InternalLinkage, "ptx", module);
  function->addFnAttr(Attribute::AlwaysInline);
  Builder builder(BasicBlock::Create(module.getContext(), "", function));
  Instruction *end = builder.CreateUnreachable();
  builder.SetInsertPoint(end);

  llvm::Type *resultType = type->getReturnType();
  const unsigned results = resultType->isStructTy() ? resultType->getStructNumElements() : !resultType->isVoidTy();
  Registers registers(builder);
  for (Argument &argument : function->args())
    registers.write(operandName(results + argument.getArgNo()), toBits(builder, &argument));
  for (auto [index, constraint] : enumerate(constraints))
    if (constraint.hasMatchingInput())
      registers.write(operandName(index), registers.read(operandName(constraint.MatchingInput), 64));

  // A register comes into being when it is first written, so declarations and scopes need no attention.
  bool known = true;
  const std::string code = withoutComments(text);
  for (StringRef statement : split(code, ';')) {
    statement = statement.ltrim("{} \t\r\n").rtrim();
    if (!statement.empty() && !statement.starts_with(".reg"))
      known = known && emitStatement(statement, builder, registers);
    builder.SetInsertPoint(end);
  }

  Value *result = results ? PoisonValue::get(resultType) : nullptr;
  if (resultType->isStructTy())
    for (unsigned i = 0; i < results; ++i)
      result = builder.CreateInsertValue(result, readAs(builder, registers, i, resultType->getStructElementType(i)), i);
  else if (results)
    result = readAs(builder, registers, 0, resultType);
  ReplaceInstWithInst(end, ReturnInst::Create(module.getContext(), result));
  if (known && !registers.sawUnknownOperand()) return function;
  function->eraseFromParent();
  return nullptr;
}

} // namespace mapsc::cpu::ptx
