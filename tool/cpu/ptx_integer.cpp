// PTX's integer, bit and move instructions.
#include "arithmetic.h"
#include "ptx.h"

using namespace llvm;

namespace mapsc::cpu::ptx {
namespace {

constexpr StringLiteral carryFlag = "%carry";

bool isSigned(const Statement &s) { return s.type.kind == Type::Signed; }

Value *resize(Statement &s, Value *value, unsigned bits) {
  return s.builder.CreateIntCast(value, s.builder.getIntNTy(bits), isSigned(s));
}

Value *atMost(Builder &b, Value *value, unsigned limit) {
  return b.CreateBinaryIntrinsic(Intrinsic::umin, value, ConstantInt::get(value->getType(), limit));
}

// Adds or subtracts one bit wider than the operands, so that the top bit is the carry.
bool addWithCarry(Statement &s, Instruction::BinaryOps opcode, Value *left, Value *right) {
  Builder &b = s.builder;
  const unsigned bits = left->getType()->getIntegerBitWidth();
  llvm::Type *wide = b.getIntNTy(bits + 1);
  Value *sum = b.CreateBinOp(opcode, b.CreateZExt(left, wide), b.CreateZExt(right, wide));
  if (s.name.ends_with("c")) sum = b.CreateBinOp(opcode, sum, s.registers.read(carryFlag, bits + 1));
  if (s.has("cc")) s.registers.write(carryFlag, b.CreateLShr(sum, bits));
  return s.write(b.CreateTrunc(sum, left->getType()));
}

bool add(Statement &s) {
  return addWithCarry(s, s.name.starts_with("add") ? Instruction::Add : Instruction::Sub, s.read(1), s.read(2));
}

bool multiply(Statement &s) {
  Builder &b = s.builder;
  const unsigned bits = s.type.bits, factorBits = s.name.ends_with("24") ? 24 : bits;
  Value *product = b.CreateMul(resize(s, s.read(1, factorBits), 2 * bits), resize(s, s.read(2, factorBits), 2 * bits));
  if (s.has("hi")) product = b.CreateLShr(product, 2 * factorBits - bits);
  s.ignore({"lo"});
  product = resize(s, product, s.has("wide") ? 2 * bits : bits);
  if (s.name.starts_with("mul")) return s.write(product);
  return addWithCarry(s, Instruction::Add, product, s.read(3, product->getType()->getIntegerBitWidth()));
}

bool divide(Statement &s) {
  const auto opcode = s.name == "div" ? (isSigned(s) ? Instruction::SDiv : Instruction::UDiv)
                                      : (isSigned(s) ? Instruction::SRem : Instruction::URem);
  return s.write(totalDivision(s.builder, opcode, s.read(1), s.read(2)));
}

Value *minimum(Statement &s, Value *left, Value *right) {
  return s.builder.CreateBinaryIntrinsic(isSigned(s) ? Intrinsic::smin : Intrinsic::umin, left, right);
}

Value *maximum(Statement &s, Value *left, Value *right) {
  return s.builder.CreateBinaryIntrinsic(isSigned(s) ? Intrinsic::smax : Intrinsic::umax, left, right);
}

bool sumOfDifference(Statement &s) {
  Value *left = s.read(1), *right = s.read(2);
  return s.write(s.builder.CreateAdd(s.builder.CreateSub(maximum(s, left, right), minimum(s, left, right)), s.read(3)));
}

bool shift(Statement &s) {
  const auto opcode = s.name == "shl" ? Instruction::Shl : isSigned(s) ? Instruction::AShr : Instruction::LShr;
  Value *amount = resize(s, atMost(s.builder, s.read(2, 32), s.type.bits), s.type.bits);
  return s.write(clampedShift(s.builder, opcode, s.read(1), amount));
}

Value *joinWords(Statement &s) {
  Builder &b = s.builder;
  return b.CreateOr(b.CreateZExt(s.read(1), b.getInt64Ty()), b.CreateShl(s.read(2, 64), 32));
}

bool funnelShift(Statement &s) {
  Builder &b = s.builder;
  Value *amount = b.CreateZExt(s.has("wrap") ? b.CreateAnd(s.read(3), 31) : atMost(b, s.read(3), 32), b.getInt64Ty());
  s.ignore({"clamp", "r"});
  Value *shifted =
      s.has("l") ? b.CreateLShr(b.CreateShl(joinWords(s), amount), 32) : b.CreateLShr(joinWords(s), amount);
  return s.write(b.CreateTrunc(shifted, b.getInt32Ty()));
}

bool permuteBytes(Statement &s) {
  Builder &b = s.builder;
  Value *bytes = joinWords(s), *result = b.getInt32(0);
  for (std::uint64_t i = 0; i < 4; ++i) {
    Value *selector = b.CreateLShr(s.read(3, 64), 4 * i);
    Value *byte = b.CreateTrunc(b.CreateLShr(bytes, b.CreateShl(b.CreateAnd(selector, 7), 3)), b.getInt8Ty());
    byte = b.CreateSelect(b.CreateIsNull(b.CreateAnd(selector, 8)), byte, b.CreateAShr(byte, 7));
    result = b.CreateOr(result, b.CreateShl(b.CreateZExt(byte, b.getInt32Ty()), 8 * i));
  }
  return s.write(result);
}

Value *byteOperand(Statement &s, unsigned index) { return s.builder.CreateAnd(s.read(index), 0xff); }

Value *lowBits(Statement &s, Value *count) {
  return s.builder.CreateNot(
      clampedShift(s.builder, Instruction::Shl, Constant::getAllOnesValue(count->getType()), count));
}

bool extractField(Statement &s) {
  if (isSigned(s)) return false;
  Value *shifted = clampedShift(s.builder, Instruction::LShr, s.read(1), byteOperand(s, 2));
  return s.write(s.builder.CreateAnd(shifted, lowBits(s, byteOperand(s, 3))));
}

bool insertField(Statement &s) {
  Builder &b = s.builder;
  Value *mask = clampedShift(b, Instruction::Shl, lowBits(s, byteOperand(s, 4)), byteOperand(s, 3));
  Value *field = clampedShift(b, Instruction::Shl, s.read(1), byteOperand(s, 3));
  return s.write(b.CreateOr(b.CreateAnd(field, mask), b.CreateAnd(s.read(2), b.CreateNot(mask))));
}

bool makeMask(Statement &s) {
  return s.has("clamp") && s.write(clampedShift(s.builder, Instruction::Shl, lowBits(s, s.read(2)), s.read(1)));
}

Value *leadingZeros(Statement &s) {
  return resize(s, s.builder.CreateBinaryIntrinsic(Intrinsic::ctlz, s.read(1), s.builder.getFalse()), 32);
}

bool findHighestBit(Statement &s) {
  if (isSigned(s)) return false;
  Builder &b = s.builder;
  Value *found = s.has("shiftamt") ? leadingZeros(s) : b.CreateSub(b.getInt32(s.type.bits - 1), leadingZeros(s));
  return s.write(b.CreateSelect(b.CreateIsNull(s.read(1)), b.getInt32(~0U), found));
}

bool lookUpLogic(Statement &s) {
  Builder &b = s.builder;
  Value *result = b.getInt32(0);
  for (unsigned row = 0; row < 8; ++row) {
    Value *term = b.CreateNeg(b.CreateAnd(b.CreateLShr(s.read(4), row), 1));
    for (unsigned input = 1; input <= 3; ++input)
      term = b.CreateAnd(term, (row >> (3 - input) & 1) != 0 ? s.read(input) : b.CreateNot(s.read(input)));
    result = b.CreateOr(result, term);
  }
  return s.write(result);
}

bool dotOfBytes(Statement &s) {
  Builder &b = s.builder;
  auto byte = [&](unsigned operand, std::uint64_t i, const Type &type) {
    Value *part = b.CreateTrunc(b.CreateLShr(s.read(operand), 8 * i), b.getInt8Ty());
    return b.CreateIntCast(part, b.getInt32Ty(), type.kind == Type::Signed);
  };
  Value *sum = s.read(3);
  for (unsigned i = 0; i < 4; ++i) sum = b.CreateAdd(sum, b.CreateMul(byte(1, i, s.resultType), byte(2, i, s.type)));
  return s.write(sum);
}

bool setPredicate(Statement &s) {
  Value *holds = compare(s, s.read(1), s.read(2));
  return holds && s.operands.size() == 3 && s.write(holds, s.builder.CreateNot(holds));
}

bool convert(Statement &s) {
  Value *value = resize(s, s.read(1), s.resultType.bits);
  return s.write(s.builder.CreateIntCast(value, s.builder.getInt64Ty(), s.resultType.kind == Type::Signed));
}

using Emitter = bool (*)(Statement &);

const StringMap<Emitter> &emitters() {
  static const StringMap<Emitter> table{
      {"add", add},
      {"addc", add},
      {"sub", add},
      {"subc", add},
      {"mul", multiply},
      {"mul24", multiply},
      {"mad", multiply},
      {"madc", multiply},
      {"div", divide},
      {"rem", divide},
      {"sad", sumOfDifference},
      {"shl", shift},
      {"shr", shift},
      {"shf", funnelShift},
      {"prmt", permuteBytes},
      {"bfe", extractField},
      {"bfi", insertField},
      {"bmsk", makeMask},
      {"bfind", findHighestBit},
      {"lop3", lookUpLogic},
      {"dp4a", dotOfBytes},
      {"setp", setPredicate},
      {"cvt", convert},
      {"min", [](Statement &s) { return s.write(minimum(s, s.read(1), s.read(2))); }},
      {"max", [](Statement &s) { return s.write(maximum(s, s.read(1), s.read(2))); }},
      {"neg", [](Statement &s) { return s.write(s.builder.CreateNeg(s.read(1))); }},
      {"abs", [](Statement &s) { return s.write(maximum(s, s.read(1), s.builder.CreateNeg(s.read(1)))); }},
      {"and", [](Statement &s) { return s.write(s.builder.CreateAnd(s.read(1), s.read(2))); }},
      {"or", [](Statement &s) { return s.write(s.builder.CreateOr(s.read(1), s.read(2))); }},
      {"xor", [](Statement &s) { return s.write(s.builder.CreateXor(s.read(1), s.read(2))); }},
      {"not", [](Statement &s) { return s.write(s.builder.CreateNot(s.read(1))); }},
      {"clz", [](Statement &s) { return s.write(leadingZeros(s)); }},
      {"popc", [](Statement &s) { return s.write(s.builder.CreateUnaryIntrinsic(Intrinsic::ctpop, s.read(1))); }},
      {"brev", [](Statement &s) { return s.write(s.builder.CreateUnaryIntrinsic(Intrinsic::bitreverse, s.read(1))); }},
  };
  return table;
}

} // namespace

Value *compare(Statement &s, Value *left, Value *right) {
  using P = CmpInst::Predicate;
  std::optional<P> predicate;
  if (s.type.kind == Type::Float) {
    predicate = s.choose<P>({{"eq", P::FCMP_OEQ},
                             {"ne", P::FCMP_ONE},
                             {"lt", P::FCMP_OLT},
                             {"le", P::FCMP_OLE},
                             {"gt", P::FCMP_OGT},
                             {"ge", P::FCMP_OGE},
                             {"equ", P::FCMP_UEQ},
                             {"neu", P::FCMP_UNE},
                             {"ltu", P::FCMP_ULT},
                             {"leu", P::FCMP_ULE},
                             {"gtu", P::FCMP_UGT},
                             {"geu", P::FCMP_UGE},
                             {"num", P::FCMP_ORD},
                             {"nan", P::FCMP_UNO}});
  } else {
    predicate = s.choose<P>({{"eq", P::ICMP_EQ},
                             {"ne", P::ICMP_NE},
                             {"lt", P::ICMP_ULT},
                             {"le", P::ICMP_ULE},
                             {"gt", P::ICMP_UGT},
                             {"ge", P::ICMP_UGE}});
    if (predicate && isSigned(s)) predicate = ICmpInst::getSignedPredicate(*predicate);
  }
  return predicate ? s.builder.CreateCmp(*predicate, left, right) : nullptr;
}

bool emitInteger(Statement &s) {
  if (s.name == "mov") return s.write(s.read(1));
  if (s.name == "selp") return s.write(s.builder.CreateSelect(s.read(3, 1), s.read(1), s.read(2)));
  const Emitter emit = emitters().lookup(s.name);
  return emit && s.type.kind != Type::Float && s.resultType.kind != Type::Float && emit(s);
}

} // namespace mapsc::cpu::ptx
