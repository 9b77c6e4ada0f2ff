#include "ir/print.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>

namespace mapsc::ir {
namespace {

using Kind = Stmt::Kind;

std::string line(int indent, const llvm::Twine &text) { return std::string(indent, ' ') + text.str() + "\n"; }

std::string indented(llvm::StringRef text) {
  std::string out;
  for (llvm::StringRef row : llvm::split(text.drop_back(), '\n')) out += line(row.starts_with("#") ? 0 : 2, row);
  return out;
}

bool reads(const ExprRef &expr, VariableRef variable) {
  return anyExpr(expr, [&](const Expr &part) { return part.variable == variable; });
}

/// A statement within a block.
struct Position {
  const Block *block;
  std::size_t index;
  /// How many loops surround the block.
  int loopDepth;
};

/// The path to a variable's first mention, and how much of that path all its mentions share.
struct Mentions {
  std::vector<Position> first;
  std::size_t shared = 0;
};

void findMentions(const Block &block, int loopDepth, std::vector<Position> &path,
                  std::map<VariableRef, Mentions, ByNumber> &found) {
  auto mention = [&](VariableRef variable) {
    if (!variable) return;
    auto [entry, added] = found.try_emplace(variable, Mentions{path, path.size()});
    Mentions &mentions = entry->second;
    std::size_t same = 0;
    while (same < std::min(mentions.shared, path.size()) && mentions.first[same].block == path[same].block) ++same;
    mentions.shared = same;
  };
  for (std::size_t index = 0; index < block.size(); ++index) {
    const Stmt &stmt = block[index];
    path.push_back({&block, index, loopDepth});
    mention(stmt.variable);
    for (const ExprRef &expr : {stmt.value, stmt.address})
      if (expr) forEachExpr(expr, [&](const Expr &part) { mention(part.variable); });
    int inner = loopDepth + (stmt.kind == Kind::Loop);
    findMentions(stmt.body, inner, path, found);
    findMentions(stmt.other, inner, path, found);
    path.pop_back();
  }
}

} // namespace

std::string Printer::declaration(VariableRef variable) {
  const std::string &name = names.of(variable);
  if (variable->storage == Storage::Shared && variable->size == 0)
    return llvm::formatv("[[maybe_unused]] auto *{0} = ({1} *)maps::device::sharedMemory()", name,
                         spell(variable->element.value_or(Type::U8)));
  if (variable->storage >= Storage::Local) {
    std::string space = variable->storage == Storage::Shared ? "[[maybe_unused]] __shared__ " : "";
    if (!variable->element)
      return llvm::formatv("{0}maps::Bytes<{1}, {2}> {3}", space, variable->size, variable->alignment, name);
    int size = sizeOf(*variable->element);
    std::string alignment = variable->alignment > size ? llvm::formatv("alignas({0}) ", variable->alignment).str() : "";
    return llvm::formatv("{0}{1} {2}[{3}]", alignment + space, spell(*variable->element), name, variable->size / size);
  }
  if (variable->type != Type::Pointer) return spell(variable->type) + (" " + name);
  return std::string(variable->element ? spell(*variable->element) : "void") + " *" + name;
}

void Printer::placeDeclarations(const Block &block) {
  std::map<VariableRef, Mentions, ByNumber> found;
  std::vector<Position> path;
  findMentions(block, 0, path, found);
  for (auto &[variable, mentions] : found) {
    if (declared.contains(variable) || (variable->storage != Storage::Register && variable->storage != Storage::Local))
      continue;
    std::size_t level = mentions.shared - 1;
    auto at = [&, &first = mentions.first] { return &(*first[level].block)[first[level].index]; };
    if (at()->variable == variable && !reads(at()->value, variable)) {
      declaring_.insert(at());
      continue;
    }
    // Its value may pass from one iteration to the next, so it stays outside every loop.
    while (mentions.first[level].loopDepth > 0) --level;
    declaredBefore_[at()].insert(variable);
  }
}

std::string Printer::assignment(const Stmt &stmt) {
  Text value = text(stmt.value);
  VariableRef variable = stmt.variable;
  if (variable->type == Type::Pointer && (value.element != variable->element || stmt.value->op != Op::Variable))
    value.text = value.element == variable->element && rootOf(stmt.value).pointer->op != Op::Address
                     ? value.text
                     : llvm::formatv("({0} *){1}", variable->element ? spell(*variable->element) : "void",
                                     operand(stmt.value, 14))
                           .str();
  return (declaring_.contains(&stmt) ? declaration(variable) : expr(read(variable))) + " = " + value.text;
}

std::string Printer::atomic(const Stmt &stmt) {
  const Update &update = stmt.update;
  Type type = stmt.value->type;
  std::string start = spell(update.kind) + std::string("(");
  if (update.total >= 0 && !totals.empty())
    start = totals[update.total];
  else if (isFloat(type) && (update.kind == Update::Kind::Min || update.kind == Update::Kind::Max))
    start = operationOf(update, type) + "::update(";
  else if (auto array = redirected.find(stmt.access); array != redirected.end())
    start = llvm::formatv("memory.add({0}, ", array->second);
  else if (isInteger(type) && sizeOf(type) == 8)
    start += isSigned(type) ? "(long long *)" : "(unsigned long long *)";
  std::string call = start + "&" + element(type, stmt.address) + ", " + expr(stmt.value) + ")";
  if (!stmt.variable) return call;
  return (declaring_.contains(&stmt) ? declaration(stmt.variable) : expr(read(stmt.variable))) + " = " + call;
}

void Printer::landing(int label, int indent, std::string &out) {
  auto used = labels_.find(label);
  if (used == labels_.end()) return;
  out += line(indent, used->second + ":;");
  labels_.erase(used);
}

void Printer::loop(const Stmt &stmt, const Stmt *start, int indent, const Jumps &jumps, std::string &out) {
  Jumps inner;
  for (const auto &[label, jump] : jumps)
    if (jump == "return") inner[label] = jump;
  inner[stmt.label] = "break";
  // A step of plain assignments goes in the header, which lets `continue` reach it.
  bool plainStep = llvm::all_of(
      stmt.other, [&](const Stmt &step) { return step.kind == Kind::Assign && !declaring_.contains(&step); });
  std::string first = start ? assignment(*start) : "", step;
  if (plainStep)
    for (const Stmt &part : stmt.other) step += (step.empty() ? " " : ", ") + assignment(part);
  if (stmt.unroll) out += "#pragma unroll\n";
  std::string test = expr(stmt.value);
  out += line(indent, first.empty() && step.empty() ? "while (" + test + ") {"
                                                    : "for (" + first + "; " + test + ";" + step + ") {");
  statements(stmt.body, indent + 2, inner, plainStep ? "continue" : "", out);
  if (!plainStep) statements(stmt.other, indent + 2, inner, "", out);
  out += line(indent, "}");
  landing(stmt.label, indent, out);
}

void Printer::statements(const Block &block, int indent, const Jumps &jumps, const std::string &leave,
                         std::string &out) {
  for (std::size_t index = 0; index < block.size(); ++index) {
    const Stmt &stmt = block[index];
    for (VariableRef variable : declaredBefore_[&stmt]) out += line(indent, declaration(variable) + "{};");
    std::string leaveHere = index + 1 == block.size() ? leave : "";
    switch (stmt.kind) {
    case Kind::Assign: {
      // `int i = 0; for (; ...)` reads better as one statement.
      const Stmt *next = index + 1 < block.size() ? &block[index + 1] : nullptr;
      if (next && next->kind == Kind::Loop && declaredBefore_[next].empty() && reads(next->value, stmt.variable) &&
          !mentionedIn(llvm::ArrayRef(block).drop_front(index + 2)).contains(stmt.variable))
        loop(block[++index], &stmt, indent, jumps, out);
      else
        out += line(indent, assignment(stmt) + ";");
      break;
    }
    case Kind::Store: {
      if (stmt.update.isAtomic()) {
        out += line(indent, atomic(stmt) + ";");
        break;
      }
      std::string value = (stmt.value->type == Type::Pointer ? "(void *)" + operand(stmt.value, 14) : expr(stmt.value));
      std::string cell = element(stmt.value->type, stmt.address);
      auto array = redirected.find(stmt.access);
      out += line(indent, array == redirected.end()
                              ? cell + " = " + value + ";"
                              : llvm::formatv("memory.store({0}, &{1}, {2});", array->second, cell, value).str());
      break;
    }
    case Kind::Meet: out += line(indent, (stmt.variable ? assignment(stmt) : expr(stmt.value)) + ";"); break;
    case Kind::Put:
      out += line(indent, llvm::formatv("maps::put<{0}>({1}, {2});", spell(stmt.value->type),
                                        tapArguments(*stmt.address), expr(stmt.value)));
      break;
    case Kind::If: {
      std::string head = "if (" + expr(stmt.value) + ") ", body;
      statements(stmt.body, indent + 2, jumps, leaveHere, body);
      if (stmt.other.empty() && stmt.body.size() == 1 && stmt.body[0].kind == Kind::Exit) {
        out += line(indent, head + llvm::StringRef(body).trim());
        break;
      }
      out += line(indent, head + "{") + body;
      if (!stmt.other.empty()) out += line(indent, "} else {");
      statements(stmt.other, indent + 2, jumps, leaveHere, out);
      out += line(indent, "}");
      break;
    }
    case Kind::Loop: loop(stmt, nullptr, indent, jumps, out); break;
    case Kind::Scope: {
      Jumps inner = jumps;
      if (!leaveHere.empty()) inner[stmt.label] = leaveHere;
      std::string body;
      statements(stmt.body, indent, inner, leaveHere, body);
      // Braces keep a goto from passing a declaration.
      out += labels_.contains(stmt.label) ? line(indent, "{") + indented(body) + line(indent, "}") : body;
      landing(stmt.label, indent, out);
      break;
    }
    case Kind::Exit: {
      if (auto jump = jumps.find(stmt.label); jump != jumps.end()) {
        out += line(indent, jump->second + ";");
        break;
      }
      auto [label, added] = labels_.try_emplace(stmt.label);
      if (added) label->second = names.fresh("done");
      out += line(indent, "goto " + label->second + ";");
      break;
    }
    }
  }
}

std::string Printer::block(const Block &block, int indent, llvm::StringRef leave) {
  declaring_.clear();
  declaredBefore_.clear();
  placeDeclarations(block);
  std::string out;
  for (VariableRef variable : mentionedIn(block))
    if (variable->storage == Storage::Shared) out += line(indent, declaration(variable) + ";");
  statements(block, indent, {}, leave.str(), out);
  return out;
}

} // namespace mapsc::ir
