// PTX's floating-point instructions. The approximate ones are computed as well as the host can.
#include "arithmetic.h"
#include "ptx.h"

#include <llvm/ADT/StringSwitch.h>

using namespace llvm;

namespace mapsc::cpu::ptx {
namespace {

Value *callPure(Builder &b, StringRef name, llvm::Type *result, ArrayRef<Value *> arguments) {
  CallInst *call = callExecutor(b, name, result, arguments);
  call->setDoesNotAccessMemory();
  return call;
}

Value *toDouble(Builder &b, Value *value) { return b.CreateFPExt(value, b.getDoubleTy()); }

Rounding roundingOf(Statement &s) {
  s.ignore({"rn", "approx", "full"});
  return s.choose<Rounding>({{"rz", Rounding::Zero}, {"rm", Rounding::Down}, {"rp", Rounding::Up}})
      .value_or(Rounding::Nearest);
}

Value *flush(Statement &s, Value *value) {
  if (!s.has("ftz") || !value->getType()->isFloatTy()) return value;
  Builder &b = s.builder;
  return b.CreateSelect(b.createIsFPClass(value, fcSubnormal),
                        b.CreateCopySign(ConstantFP::getZero(value->getType()), value), value);
}

Value *laneOf(Builder &b, Value *bits, const Type &type, std::uint64_t lane) {
  return b.CreateTrunc(b.CreateLShr(bits, lane * type.bits), b.getIntNTy(type.bits));
}

// 16-bit floats are computed as doubles.
Value *decode(Statement &s, Value *bits, unsigned lane) {
  Builder &b = s.builder;
  bits = laneOf(b, bits, s.type, lane);
  if (s.type.bits == 16)
    return callPure(b, "Widen", b.getDoubleTy(), {b.CreateZExt(bits, b.getInt64Ty()), enumerator(b, s.type.format)});
  return flush(s, b.CreateBitCast(bits, s.type.bits == 32 ? b.getFloatTy() : b.getDoubleTy()));
}

Value *encode(Statement &s, Value *value) {
  Builder &b = s.builder;
  const Type &type = s.resultType;
  const Rounding rounding = roundingOf(s);
  Value *zero = ConstantFP::getZero(value->getType());
  if (s.has("sat")) value = b.CreateMinimumNum(b.CreateMaximumNum(value, zero), ConstantFP::get(value->getType(), 1));
  if (s.has("relu")) value = b.CreateMaximum(value, zero);
  if (type.bits == 64) return b.CreateBitCast(toDouble(b, value), b.getInt64Ty());
  if (type.bits == 16 || rounding != Rounding::Nearest) {
    value = callPure(b, "Narrow", b.getInt64Ty(),
                     {toDouble(b, value), enumerator(b, type.format), enumerator(b, rounding)});
    value = b.CreateTrunc(value, b.getIntNTy(type.bits));
    if (type.bits == 16) return value;
    value = b.CreateBitCast(value, b.getFloatTy());
  }
  return b.CreateBitCast(flush(s, b.CreateFPTrunc(value, b.getFloatTy())), b.getInt32Ty());
}

// Packs the result's lanes; null if any is.
Value *forEachLane(Statement &s, function_ref<Value *(unsigned)> bitsOfLane) {
  Builder &b = s.builder;
  Value *packed = b.getIntN(s.resultType.bits * s.resultType.lanes, 0);
  for (unsigned lane = 0; lane < s.resultType.lanes; ++lane) {
    Value *bits = bitsOfLane(lane);
    if (!bits) return nullptr;
    packed =
        b.CreateOr(packed, b.CreateShl(b.CreateZExt(bits, packed->getType()), std::uint64_t{lane} * s.resultType.bits));
  }
  return packed;
}

// Rounding to double and then to the result's format equals rounding once, if the first step goes in the same
// direction as the second or, for nearest, goes to odd.
Value *roundedInExecutor(Statement &s, Operation operation, ArrayRef<Value *> operands) {
  Builder &b = s.builder;
  const Rounding rounding = roundingOf(s);
  SmallVector<Value *> arguments{enumerator(b, operation),
                                 enumerator(b, rounding == Rounding::Nearest ? Rounding::Odd : rounding)};
  for (Value *operand : operands) arguments.push_back(toDouble(b, operand));
  arguments.resize(5, ConstantFP::getZero(b.getDoubleTy()));
  return callPure(b, "Rounded", b.getDoubleTy(), arguments);
}

Value *rounded(Statement &s, Operation operation, ArrayRef<Value *> x) {
  // A double has room for every other operation on 16-bit floats.
  const bool roundsTwice = operation == Operation::MultiplyAdd && s.type.format == Format::BFloat;
  if (roundingOf(s) != Rounding::Nearest || roundsTwice) return roundedInExecutor(s, operation, x);
  Builder &b = s.builder;
  switch (operation) {
  case Operation::Add: return b.CreateFAdd(x[0], x[1]);
  case Operation::Multiply: return b.CreateFMul(x[0], x[1]);
  case Operation::Divide: return b.CreateFDiv(x[0], x[1]);
  case Operation::SquareRoot: return b.CreateUnaryIntrinsic(Intrinsic::sqrt, x[0]);
  default: return b.CreateFMA(x[0], x[1], x[2]);
  }
}

Value *unary(Statement &s, Value *x) {
  Builder &b = s.builder;
  Value *one = ConstantFP::get(x->getType(), 1);
  if (s.name == "neg") return b.CreateFNeg(x);
  if (s.name == "sqrt") return rounded(s, Operation::SquareRoot, {x});
  if (s.name == "rcp") return rounded(s, Operation::Divide, {one, x});
  if (s.name == "rsqrt") return b.CreateFDiv(toDouble(b, one), b.CreateUnaryIntrinsic(Intrinsic::sqrt, toDouble(b, x)));
  const Intrinsic::ID id = StringSwitch<Intrinsic::ID>(s.name)
                               .Case("abs", Intrinsic::fabs)
                               .Case("ex2", Intrinsic::exp2)
                               .Case("lg2", Intrinsic::log2)
                               .Case("sin", Intrinsic::sin)
                               .Case("cos", Intrinsic::cos)
                               .Case("tanh", Intrinsic::tanh)
                               .Default(Intrinsic::not_intrinsic);
  return id == Intrinsic::not_intrinsic ? nullptr : b.CreateUnaryIntrinsic(id, x);
}

Value *binary(Statement &s, Value *x, Value *y) {
  Builder &b = s.builder;
  if (s.name == "add") return rounded(s, Operation::Add, {x, y});
  if (s.name == "sub") return rounded(s, Operation::Add, {x, b.CreateFNeg(y)});
  if (s.name == "mul") return rounded(s, Operation::Multiply, {x, y});
  if (s.name == "div") return rounded(s, Operation::Divide, {x, y});
  if (s.name == "min") return s.has("NaN") ? b.CreateMinimum(x, y) : b.CreateMinimumNum(x, y);
  if (s.name == "max") return s.has("NaN") ? b.CreateMaximum(x, y) : b.CreateMaximumNum(x, y);
  return s.name == "copysign" ? b.CreateCopySign(y, x) : nullptr;
}

Value *arithmetic(Statement &s, unsigned lane) {
  SmallVector<Value *> x;
  for (unsigned i = 1; i < s.operands.size(); ++i) x.push_back(decode(s, s.read(i), lane));
  Value *result = nullptr;
  if (x.size() == 1) result = unary(s, x[0]);
  if (x.size() == 2) result = binary(s, x[0], x[1]);
  if (x.size() == 3 && (s.name == "fma" || s.name == "mad")) result = rounded(s, Operation::MultiplyAdd, x);
  return result ? encode(s, result) : nullptr;
}

Value *fromInteger(Statement &s) {
  Builder &b = s.builder;
  const bool isSigned = s.type.kind == Type::Signed;
  if (roundingOf(s) == Rounding::Nearest && s.resultType.bits > 16)
    return b.CreateCast(isSigned ? Instruction::SIToFP : Instruction::UIToFP, s.read(1),
                        s.resultType.bits == 32 ? b.getFloatTy() : b.getDoubleTy());
  Value *bits = b.CreateBitCast(b.CreateIntCast(s.read(1), b.getInt64Ty(), isSigned), b.getDoubleTy());
  return roundedInExecutor(s, isSigned ? Operation::FromSigned : Operation::FromUnsigned, {bits});
}

Value *convert(Statement &s) {
  Builder &b = s.builder;
  if (s.type.kind != Type::Float) return encode(s, fromInteger(s));
  const auto toWhole = s.choose<Intrinsic::ID>(
      {{"rni", Intrinsic::roundeven}, {"rzi", Intrinsic::trunc}, {"rmi", Intrinsic::floor}, {"rpi", Intrinsic::ceil}});
  auto source = [&](unsigned operand) {
    Value *value = decode(s, s.read(operand), 0);
    return toWhole ? b.CreateUnaryIntrinsic(*toWhole, value) : value;
  };
  // The first source goes to the high lane.
  if (s.resultType.kind == Type::Float)
    return forEachLane(s, [&](unsigned lane) { return encode(s, source(s.resultType.lanes - lane)); });
  s.ignore({"sat"});
  const bool isSigned = s.resultType.kind == Type::Signed;
  Value *value = s.type.bits == 16 ? b.CreateFPTrunc(source(1), b.getFloatTy()) : source(1);
  return b.CreateIntCast(floatToInteger(b, value, b.getIntNTy(s.resultType.bits), isSigned), b.getInt64Ty(), isSigned);
}

Value *compareLane(Statement &s, unsigned lane) {
  return compare(s, decode(s, s.read(1), lane), decode(s, s.read(2), lane));
}

// True is 1.0 in a float and all ones in an integer.
Value *set(Statement &s) {
  Builder &b = s.builder;
  const bool toFloat = s.resultType.kind == Type::Float;
  if (!toFloat) s.resultType = {.bits = s.resultType.bits / s.type.lanes, .lanes = s.type.lanes};
  return forEachLane(s, [&](unsigned lane) -> Value * {
    Value *holds = compareLane(s, lane);
    if (!holds) return nullptr;
    return toFloat ? encode(s, b.CreateUIToFP(holds, b.getFloatTy()))
                   : b.CreateSExt(holds, b.getIntNTy(s.resultType.bits));
  });
}

} // namespace

Value *addFloats(Statement &s, Value *left, Value *right) {
  return forEachLane(
      s, [&](unsigned lane) { return encode(s, s.builder.CreateFAdd(decode(s, left, lane), decode(s, right, lane))); });
}

bool emitFloat(Statement &s) {
  if (s.name == "cvt" && s.resultType.kind == Type::Float) return s.write(convert(s));
  if (s.type.kind != Type::Float) return false;
  if (s.name == "cvt") return s.write(convert(s));
  if (s.name == "setp") {
    Value *holds = compareLane(s, 0);
    return holds && s.write(holds, s.type.lanes == 2 ? compareLane(s, 1) : s.builder.CreateNot(holds));
  }
  Value *result = s.name == "set" ? set(s) : forEachLane(s, [&](unsigned lane) { return arithmetic(s, lane); });
  return result && s.write(result);
}

} // namespace mapsc::cpu::ptx
