#include "transform/promote.h"

namespace mapsc::transform {

using namespace ir;

namespace {

struct Uses {
  /// Each mention of the address counts up, and each one that is an access at a constant offset counts down.
  int unexplained = 0;
  std::map<std::int64_t, Type> scalars;
  std::set<std::int64_t> stored;
  std::set<Type> types;
  bool clash = false;

  bool promotable(VariableRef object) const {
    std::int64_t end = 0;
    for (auto [offset, type] : scalars) {
      if (offset < end) return false;
      end = offset + sizeOf(type);
    }
    return unexplained == 0 && !clash && end <= object->size;
  }
};

bool isObject(const Expr &expr) {
  return expr.op == Op::Address &&
         (expr.variable->storage == Storage::Local || expr.variable->storage == Storage::ParameterMemory);
}

std::map<VariableRef, Uses, ByNumber> findUses(const Block &body) {
  std::map<VariableRef, Uses, ByNumber> found;
  auto access = [&](const ExprRef &address, Type type, bool stores) {
    auto [root, offset] = rootOf(address);
    if (!isObject(*root)) return;
    Uses &uses = found[root->variable];
    uses.types.insert(type);
    if (!offset) return;
    --uses.unexplained;
    uses.clash |= uses.scalars.try_emplace(*offset, type).first->second != type;
    if (stores) uses.stored.insert(*offset);
  };
  forEachExpr(body, [&](const Expr &expr) {
    if (isObject(expr)) ++found[expr.variable].unexplained;
    if (expr.op == Op::Load) access(expr.operands[0], expr.type, false);
  });
  forEachStmt(body, [&](const Stmt &stmt) {
    if (stmt.kind == Stmt::Kind::Store) access(stmt.address, stmt.value->type, true);
  });
  return found;
}

Variable scalarOf(VariableRef object, std::int64_t offset, Type type) {
  auto found = object->fields.find(offset);
  Variable::Field field =
      found != object->fields.end() ? found->second : Variable::Field{"_" + std::to_string(offset), {}};
  return {.name = object->name + field.suffix,
          .type = type,
          .element = type == Type::Pointer ? field.element : std::nullopt,
          .argument = object->argument,
          .argumentOffset = offset,
          .loopDepth = object->loopDepth};
}

} // namespace

bool promote(Block &body, Pool &pool, Parameters *parameters) {
  std::map<std::pair<VariableRef, std::int64_t>, VariableRef> registers;
  Block prologue;
  for (const auto &[object, uses] : findUses(body)) {
    if (!uses.promotable(object) || (!parameters && object->storage != Storage::Local)) continue;
    for (auto [offset, type] : uses.scalars) {
      Variable scalar = scalarOf(object, offset, type);
      VariableRef &promoted = registers[{object, offset}];
      if (object->storage == Storage::Local) {
        promoted = &pool.add(scalar);
        continue;
      }
      Variable argument = scalar;
      argument.storage = Storage::Parameter;
      VariableRef &parameter = (*parameters)[{object->argument, offset}];
      if (!parameter || parameter->type != type) parameter = &pool.add(argument);
      promoted = uses.stored.contains(offset) ? &pool.add(scalar) : parameter;
      if (promoted != parameter) prologue.push_back(assign(promoted, read(parameter)));
    }
  }
  auto registerAt = [&](const ExprRef &address) -> VariableRef {
    auto [root, offset] = rootOf(address);
    auto found = offset && isObject(*root) ? registers.find({root->variable, *offset}) : registers.end();
    return found == registers.end() ? nullptr : found->second;
  };
  editStmts(body, [&](Stmt &stmt) {
    if (stmt.kind != Stmt::Kind::Store) return;
    if (VariableRef target = registerAt(stmt.address)) stmt = assign(target, stmt.value);
  });
  rewrite(body, [&](const ExprRef &expr) {
    VariableRef source = expr->op == Op::Load ? registerAt(expr->operands[0]) : nullptr;
    return source ? read(source) : expr;
  });
  body.insert(body.begin(), prologue.begin(), prologue.end());
  return !registers.empty();
}

void typeArrays(Block &body, Pool &pool) {
  for (const auto &[object, uses] : findUses(body)) {
    if (uses.types.size() != 1) continue;
    Type type = *uses.types.begin();
    if (type != Type::Pointer && object->size % sizeOf(type) == 0) pool[object].element = type;
  }
}

} // namespace mapsc::transform
