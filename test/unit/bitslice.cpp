// Bit slicing, against a scalar run of the same IR.
#include "transform/bitslice.h"

#include <gmock/gmock.h>
#include <llvm/ADT/STLExtras.h>

#include <random>

namespace mapsc::transform {
namespace {

using namespace ir;
using testing::HasSubstr;

ExprRef number(std::int64_t value) { return integer(Type::I32, value); }
ExprRef op(Op op, const ExprRef &a, const ExprRef &b) {
  return make(op, op >= Op::Less && op <= Op::Or ? Type::Bool : a->type, {a, b});
}
ExprRef op(Op which, const ExprRef &a, std::int64_t b) { return op(which, a, integer(a->type, b)); }
ExprRef asInt(const ExprRef &value) { return cast(Type::I32, value); }
ExprRef select(const ExprRef &condition, const ExprRef &yes, const ExprRef &no) {
  return make(Op::Select, yes->type, {cast(Type::Bool, condition), yes, no});
}

/// Runs a body on constants, which the IR's builders fold.
struct Interpreter {
  std::int64_t evaluate(const ExprRef &expr) {
    return constantOf(rewrite(expr,
                              [&](const ExprRef &part) {
                                if (part->op == Op::Variable) return integer(part->type, registers.at(part->variable));
                                return part->op == Op::Tap || part->op == Op::Load ? integer(part->type, memory(*part))
                                                                                   : part;
                              }))
        .value();
  }

  /// Returns the label that it exits to.
  std::optional<int> run(const Block &block) {
    for (const Stmt &stmt : block) {
      std::optional<int> label;
      switch (stmt.kind) {
      case Stmt::Kind::Meet:
      case Stmt::Kind::Assign: registers[stmt.variable] = evaluate(stmt.value); break;
      case Stmt::Kind::Store:
      case Stmt::Kind::Put: results[stmt.address->value] = evaluate(stmt.value); break;
      case Stmt::Kind::If: label = run(evaluate(stmt.value) ? stmt.body : stmt.other); break;
      case Stmt::Kind::Loop:
        while (!label && evaluate(stmt.value))
          if (label = run(stmt.body); !label) label = run(stmt.other);
        break;
      case Stmt::Kind::Scope: label = run(stmt.body); break;
      case Stmt::Kind::Exit: return stmt.label;
      }
      if (label && label != stmt.label) return label;
    }
    return std::nullopt;
  }

  std::function<std::int64_t(const Expr &)> memory;
  std::map<VariableRef, std::int64_t> registers;
  /// By view.
  std::map<std::int64_t, std::int64_t> results = {};
};

class BitSlicing : public testing::Test {
protected:
  /// Cell `index` of a window that is 3 wide, so that 4 is the centre of the first 9.
  ExprRef cell(int index) const {
    return asInt(make(Op::Tap, element, {number(index % 3 - 1), number(index / 3 - 1)}));
  }
  static int indexOf(const Expr &tap) { return tap.operands[0]->value + 1 + 3 * (tap.operands[1]->value + 1); }

  ExprRef neighbours(int cells = 9) const {
    ExprRef sum = cell(0);
    for (int index = 1; index < cells; ++index)
      if (index != 4) sum = op(Op::Add, sum, cell(index));
    return sum;
  }
  static ExprRef life(const ExprRef &count, const ExprRef &alive) {
    return op(Op::Or, op(Op::Equal, count, 3), op(Op::And, op(Op::Equal, count, 2), op(Op::NotEqual, alive, 0)));
  }
  Stmt put(const ExprRef &value, int view = 1) const {
    return {
        .kind = Stmt::Kind::Put, .address = make(Op::Tap, element, {number(0)}, view), .value = cast(element, value)};
  }
  VariableRef parameter(Type type) { return &pool.add({.name = "p", .storage = Storage::Parameter, .type = type}); }
  int between(int lo, int hi) { return std::uniform_int_distribution(lo, hi)(random); }

  BitSliced slice(const Block &body, int mostGates = 1024) {
    return bitSlice(body, std::vector<analysis::View>(3, {.cell = sizeOf(element)}), pool, mostGates);
  }
  std::string refusal(const Block &body) { return slice(body).refusal.value_or(Refusal()).reason; }

  Interpreter runOn(const Block &body, std::uint64_t window) const {
    Interpreter scalar{[=](const Expr &tap) { return window >> indexOf(tap) & 1; }, arguments};
    scalar.run(body);
    return scalar;
  }

