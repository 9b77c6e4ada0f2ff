#include "transform/bitslice.h"

#include "transform/bitslice_run.h"

#include <llvm/ADT/STLExtras.h>

namespace mapsc::transform {

using namespace ir;
using namespace bitslice;

namespace {

constexpr Type word = Type::U32;

BitSliced refuse(Location location, std::string reason) {
  return {.refusal = Refusal{std::move(location), std::move(reason)}};
}

std::optional<Refusal> obstacleIn(const Block &staged, llvm::ArrayRef<analysis::View> views) {
  std::optional<Refusal> refusal;
  forEachExpr(staged, [&](const Expr &expr) {
    if (expr.op != Op::Tap) return;
    if (!isInteger(expr.type) || sizeOf(expr.type) > sizeOf(word) || views[expr.value].cell != sizeOf(expr.type))
      refusal = {expr.location, "a cell is not one integer of up to 32 bits"};
    else if (!llvm::all_of(expr.operands, constantOf))
      refusal = {expr.location, "a tap is not at a constant distance"};
  });
  forEachStmt(staged, [&](const Stmt &stmt) {
    if (stmt.kind == Stmt::Kind::Loop) refusal = {stmt.location, "a loop is not unrolled"};
    if (stmt.kind == Stmt::Kind::Store) refusal = {stmt.location, "a store is not to the point's own cell"};
  });
  return refusal;
}

std::optional<Refusal> unknownIn(const Circuit &circuit, llvm::ArrayRef<Wire> wires) {
  for (unsigned index : circuit.cone(wires)) {
    const Node &node = circuit[index];
    if (node.kind != Node::Kind::Unknown) continue;
    return Refusal{node.source->location, node.source->op == Op::Load ? "a load is not of a cell near the point"
                                          : node.source->operands.empty()
                                              ? "a result depends on where the point is"
                                              : "a result needs more than arithmetic on small integers"};
  }
  return std::nullopt;
}

ExprRef wideTap(const Expr &tap) { return make(Op::Tap, word, tap.operands, tap.value); }

/// Gives each node a register.
class Emitter {
public:
  Emitter(const Circuit &circuit, Pool &pool) : circuit_(circuit), pool_(pool) {}

  Stmt define(unsigned index) {
    const Node &node = circuit_[index];
    const char *name = node.uniform ? "mask" : node.kind == Node::Kind::Cell ? "cells" : "bits";
    return assign(registers_[index] = &pool_.addRegister(name, word), valueOf(node));
  }

  ExprRef use(Wire wire) const {
    if (wire.node() == never.node()) return integer(word, wire == always ? -1 : 0);
    ExprRef value = read(registers_.at(wire.node()));
    return wire.negated() == isKeptNegated(circuit_[wire.node()]) ? value : make(Op::Complement, word, {value});
  }

private:
  /// `~a & ~b` is kept as `a | b`.
  static bool isKeptNegated(const Node &node) {
    return node.kind == Node::Kind::Gate && node.logic == Logic::And && node.a.negated() && node.b.negated();
  }

  ExprRef valueOf(const Node &node) const {
    if (node.kind == Node::Kind::Cell) return wideTap(*node.source);
    if (node.kind == Node::Kind::UniformBit) {
      Type type = sizeOf(node.source->type) > sizeOf(word) ? Type::U64 : word;
      ExprRef lowered = cast(word, make(Op::Shr, type, {cast(type, node.source), integer(type, node.bit)}));
      return make(Op::Sub, word, {integer(word, 0), make(Op::BitAnd, word, {lowered, integer(word, 1)})});
    }
    if (isKeptNegated(node)) return make(Op::BitOr, word, {use(~node.a), use(~node.b)});
    return make(node.logic == Logic::And ? Op::BitAnd : Op::BitXor, word, {use(node.a), use(node.b)});
  }

  const Circuit &circuit_;
  Pool &pool_;
  std::map<unsigned, VariableRef> registers_;
};

struct Output {
  const Expr *cell = nullptr;
  Wire written = never, value = never;
};

} // namespace

BitSliced bitSlice(const Block &staged, llvm::ArrayRef<analysis::View> views, Pool &pool, int mostGates) {
  if (std::optional<Refusal> refusal = obstacleIn(staged, views)) return {.refusal = refusal};
  Circuit circuit;
  Arithmetic arithmetic(circuit);
  std::optional<std::vector<Write>> writes = run(staged, circuit, [](const Expr &read) { return read.op == Op::Tap; });
  if (!writes) return refuse({}, "it takes too many gates");

  // By view, since each has one element in a cell.
  std::map<std::int64_t, Output> outputs;
  for (const auto &[put, happens, value] : *writes) {
    std::vector<Wire> wires = arithmetic.planes(value, value.width());
    wires.push_back(happens);
    if (std::optional<Refusal> refusal = unknownIn(circuit, wires)) return {.refusal = refusal};
    if (!arithmetic.isBit(value, happens)) return refuse(put->location, "a result may be neither 0 nor 1");
    Output &output = outputs[put->address->value];
    output.value = output.cell ? circuit.choose(happens, wires.front(), output.value) : wires.front();
    output.written = circuit.either(output.written, happens);
    output.cell = put->address.get();
  }

  std::vector<Wire> results;
  for (const Output &output : llvm::make_second_range(outputs)) {
    if (output.written != always) return refuse(output.cell->location, "some points do not store their cell");
    results.push_back(output.value);
  }
  // A wire that stands for a result may have been built first for something else.
  if (std::optional<Refusal> refusal = unknownIn(circuit, results)) return {.refusal = refusal};
  std::vector<unsigned> nodes = circuit.cone(results);
  llvm::erase(nodes, never.node());
  BitSliced sliced;
  for (unsigned index : nodes) sliced.gates += circuit[index].kind == Node::Kind::Gate && !circuit[index].uniform;
  if (sliced.gates > mostGates)
    return refuse({}, "it takes " + std::to_string(sliced.gates) + " gates, more than " + std::to_string(mostGates));

  Emitter emitter(circuit, pool);
  for (unsigned index : nodes) sliced.body.push_back(emitter.define(index));
  for (const Output &output : llvm::make_second_range(outputs))
    sliced.body.push_back(
        {.kind = Stmt::Kind::Put, .address = wideTap(*output.cell), .value = emitter.use(output.value)});
  return sliced;
}

} // namespace mapsc::transform
