#include "ir/print.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>

#include <array>
#include <bit>
#include <charconv>
#include <cmath>

namespace mapsc::ir {
namespace {

constexpr int conditional = 2, additive = 11, unary = 14, primary = 15;

struct Infix {
  const char *symbol;
  int precedence;
};

Infix infixOf(Op op) {
  switch (op) {
  case Op::Mul: return {"*", 12};
  case Op::Div: return {"/", 12};
  case Op::Rem: return {"%", 12};
  case Op::Add: return {"+", additive};
  case Op::Sub: return {"-", additive};
  case Op::Shl: return {"<<", 10};
  case Op::Shr: return {">>", 10};
  case Op::Less: return {"<", 9};
  case Op::LessEqual: return {"<=", 9};
  case Op::Greater: return {">", 9};
  case Op::GreaterEqual: return {">=", 9};
  case Op::Equal: return {"==", 8};
  case Op::NotEqual: return {"!=", 8};
  case Op::BitAnd: return {"&", 7};
  case Op::BitXor: return {"^", 6};
  case Op::BitOr: return {"|", 5};
  case Op::And: return {"&&", 4};
  default: return {"||", 3};
  }
}

/// The intrinsic that nvcc never fuses with its neighbours; empty for operations that it does not fuse anyway.
std::string pinned(Op op, Type type) {
  const char *name = op == Op::Add ? "add" : op == Op::Sub ? "sub" : op == Op::Mul ? "mul" : nullptr;
  if (!name || isInteger(type)) return "";
  if (isFloat(type)) return llvm::formatv("__{0}{1}_rn", type == Type::F32 ? "f" : "d", name);
  return llvm::formatv("__h{0}{1}_rn", name, sizeOf(type) == 4 ? "2" : "");
}

std::string realLiteral(const Expr &expr) {
  bool single = expr.type == Type::F32;
  auto narrow = static_cast<float>(expr.real);
  if (!std::isfinite(expr.real))
    return single ? llvm::formatv("__uint_as_float({0:x}u)", std::bit_cast<std::uint32_t>(narrow)).str()
                  : llvm::formatv("__longlong_as_double({0:x}ll)", std::bit_cast<std::uint64_t>(expr.real)).str();
  std::array<char, 32> digits{};
  char *end = single ? std::to_chars(digits.begin(), digits.end(), narrow).ptr
                     : std::to_chars(digits.begin(), digits.end(), expr.real).ptr;
  std::string text(digits.data(), end);
  return text + (text.find_first_of(".e") == std::string::npos ? ".0" : "") + (single ? "f" : "");
}

std::string literal(const Expr &expr) {
  std::string digits = std::to_string(expr.value);
  switch (expr.type) {
  case Type::Bool: return expr.value ? "true" : "false";
  case Type::I32: return expr.value == INT32_MIN ? "(-2147483647 - 1)" : digits;
  case Type::U32: return digits + "u";
  case Type::I64: return expr.value == INT64_MIN ? "(-9223372036854775807l - 1)" : digits + "l";
  case Type::U64: return std::to_string(static_cast<std::uint64_t>(expr.value)) + "ul";
  case Type::F32:
  case Type::F64: return realLiteral(expr);
  case Type::Pointer: return "(void *)nullptr";
  default: return llvm::formatv("{0}({1})", spell(expr.type), isInteger(expr.type) ? digits : "");
  }
}

/// Whether it is a nested choice between integers that cost nothing to work out, as in a clamp or a mirror. nvcc would
/// branch there, and the loads that follow could then not overlap.
bool isClamp(const Expr &select) {
  llvm::ArrayRef<ExprRef> arms = llvm::ArrayRef(select.operands).drop_front();
  auto mustWait = [](const Expr &part) { return isCostly(part) || part.op == Op::Tap; };
  return isInteger(select.type) && llvm::any_of(arms, [](const ExprRef &arm) { return arm->op == Op::Select; }) &&
         llvm::none_of(arms, [&](const ExprRef &arm) { return anyExpr(arm, mustWait); });
}

} // namespace

const char *spell(Type type) {
  static constexpr std::array names = {"bool",           "int8_t",  "uint8_t",  "int16_t", "uint16_t", "int",
                                       "unsigned",       "int64_t", "uint64_t", "__half",  "__half2",  "__nv_bfloat16",
                                       "__nv_bfloat162", "float",   "double",   "void *"};
  return names[static_cast<int>(type)];
}

const char *spell(Update::Kind kind) {
  static constexpr std::array names = {"",          "atomicAdd", "atomicMin", "atomicMax",  "atomicAnd", "atomicOr",
                                       "atomicXor", "atomicInc", "atomicDec", "atomicExch", "atomicCAS"};
  return names[static_cast<int>(kind)];
}

std::string operationOf(const Update &update, Type type) {
  if (!isFloat(type))
    return llvm::formatv("maps::reduce::{0}<{1}>", llvm::StringRef(spell(update.kind)).drop_front(6), spell(type));
  if (update.kind == Update::Kind::Add) return llvm::formatv("maps::reduce::ExactSum<{0}>", spell(type));
  return llvm::formatv("maps::reduce::Extreme<{0}, {1}, {2}>", spell(type), update.kind == Update::Kind::Max,
                       +update.replaces);
}

Names::Names()
    : taken_{"p",
             "tile",
             "plan",
             "touch",
             "launch",
             "config",
             "arguments",
             "arrays",
             "symbols",
             "thread",
             "point",
             "compute",
             "describe",
             "bound",
             "geometry",
             "observe",
             "loadsExtents",
             "locate",
             "sources",
             "observed",
             "rank",
             "name",
             "threadIdx",
             "blockIdx",
             "blockDim",
             "gridDim",
             "min",
             "max",
             "abs",
             "maps",
             "std",
             "Stage",
             "Tile",
             "Views",
             "Index",
             "Schedules",
             "px",
             "py",
             "pz",
             "int8_t",
             "uint8_t",
             "int16_t",
             "uint16_t",
             "int64_t",
             "uint64_t",
             "this",
             "observations",
             "speculable",
             "other",
             "Fused",
             "hasArgumentsOf",
             "fewestPoints",
             "contracts",
             "loops",
             "domain",
             "memory",
             "Memory",
             "trace",
             "tracer",
             "Fusible",
             "keepsBits",
             "copies",
             "accesses",
             "ignoresPlace",
             "computeBits",
             "Versions",
             "hasOutlineOf",
             "aimsAs",
             "Totals",
             "totals",
             "tally",
             "tallies",
             "updatesInLoop",
             "staticBytes",
             "dynamicBytes",
             "sumBytes",
             "restarts",
             "Interior"} {}

std::string Names::fresh(llvm::StringRef wanted) {
  std::string stem = wanted.empty() ? "value" : wanted.str(), name = stem;
  for (int number = 2; !taken_.insert(name).second; ++number) name = stem + "_" + std::to_string(number);
  return name;
}

const std::string &Names::of(VariableRef variable) {
  auto [entry, added] = given_.try_emplace(variable);
  if (added) entry->second = variable->storage >= Storage::Constant ? variable->name : fresh(variable->name);
  return entry->second;
}

std::string Printer::expr(const ExprRef &expr) { return text(expr).text; }

std::string Printer::operand(const ExprRef &expr, int precedence) {
  Text printed = text(expr);
  return printed.precedence < precedence ? "(" + printed.text + ")" : printed.text;
}

std::string Printer::call(llvm::StringRef callee, llvm::ArrayRef<ExprRef> arguments) {
  std::vector<std::string> texts;
  for (const ExprRef &argument : arguments) texts.push_back(expr(argument));
  return callee.str() + "(" + llvm::join(texts, ", ") + ")";
}

Printer::Text Printer::pointer(const Expr &expr) {
  if (expr.op == Op::Address) {
    VariableRef variable = expr.variable;
    if (variable->scalar) return {"&" + names.of(variable), unary, variable->element};
    if (variable->element) return {names.of(variable), primary, variable->element};
    return {"maps::bytesOf(" + names.of(variable) + ")", primary, Type::U8};
  }
  Text base = text(expr.operands[0]);
  if (expr.op == Op::Aligned)
    return {llvm::formatv("maps::aligned<{0}>({1})", expr.value, base.text), primary, base.element};
  std::string start = operand(expr.operands[0], additive);
  auto index = constantOf(expr.operands[1]);
  int size = base.element ? sizeOf(*base.element) : 0;
  if (size && index && *index * expr.value % size == 0)
    return {start + " + " + std::to_string(*index * expr.value / size), additive, base.element};
  if (size == expr.value) return {start + " + " + operand(expr.operands[1], additive + 1), additive, base.element};
  std::string steps =
      llvm::formatv("maps::advance<{0}>({1}, {2})", expr.value, base.text, this->expr(expr.operands[1]));
  if (!size || expr.value % size == 0) return {steps, primary, base.element};
  return {"(void *)" + steps, unary};
}

std::string Printer::element(Type type, const ExprRef &address) {
  Text place = text(address);
  if (address->op == Op::Volatile) return llvm::formatv("maps::at<{0} volatile>({1})", spell(type), place.text);
  if (place.element != type) return llvm::formatv("maps::at<{0}>({1})", spell(type), place.text);
  if (address->op == Op::Address && address->variable->scalar) return names.of(address->variable);
  if (address->op == Op::Offset && text(address->operands[0]).element == type) {
    auto index = constantOf(address->operands[1]);
    std::string base = operand(address->operands[0], primary);
    if (index) return llvm::formatv("{0}[{1}]", base, *index * address->value / sizeOf(type));
    if (address->value == sizeOf(type)) return base + "[" + expr(address->operands[1]) + "]";
  }
  return operand(address, primary) + "[0]";
}

std::string Printer::tapArguments(const Expr &tap) {
  llvm::ArrayRef<ExprRef> offsets = tap.operands;
  std::string view = std::cmp_less(tap.value, views.size()) ? views[tap.value] : "view" + std::to_string(tap.value);
  std::string text = view + ", p";
  for (const ExprRef &offset : offsets) text += ", " + expr(offset);
  return text;
}

Printer::Text Printer::arithmetic(const Expr &expr) {
  if (std::string intrinsic = pinned(expr.op, expr.type); !intrinsic.empty())
    return {call(intrinsic, expr.operands), primary};
  auto [symbol, precedence] = infixOf(expr.op);
  auto side = [&, precedence = precedence](int index) {
    const ExprRef &part = expr.operands[index];
    if (part->type == Type::Pointer) return "(const char *)" + operand(part, unary);
    // Parentheses that C++ does not need but readers do: around the operands of shifts and bitwise operators.
    bool bitwise = precedence == 10 || (precedence >= 5 && precedence <= 7);
    int needed = bitwise ? unary : expr.op == Op::Or && part->op == Op::And ? 5 : precedence + index;
    return operand(part, needed);
  };
  return {side(0) + " " + symbol + " " + side(1), precedence};
}

Printer::Text Printer::text(const ExprRef &ref) {
  const Expr &expr = *ref;
  auto component = [&](const char *vector) { return Text{std::string(vector) + "xyz"[expr.value], primary}; };
  switch (expr.op) {
  case Op::Constant: {
    std::string digits = literal(expr);
    return {digits, digits[0] == '-' || expr.type == Type::Pointer ? unary : primary};
  }
  case Op::Variable:
    return {names.of(expr.variable) + (perPoint.contains(expr.variable) ? "[p]" : ""), primary, expr.variable->element};
  case Op::ThreadIdx: return component("threadIdx.");
  case Op::BlockIdx: return component("blockIdx.");
  case Op::BlockDim: return component("launch.block.");
  case Op::GridDim: return component("launch.grid.");
  case Op::Coordinate: return component("p");
  case Op::Parity: return {"parity", primary};
  case Op::Iteration: return {"iteration" + std::to_string(expr.value), primary};
  case Op::Address:
  case Op::Offset:
  case Op::Aligned: return pointer(expr);
  case Op::Volatile: return text(expr.operands[0]);
  case Op::Load: {
    std::string cell = element(expr.type, expr.operands[0]);
    auto array = redirected.find(expr.value);
    return {array == redirected.end() ? cell : llvm::formatv("memory.load({0}, &{1})", array->second, cell).str(),
            primary};
  }
  case Op::Tap: return {llvm::formatv("maps::tap<{0}>({1})", spell(expr.type), tapArguments(expr)), primary};
  case Op::Cast: return {call(spell(expr.type), expr.operands), primary};
  case Op::Negate: return {"-" + operand(expr.operands[0], primary), unary};
  case Op::Not: return {"!" + operand(expr.operands[0], unary), unary};
  case Op::Complement: return {"~" + operand(expr.operands[0], unary), unary};
  case Op::Abs: return {call("abs", expr.operands), primary};
  case Op::Min: return {call("min", expr.operands), primary};
  case Op::Max: return {call("max", expr.operands), primary};
  case Op::Fma: return {call(expr.type == Type::F32 ? "__fmaf_rn" : "__fma_rn", expr.operands), primary};
  case Op::Call: return {call(expr.callee, expr.operands), primary};
  case Op::Pair: return {this->expr(expr.operands[0]) + ", " + this->expr(expr.operands[1]), 0};
  case Op::Select: {
    if (isClamp(expr)) return {call(llvm::formatv("maps::pick<{0}>", spell(expr.type)).str(), expr.operands), primary};
    auto arm = [&](int index) {
      return expr.type == Type::Pointer ? "(void *)" + operand(expr.operands[index], unary)
                                        : operand(expr.operands[index], conditional + 2 - index);
    };
    return {operand(expr.operands[0], conditional + 1) + " ? " + arm(1) + " : " + arm(2), conditional};
  }
  default: return arithmetic(expr);
  }
}

} // namespace mapsc::ir