  /// Compares on every window of up to 9 cells, and on random larger ones. Returns the number of gates.
  int expectSame(const Block &body, int cells = 9) {
    BitSliced sliced = slice(body);
    EXPECT_EQ(sliced.refusal.value_or(Refusal()).reason, "");
    for (const Stmt &stmt : sliced.body) {
      EXPECT_EQ(stmt.value->type, Type::U32);
      EXPECT_TRUE(stmt.kind == Stmt::Kind::Assign || stmt.kind == Stmt::Kind::Put);
    }
    for (int first = 0; first < 1 << std::min(cells, 9) && !HasFailure(); first += 32) {
      std::array<std::uint64_t, 32> windows{};
      std::map<std::int64_t, std::int64_t> expected;
      for (auto [lane, window] : llvm::enumerate(windows)) {
        if (cells <= 9) window = first + lane;
        for (int index = 0; cells > 9 && index < cells; ++index)
          window |= std::uint64_t(between(0, 30) < static_cast<int>(lane)) << index;
        for (auto [view, value] : runOn(body, window).results) {
          EXPECT_EQ(value & ~1, 0);
          expected[view] |= value << lane;
        }
      }
      auto lanes = [&](const Expr &tap) {
        std::int64_t word = 0;
        for (auto [lane, window] : llvm::enumerate(windows)) word |= (window >> indexOf(tap) & 1) << lane;
        return word;
      };
      Interpreter wide{lanes, arguments};
      wide.run(sliced.body);
      EXPECT_EQ(wide.results, expected);
    }
    return sliced.gates;
  }

  /// An expression over five cells and the variables, with every operation defined.
  ExprRef anyValue(int depth, Type type) {
    if (depth == 0) {
      int choice = between(0, 5);
      if (choice == 0) return integer(type, between(-9, 9));
      return cast(type, choice == 1 ? read(variables[between(0, variables.size() - 1)]) : cell(between(0, 4)));
    }
    constexpr Type types[] = {Type::I8, Type::U8, Type::I16, Type::I32, Type::U32, Type::I64, Type::U64};
    auto next = [&] { return anyValue(depth - 1, type); };
    ExprRef a = next(), b = next();
    switch (between(0, 11)) {
    case 0: return cast(type, anyValue(depth - 1, types[between(0, 6)]));
    case 1: return make(std::array{Op::Negate, Op::Complement, Op::Abs}[between(0, isSigned(type) ? 2 : 1)], type, {a});
    case 2: return cast(type, op(Op(between(int(Op::Less), int(Op::NotEqual))), a, b));
    case 3: return select(next(), a, b);
    case 4: return op(between(0, 1) ? Op::Shl : Op::Shr, a, op(Op::BitAnd, b, 7));
    case 5: return op(between(0, 1) ? Op::Div : Op::Rem, op(Op::BitAnd, a, 63), between(1, 9));
    case 6:
    case 7: return op(Op(between(int(Op::Min), int(Op::BitXor))), a, b);
    default: return op(Op(between(int(Op::Add), int(Op::Mul))), a, b);
    }
  }

  /// Assignments to all but the first variable, among branches, exits and, if asked for, loops that a cell may end.
  Block anyBlock(int depth, int label, bool loops = false) {
    Block block;
    for (int count = between(1, 3); count > 0; --count) {
      int choice = depth == 0 ? 0 : between(0, loops ? 4 : 3), inner = pool.newLabel();
      ExprRef value = anyValue(2, Type::I32), condition = cast(Type::Bool, value);
      if (choice == 0) block.push_back(assign(variables[between(1, variables.size() - 1)], value));
      if (choice == 1)
        block.push_back(branch(condition, anyBlock(depth - 1, label, loops), anyBlock(depth - 1, label, loops)));
      if (choice == 2) block.push_back(scope(inner, anyBlock(depth - 1, between(0, 1) ? label : inner, loops)));
      if (choice == 3) block.push_back(branch(condition, {ir::exit(label)}));
      if (choice == 4) block.push_back(repeat(op(Op::Add, cell(0), between(1, 3)), anyBlock(depth - 1, label, loops)));
    }
    return block;
  }

  Stmt repeat(const ExprRef &times, Block body) {
    VariableRef step = &pool.addRegister("step", Type::I32);
    Stmt loop{.kind = Stmt::Kind::Loop,
              .value = op(Op::Less, read(step), times),
              .body = std::move(body),
              .other = {assign(step, op(Op::Add, read(step), 1))},
              .label = pool.newLabel()};
    return scope(pool.newLabel(), {assign(step, number(0)), loop});
  }

