#include "transform/jam.h"

#include <llvm/ADT/STLExtras.h>

namespace mapsc::transform {

using namespace ir;

namespace {

class Jammer {
public:
  explicit Jammer(const Block &body) {
    for (std::size_t known = -1; known != varying_.size();) {
      known = varying_.size();
      findVarying(body);
    }
  }

  std::vector<Section> sectionsOf(const Block &block) const {
    std::vector<Section> sections;
    std::optional<Row> row;
    for (const Stmt &stmt : block) {
      if (isSharedLoop(stmt)) {
        Block iteration = stmt.body;
        llvm::append_range(iteration, stmt.other);
        sections.push_back({Section::Kind::Loop, {}, stmt.value, sectionsOf(iteration)});
        continue;
      }
      auto kind = stmt.variable && !varying_.contains(stmt.variable) ? Section::Kind::Shared : Section::Kind::Each;
      std::optional<Row> next = rowOf(stmt);
      if (sections.empty() || sections.back().kind != kind || (row && next && row != next)) {
        sections.push_back({kind, {}, nullptr, {}});
        row.reset();
      }
      sections.back().code.push_back(stmt);
      if (next) row = next;
    }
    return sections;
  }

  const VariableSet &varying() const { return varying_; }
  bool varies(VariableRef variable) const { return varying_.contains(variable); }

  /// `shared` says that every point runs `block` alike.
  bool isSpeculable(const Block &block, bool shared) const {
    auto isSafe = [&](const ExprRef &expr, bool always) { return !expr || isSpeculable(expr, always); };
    return llvm::all_of(block, [&](const Stmt &stmt) {
      bool loops = isSharedLoop(stmt) && shared;
      return (stmt.kind != Stmt::Kind::Loop || loops) && isSafe(stmt.value, shared) &&
             (stmt.kind != Stmt::Kind::Store ||
              (isFixedPlace(stmt.address) && rootOf(stmt.address).pointer->variable->storage == Storage::Local)) &&
             isSpeculable(stmt.body, loops) && isSpeculable(stmt.other, loops);
    });
  }

private:
  /// A constant place in an object, which is there whatever the path.
  static bool isFixedPlace(const ExprRef &address) {
    auto [root, bytes] = rootOf(address);
    return root->op == Op::Address && bytes >= 0 && bytes < root->variable->size;
  }

  bool isSpeculable(const ExprRef &expr, bool always) const {
    if (expr->op == Op::Load)
      return isFixedPlace(expr->operands[0]) || (always && !varies(expr) && isSpeculable(expr->operands[0], always));
    bool chooses = (expr->op == Op::Select || expr->op == Op::And || expr->op == Op::Or) && varies(expr->operands[0]);
    return llvm::all_of(expr->operands,
                        [&](const ExprRef &operand) { return isSpeculable(operand, always && !chooses); });
  }

  using Row = std::vector<std::optional<std::int64_t>>;

  /// The row and plane of a statement's last tap.
  static std::optional<Row> rowOf(const Stmt &stmt) {
    std::optional<Row> row;
    if (stmt.kind == Stmt::Kind::Put) return row;
    forEachExpr(stmt, [&](const Expr &expr) {
      if (expr.op != Op::Tap) return;
      row.emplace();
      for (const ExprRef &offset : llvm::drop_begin(expr.operands)) row->push_back(constantOf(offset));
    });
    return row;
  }

  bool varies(const ExprRef &expr) const { return transform::varies(expr, varying_); }

  bool isSharedLoop(const Stmt &stmt) const {
    return stmt.kind == Stmt::Kind::Loop && !varies(stmt.value) && exitsFrom(stmt.body).empty() &&
           exitsFrom(stmt.other).empty();
  }

  void findVarying(const Block &block) {
    for (const Stmt &stmt : block) {
      if (isSharedLoop(stmt)) {
        findVarying(stmt.body);
        findVarying(stmt.other);
      } else if (stmt.kind != Stmt::Kind::Assign || varies(stmt.value)) {
        varying_.merge(assignedIn(stmt));
      }
    }
  }

  VariableSet varying_;
};

/// Finds the registers whose value passes from one section to another, or to a later run of the same.
void findCarried(const std::vector<Section> &sections, VariableSet &carried) {
  for (const Section &section : sections) {
    VariableSet set;
    auto need = [&](const Expr &expr) {
      if (expr.op == Op::Variable && expr.variable->storage == Storage::Register && !set.contains(expr.variable))
        carried.insert(expr.variable);
    };
    if (section.condition) forEachExpr(section.condition, need);
    for (const Stmt &stmt : section.code) {
      forEachExpr(stmt, need);
      if (stmt.variable) set.insert(stmt.variable);
    }
    findCarried(section.sections, carried);
  }
}

} // namespace

VariableSet varyingIn(const Block &body) { return Jammer(body).varying(); }

bool varies(const ExprRef &expr, const VariableSet &varying) {
  return anyExpr(expr, [&](const Expr &part) {
    return part.op == Op::Tap || part.op == Op::Coordinate ||
           (part.variable && (varying.contains(part.variable) || part.variable->storage == Storage::Local));
  });
}

bool isSpeculable(const Block &body) { return Jammer(body).isSpeculable(body, true); }

Jammed jam(const Block &body, bool lockstep) {
  // Local memory would need a copy for each point, and a load could not be shared past an ordinary store.
  bool hasMemory =
      llvm::any_of(mentionedIn(body), [](VariableRef variable) { return variable->storage == Storage::Local; });
  forEachStmt(body, [&](const Stmt &stmt) { hasMemory |= stmt.kind == Stmt::Kind::Store; });
  if (!lockstep || hasMemory) return {{{Section::Kind::Each, body, nullptr, {}}}, {}, {}};
  Jammer jammer(body);
  Jammed result{jammer.sectionsOf(body), {}, {}};
  VariableSet carried;
  findCarried(result.sections, carried);
  for (VariableRef variable : assignedIn(body))
    if (!jammer.varies(variable))
      result.shared.insert(variable);
    else if (carried.contains(variable))
      result.perPoint.insert(variable);
  return result;
}

} // namespace mapsc::transform
