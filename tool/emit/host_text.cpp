#include "emit/host_text.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>

namespace mapsc::emit {

using namespace analysis;

std::vector<Poly> simplestFirst(std::vector<Poly> bounds) {
  llvm::sort(bounds, [](const Poly &a, const Poly &b) {
    auto rank = [](const Poly &bound) {
      std::vector<AtomRef> atoms = coordinatePart(bound).atoms();
      auto axes = llvm::count_if(atoms, [](AtomRef atom) { return atom->kind == Atom::Kind::Coordinate; });
      auto axis = llvm::find_if(atoms, [](AtomRef atom) { return atom->kind == Atom::Kind::Coordinate; });
      return std::tuple(axes, axes == 1 ? (*axis)->axis : 0, bound);
    };
    return rank(a) < rank(b);
  });
  return bounds;
}

std::string HostText::touch(const Touch &touch, llvm::StringRef array) {
  const char *kind = touch.kind == Touch::Kind::Read ? "read" : touch.kind == Touch::Kind::Write ? "write" : "mayWrite";
  std::string text = llvm::formatv("touch.{0}({1}, {2})", kind, array, list(simplestFirst(touch.where)));
  if (touch.address) text += llvm::formatv(".at({0}, {1})", value(*touch.address), touch.bytes);
  for (const auto &[stride, first, last] : touch.spreads)
    text += llvm::formatv(".spread({0}, {1}, {2})", value(stride), value(first), value(last));
  return touch.provided.empty() ? text : text + ".provided(" + list(touch.provided) + ")";
}

std::string HostText::condition(Cond condition) {
  if (condition->kind == Condition::Kind::NotNegative) return notNegative(condition->value);
  llvm::SmallVector<std::string> parts;
  for (Cond part : condition->parts) parts.push_back(this->condition(part));
  return "(" + llvm::join(parts, condition->kind == Condition::Kind::All ? " && " : " || ") + ")";
}

std::string HostText::atom(AtomRef atom) {
  switch (atom->kind) {
  case Atom::Kind::Coordinate: return std::string("p") + "xyz"[atom->axis];
  case Atom::Kind::Quotient: return llvm::formatv("maps::quotient({0}, {1})", value(atom->a), value(atom->b));
  case Atom::Kind::Select:
    return llvm::formatv("Index({0} ? {1} : {2})", condition(atom->condition), value(atom->a), value(atom->b));
  case Atom::Kind::Apply: {
    bool shifts = atom->op == ir::Op::Shl || atom->op == ir::Op::Shr;
    const char *symbol = atom->op == ir::Op::BitAnd ? "&" : atom->op == ir::Op::BitOr ? "|" : "^";
    if (!shifts) return llvm::formatv("Index(({0}) {1} ({2}))", value(atom->a), symbol, value(atom->b));
    return llvm::formatv("maps::shift{0}<{1}>({2}, {3})", atom->op == ir::Op::Shl ? "Left" : "Right",
                         ir::spell(atom->type), value(atom->a), value(atom->b));
  }
  default: break;
  }
  if (!llvm::is_contained(inputs_, atom)) inputs_.push_back(atom);
  if (ir::sizeOf(atom->type) == 8 && !llvm::is_contained(wide_, atom)) wide_.push_back(atom);
  if (atom->isLoaded() || (atom->variable && atom->variable->storage == ir::Storage::Constant)) {
    if (!llvm::is_contained(observed_, atom)) observed_.push_back(atom);
    return llvm::formatv("observed[{0}]", llvm::find(observed_, atom) - observed_.begin());
  }
  if (atom->variable) arguments_.insert(atom->variable);
  if (atom->op != ir::Op::Variable) return "Index(" + printer_.expr(atom->expr) + ")";
  copies_.insert(atom->variable);
  return printer_.names.of(atom->variable);
}

std::string HostText::value(const Poly &poly) {
  std::string sum;
  for (const auto &[monomial, coefficient] : llvm::reverse(poly.terms())) {
    std::vector<std::string> factors;
    if (std::abs(coefficient) != 1 || monomial.empty()) factors.push_back(std::to_string(std::abs(coefficient)));
    for (AtomRef factor : monomial) factors.push_back(atom(factor));
    sum += (coefficient < 0 ? (sum.empty() ? "-" : " - ") : (sum.empty() ? "" : " + ")) + llvm::join(factors, " * ");
  }
  return sum.empty() ? "0" : sum;
}

std::string HostText::notNegative(const Poly &poly) {
  // A uniform condition travels as a value that is 0 where it holds.
  if (AtomRef only = poly.atom(); only && only->kind == Atom::Kind::Select && only->a == 0 && only->b == -1)
    return condition(only->condition);
  Poly positive = poly.filter([](const Monomial &, std::int64_t coefficient) { return coefficient > 0; });
  Poly negative = positive - poly;
  if (coordinatePart(positive) == 0 && coordinatePart(negative) != 0)
    return value(negative.variablePart()) + " <= " + value(positive - negative.constantTerm());
  if (positive.constant()) return value(negative) + " <= " + value(positive);
  return value(positive.variablePart()) + " >= " + value(negative - positive.constantTerm());
}

std::string HostText::list(llvm::ArrayRef<Poly> notNegatives) {
  std::vector<std::string> parts;
  for (const Poly &poly : notNegatives) parts.push_back(notNegative(poly));
  return "{" + llvm::join(parts, ", ") + "}";
}

std::string HostText::function(llvm::StringRef head, llvm::ArrayRef<std::string> statements) {
  std::vector<std::string> copies;
  for (ir::VariableRef variable : std::exchange(copies_, {}))
    copies.push_back(llvm::formatv("{0} = this->{0}", printer_.names.of(variable)));
  std::string text = "  " + head.str() + " {\n";
  if (!copies.empty()) text += "    const Index " + llvm::join(copies, ", ") + ";\n";
  for (const std::string &statement : statements) text += "    " + statement + "\n";
  return text + "  }\n";
}

} // namespace mapsc::emit
