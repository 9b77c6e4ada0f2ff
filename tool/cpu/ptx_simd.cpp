// PTX's video instructions on two halves or four bytes of a word, in the forms that Clang's __vadd4 and its kin use.
#include "ptx.h"

using namespace llvm;

namespace mapsc::cpu::ptx {
namespace {

// The operands are widened, so nothing overflows.
Value *laneResult(Statement &s, StringRef operation, Value *x, Value *y) {
  Builder &b = s.builder;
  if (operation == "vadd") return b.CreateAdd(x, y);
  if (operation == "vsub") return b.CreateSub(x, y);
  if (operation == "vmin") return b.CreateBinaryIntrinsic(Intrinsic::smin, x, y);
  if (operation == "vmax") return b.CreateBinaryIntrinsic(Intrinsic::smax, x, y);
  if (operation == "vabsdiff") return b.CreateBinaryIntrinsic(Intrinsic::abs, b.CreateSub(x, y), b.getFalse());
  if (operation == "vavrg") {
    Value *sum = b.CreateAdd(x, y);
    return b.CreateAShr(b.CreateAdd(sum, b.CreateZExt(b.CreateIsNotNeg(sum), sum->getType())), 1);
  }
  Value *holds = operation == "vset" ? compare(s, x, y) : nullptr;
  return holds ? b.CreateZExt(holds, x->getType()) : nullptr;
}

} // namespace

bool emitSimd(Statement &s) {
  if (!s.name.ends_with("2") && !s.name.ends_with("4")) return false;
  Builder &b = s.builder;
  const unsigned lanes = s.name.back() - '0', bits = 32 / lanes;
  auto *packed = FixedVectorType::get(b.getIntNTy(bits), lanes), *wide = FixedVectorType::get(b.getInt32Ty(), lanes);
  auto unpack = [&](unsigned operand) {
    return b.CreateIntCast(b.CreateBitCast(s.read(operand), packed), wide, s.type.kind == Type::Signed);
  };
  Value *result = laneResult(s, s.name.drop_back(), unpack(1), unpack(2));
  if (!result) return false;
  if (s.has("add")) return s.write(b.CreateAdd(b.CreateAddReduce(result), s.read(3)));
  if (s.has("sat")) {
    const int lowest = s.resultType.kind == Type::Signed ? -(1 << (bits - 1)) : 0;
    result = b.CreateBinaryIntrinsic(Intrinsic::smax, result, ConstantInt::getSigned(wide, lowest));
    result = b.CreateBinaryIntrinsic(Intrinsic::smin, result, ConstantInt::getSigned(wide, lowest + (1 << bits) - 1));
  }
  return s.write(b.CreateBitCast(b.CreateTrunc(result, packed), b.getInt32Ty()));
}

} // namespace mapsc::cpu::ptx