  /// Ends by putting the second variable, as `finish` changes it.
  Block anyBody(bool loops, llvm::function_ref<ExprRef(ExprRef)> finish) {
    variables = {parameter(Type::I8), &pool.addRegister("a", Type::I32), &pool.addRegister("b", Type::I32)};
    arguments[variables[0]] = between(-128, 127);
    int label = pool.newLabel();
    return {assign(variables[1], cell(1)), assign(variables[2], cell(2)), scope(label, anyBlock(2, label, loops)),
            put(finish(read(variables[1])))};
  }

  /// The body with loads from `in` and stores to `out` for its taps and puts.
  Block unstaged(Block body) const {
    editStmts(body, [&](Stmt &stmt) {
      if (stmt.kind == Stmt::Kind::Put) stmt = store(read(out), stmt.value, {});
    });
    rewrite(body, [&](const ExprRef &expr) {
      return expr->op == Op::Tap ? load(element, offset(read(in), indexOf(*expr)), {}) : expr;
    });
    return body;
  }
  bool keepsBits(const Block &body) const { return storesOnlyBits(unstaged(body), {in}, sizeOf(element)); }

  Pool pool;
  Type element = Type::U8;
  VariableRef in = parameter(Type::Pointer), out = parameter(Type::Pointer);
  VariableRef count = &pool.addRegister("count", Type::I32);
  std::vector<VariableRef> variables;
  std::map<VariableRef, std::int64_t> arguments;
  std::mt19937 random{1};
};

TEST_F(BitSlicing, LifeTakesFewGatesInAnyCellType) {
  for (Type type : {Type::Bool, Type::U8, Type::I16, Type::I32}) {
    element = type;
    EXPECT_LE(expectSame({put(life(neighbours(), cell(4)))}), 36);
  }
}

TEST_F(BitSlicing, CountsAndResultsMayComeFromBranches) {
  Block body = {assign(count, number(0))};
  for (int index : {0, 1, 2, 3, 5, 6, 7, 8})
    body.push_back(branch(op(Op::Equal, cell(index), 1), {assign(count, op(Op::Add, read(count), 1))}));
  body.push_back(branch(op(Op::Less, read(count), 2), {put(number(0)), ir::exit(1)}));
  body.push_back(branch(op(Op::Equal, read(count), 2), {put(cell(4))}, {put(op(Op::Equal, read(count), 3))}));
  EXPECT_LE(expectSame({scope(1, body)}), 45);
}

TEST_F(BitSlicing, ASumOfCasesThatExcludeEachOtherIsABit) {
  auto is = [&](int value) { return asInt(op(Op::Equal, neighbours(), value)); };
  Block body = {put(op(Op::Add, is(3), op(Op::Mul, is(2), cell(4))))};
  expectSame(body);
  EXPECT_TRUE(keepsBits(body));
  body = {put(op(Op::Add, is(3), cell(4)))};
  EXPECT_THAT(refusal(body), HasSubstr("neither 0 nor 1"));
  EXPECT_FALSE(keepsBits(body));
}

TEST_F(BitSlicing, RulesMayBeArguments) {
  VariableRef born = parameter(Type::U32), stays = parameter(Type::U32), threshold = parameter(Type::I32);
  ExprRef rule = select(cell(4), read(stays), read(born));
  Block body = {put(op(Op::BitAnd, op(Op::Shr, rule, cast(Type::U32, neighbours())), 1)),
                put(op(Op::GreaterEqual, neighbours(), read(threshold)), 2)};
  for (int least : {-70000, -1, 0, 4, 8, 9, 260}) {
    arguments = {{born, random()}, {stays, random()}, {threshold, least}};
    EXPECT_LE(expectSame(body), 130);
  }
}

TEST_F(BitSlicing, LargeWindowsStayLinear) {
  EXPECT_LE(expectSame({put(op(Op::Div, neighbours(49), 25))}, 49), 5 * 49 + 10);
  ExprRef band = op(Op::LessEqual, op(Op::Sub, cast(Type::U32, neighbours(27)), 9), 4);
  EXPECT_LE(expectSame({put(band)}, 27), 6 * 27);
}

TEST_F(BitSlicing, SaysWhyNot) {
  EXPECT_THAT(refusal({branch(cast(Type::Bool, cell(0)), {put(cell(1))})}), HasSubstr("do not store"));
  EXPECT_THAT(refusal({put(op(Op::BitAnd, cell(0), leaf(Op::Coordinate, Type::I32, 0)))}),
              HasSubstr("where the point"));
  EXPECT_THAT(refusal({put(load(Type::Bool, read(in), {}))}), HasSubstr("a load"));
  EXPECT_THAT(refusal({put(op(Op::Less, cast(Type::F32, cell(0)), real(Type::F32, 0.5)))}),
              HasSubstr("small integers"));
  EXPECT_THAT(refusal({put(cell(0)), store(read(out), cell(0), {})}), HasSubstr("a store"));
  EXPECT_THAT(refusal({repeat(number(2), {put(cell(0))})}), HasSubstr("a loop"));
  EXPECT_THAT(refusal({put(make(Op::Tap, element, {read(parameter(Type::I32))}))}), HasSubstr("constant distance"));
  EXPECT_THAT(slice({put(life(neighbours(), cell(4)))}, 20).refusal.value().reason, HasSubstr("more than 20"));
  Block narrow = {put(cell(0))};
  element = Type::I32;
  EXPECT_THAT(refusal(narrow), HasSubstr("not one integer"));
}

TEST_F(BitSlicing, RandomBodiesAgree) {
  int sliced = 0;
  for (int trial = 0; trial < 400 && !HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    Block body = anyBody(false, [&](ExprRef value) {
      value = op(Op::Add, value, asInt(anyValue(3, Type::I32)));
      return op(Op::BitAnd, op(Op::Shr, value, between(0, 3) == 0 ? 31 : between(0, 2)), 1);
    });
    if (slice(body).refusal) continue;
    ++sliced;
    expectSame(body, 5);
  }
  EXPECT_GE(sliced, 360);
}

TEST_F(BitSlicing, WhatIsProvedABitIsOne) {
  element = Type::I32;
  int proved = 0, disproved = 0;
  for (int trial = 0; trial < 300; ++trial) {
    bool loops = trial % 2;
    Block body = anyBody(loops, [](ExprRef value) { return value; });
    bool holds = true;
    for (int window = 0; window < 32; ++window) holds &= (runOn(body, window).results.at(1) & ~1) == 0;
    bool claimed = keepsBits(body) || !slice(body).refusal;
    ASSERT_TRUE(holds || !claimed) << trial;
    proved += claimed;
    disproved += !holds;
  }
  EXPECT_GE(proved, 50);
  EXPECT_GE(disproved, 50);
}

TEST_F(BitSlicing, StoresAreFollowedThroughLoopsOfAnyLength) {
  ExprRef times = read(parameter(Type::I32));
  auto folded = [&](Op how, const ExprRef &length, const ExprRef &result) {
    return keepsBits(
        {assign(count, number(0)), repeat(length, {assign(count, op(how, read(count), cell(0)))}), put(result)});
  };
  EXPECT_TRUE(folded(Op::BitXor, times, read(count)));
  EXPECT_FALSE(folded(Op::Add, times, read(count)));
  EXPECT_TRUE(folded(Op::Add, times, life(read(count), cell(4))));
  EXPECT_TRUE(folded(Op::Add, number(9), op(Op::Div, read(count), 5)));
  EXPECT_FALSE(folded(Op::Add, number(10), op(Op::Div, read(count), 5)));
}

TEST_F(BitSlicing, OnlyWholeCellsOfTheGivenArraysAreBits) {
  VariableRef other = parameter(Type::Pointer), row = &pool.addRegister("row", Type::Pointer);
  ExprRef edge = op(Op::Equal, leaf(Op::Coordinate, Type::I32, 0), 0);
  auto copies = [&](VariableRef source, Type loaded, Type stored) {
    return storesOnlyBits({assign(row, read(in)), branch(edge, {assign(row, offset(read(source), 8))}),
                           store(read(out), cast(stored, load(loaded, read(row), {})), {})},
                          {in}, 2);
  };
  EXPECT_TRUE(copies(in, Type::I16, Type::U16));
  EXPECT_FALSE(copies(other, Type::I16, Type::I16));
  EXPECT_FALSE(copies(in, Type::I32, Type::I16));
  EXPECT_FALSE(copies(in, Type::I16, Type::U8));
  EXPECT_FALSE(keepsBits({branch(edge, {put(number(2))}, {put(cell(4))})}));
}

} // namespace
} // namespace mapsc::transform
