#include "staging/text.h"

#include "analysis/claims.h"

#include <llvm/ADT/Sequence.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>

namespace mapsc::staging {

using namespace analysis;
using llvm::formatv;

namespace {

class Writer {
public:
  Writer(const Body &body, const Mapping &mapping, const ir::Printer &members, emit::HostText &host)
      : body_(body), mapping_(mapping), printer_(members), host_(host) {
    for (const Strand &strand : body.strands) {
      std::string array = nameOf(strand.address.array);
      llvm::erase_if(array, [](char letter) { return !llvm::isAlnum(letter) && letter != '_'; });
      printer_.views.push_back(printer_.names.fresh(array + (body.transposes() ? "Square" : "Step")));
      strandNames_.push_back(printer_.names.fresh(array + "Strand"));
      types_.push_back(printer_.names.fresh(formatv("Strand{0}", types_.size()).str()));
    }
    printer_.perPoint = printer_.declared = body.perPoint;
    if (!body.transposes()) printer_.declared.insert(body.objects.begin(), body.objects.end());
    declared_ = printer_.declared;
    forEachPart(body.parts, [&](const Part &part) {
      if (part.counter) printer_.declared.insert(part.counter);
    });
  }

  std::string write(llvm::StringRef name) {
    std::string text = formatv("// The points far from every edge, with their loads staged in shared memory.\n"
                               "struct {0} : Stage {{\n",
                               name);
    for (auto [type, strand] : llvm::zip(types_, body_.strands))
      text += formatv("  using {0} = {1};\n", type, typeOf(strand));
    std::vector<std::string> lists, schedules;
    auto addList = [&](llvm::ArrayRef<int> strands) { lists.push_back("maps::List<" + join(types_, strands) + ">"); };
    if (body_.transposes()) addList(allStrands());
    forEachPart(body_.parts, [&](const Part &part) {
      if (part.kind == Part::Kind::Sweep) addList(part.strands);
    });
    for (const Schedule &schedule : body_.schedules) schedules.push_back(typeOf(schedule));
    text +=
        formatv("  using Views = maps::{0}<{1}>;\n", body_.product ? "Multiplied" : "Staged", llvm::join(lists, ", "));
    text += "  static constexpr int fewestPoints = " + std::to_string(body_.transposes() ? body_.smallWork : 0) + ";\n";
    int sumBytes = 0;
    for (ir::VariableRef sum : body_.sums) sumBytes += ir::sizeOf(sum->type);
    text += formatv("  static constexpr int sumBytes = {0};\n  static constexpr bool restarts = {1};\n", sumBytes,
                    body_.restarts);
    text += "  using Schedules = maps::List<" + llvm::join(schedules, ",\n" + std::string(31, ' ')) + ">;\n\n";
    return text + describeText() + "\n" + computeText() + "};\n";
  }

private:
  llvm::SmallVector<int> allStrands() const { return llvm::to_vector(llvm::seq(static_cast<int>(types_.size()))); }

  static std::string join(llvm::ArrayRef<std::string> names, llvm::ArrayRef<int> numbers, llvm::StringRef before = "") {
    return llvm::join(llvm::map_range(numbers, [&](int number) { return before.str() + names[number]; }), ", ");
  }

  std::string typeOf(const Strand &strand) const {
    if (strand.axis == Strand::common) return formatv("maps::Strand<{0}, maps::common>", ir::spell(strand.type));
    if (body_.transposes()) return formatv("maps::Strand<{0}, {1}>", ir::spell(strand.type), strand.axis);
    constexpr std::array orders = {"Points", "Steps", "Unknown"};
    return formatv("maps::Strand<{0}, {1}, maps::Adjacent::{2}>", ir::spell(strand.type), strand.axis,
                   orders[static_cast<int>(strand.adjacent())]);
  }

  std::string typeOf(const Schedule &schedule) const {
    if (body_.transposes())
      return formatv("maps::Transpose<{0}, {1}, {2}, {3}>", body_.axis, schedule.width, schedule.threads,
                     schedule.speed);
    return formatv("maps::Sweep<{0}, {1}, {2}, {3}, {4}, {5}, {6}, {7}, {8}, {9}>", body_.axis, schedule.width,
                   schedule.height, schedule.columns, schedule.rows, schedule.threads, schedule.residents,
                   schedule.depth, schedule.unroll, schedule.speed);
  }

  std::string describeText() {
    std::vector<std::string> lines;
    lines.reserve(body_.conditions.size());
    for (const ir::ExprRef &condition : body_.conditions)
      lines.push_back("plan.require(" + printer_.expr(condition) + ");");
    for (const Poly &bound : emit::simplestFirst(strongest(body_.bounds)))
      lines.push_back("plan.require(" + host_.notNegative(bound) + ");");
    forEachPart(body_.parts, [&](const Part &part) {
      if (part.counter)
        lines.push_back(formatv("plan.sweep({0}, {1});", host_.value(part.count),
                                part.kind == Part::Kind::Sweep ? body_.fewestSteps : 1));
    });
    if (!body_.sums.empty()) lines.emplace_back("plan.reassociate(sumBytes);");
    if (body_.smallSteps) lines.push_back(formatv("plan.declineSmall({0}, {1});", body_.smallSteps, body_.smallWork));
    if (body_.mostPoints) lines.push_back(formatv("plan.declineLarge({0});", body_.mostPoints));
    for (const Strand &strand : body_.product ? llvm::ArrayRef(body_.strands) : llvm::ArrayRef<Strand>())
      lines.push_back(formatv("plan.factor({0}, {1}, {2}, {3});", strand.axis,
                              printer_.expr(strand.address.array->expr), host_.value(strand.address.bytes(mapping_)),
                              host_.value(strand.stride)));
    for (const auto &[array, ends, bytes] : body_.unguarded) {
      llvm::SmallVector<std::string> texts;
      for (const Poly &end : ends) texts.push_back(host_.value(end));
      std::string line =
          formatv("plan.unguard({0}, {{{1}}, {2});", printer_.expr(array->expr), llvm::join(texts, ", "), bytes);
      if (!llvm::is_contained(lines, line)) lines.push_back(line);
    }
    return host_.function("void describe([[maybe_unused]] maps::StagedPlan &plan) const", lines);
  }

  std::string valueText(const Poly &value) {
    return value.constant() ? std::to_string(value.constantTerm()) : printer_.expr(toExpr(value, ir::Type::I64));
  }

  std::string strandsText(llvm::ArrayRef<int> numbers, int indent) {
    std::string text;
    for (int number : numbers) {
      const auto &[array, strides, offset] = body_.strands[number].address;
      llvm::SmallVector<std::string> texts;
      for (const Poly &stride : llvm::ArrayRef(strides).take_front(mapping_.rank())) texts.push_back(valueText(stride));
      text += formatv("{0}const {1} {2}{{{3}, {4}, {{{5}}, {6}};\n", std::string(indent, ' '), types_[number],
                      strandNames_[number], printer_.expr(array->expr), valueText(offset), llvm::join(texts, ", "),
                      valueText(body_.strands[number].stride));
    }
    return text;
  }

  std::string eachText(const ir::Block &code, bool guarded, int indent,
                       llvm::StringRef range = "int p = 0; p < Tile::points") {
    if (code.empty()) return "";
    std::string margin(indent, ' '), text = "#pragma unroll\n" + margin + "for (" + range.str() + "; ++p) {\n";
    if (guarded)
      text += margin + "  if (!tile.inside(p)" + (body_.active ? " || !" + printer_.expr(ir::read(body_.active)) : "") +
              ") continue;\n";
    std::set<std::int64_t> axes;
    ir::forEachExpr(code, [&](const ir::Expr &expr) {
      if (expr.op == ir::Op::Coordinate) axes.insert(expr.value);
    });
    for (std::int64_t axis : axes)
      text += formatv("{0}  const int p{1} = tile.{2}({3}, p);\n", margin, "xyz"[axis],
                      guarded ? "coordinate" : "nearest", axis);
    return text + printer_.block(code, indent + 2, "continue") + margin + "}\n";
  }

  std::string partsText(llvm::ArrayRef<Part> parts, int indent) {
    std::string text, margin(indent, ' ');
    for (const Part &part : parts) {
      if (part.kind == Part::Kind::Each) {
        text += eachText(part.early, false, indent);
        text += eachText(part.code, part.guarded, indent);
        if (body_.restarts && &part == body_.parts.data())
          text += margin + "if (maps::device::leavesFew(tile, " + printer_.names.of(body_.active) + ")) return;\n";
        continue;
      }
      std::string counter = printer_.names.of(part.counter), count = printer_.expr(toExpr(part.count, ir::Type::I32));
      if (part.kind == Part::Kind::Loop) {
        text += formatv("#pragma unroll 1\n{0}for (int {1} = 0; {1} < {2}; ++{1}) {{\n{3}{0}}\n", margin, counter,
                        count, partsText(part.parts, indent + 2));
        continue;
      }
      text += strandsText(part.strands, indent);
      std::string wants = "true";
      if (body_.active) wants = "tile.any(" + printer_.names.of(body_.active) + ")";
      if (const auto &product = body_.product)
        wants = formatv("!tile.addProduct({0}, {1})", printer_.names.of(product->sum), printer_.expr(product->scale));
      std::string sums =
          llvm::join(llvm::map_range(body_.sums, [&](ir::VariableRef sum) { return printer_.names.of(sum); }), ", ");
      if (!sums.empty()) text += margin + "tile.corner.share.start(" + sums + ");\n";
      text += formatv("{0}tile.{1}{2}, {3}, [&]([[maybe_unused]] int {4}, {5}) MAPS_INLINE {{\n", margin,
                      sums.empty() ? "sweep(" : "corner.share.sweep(tile, ", count, wants, counter,
                      join(printer_.views, part.strands, "const auto &"));
      text +=
          eachText(part.code, part.guarded, indent + 2) + margin + "}, " + join(strandNames_, part.strands) + ");\n";
      if (!sums.empty()) text += margin + "if (!tile.corner.share.addUp(" + sums + ")) return;\n";
    }
    return text;
  }

  std::string closingText(int indent) {
    if (body_.early.empty()) return eachText(body_.closing, true, indent);
    std::string margin(indent, ' '), first = printer_.names.fresh("first");
    std::string range = formatv("int p = {0}; p < {0} + Tile::batch", first);
    std::string early = eachText(body_.early, true, indent + 2, range);
    return formatv("#pragma unroll\n{0}for (int {1} = 0; {1} < Tile::points; {1} += Tile::batch) {{\n{2}{3}{0}}\n",
                   margin, first, early, eachText(body_.closing, true, indent + 2, range));
  }

  std::string computeText() {
    std::string text = "  template <class Tile> MAPS_DEVICE void compute(const Tile &tile) const {\n";
    for (ir::VariableRef variable : declared_)
      text += "    " + printer_.declaration(variable) + (body_.perPoint.contains(variable) ? "[Tile::points]" : "") +
              "{};\n";
    if (body_.active) text += eachText({ir::assign(body_.active, ir::integer(ir::Type::Bool, 1))}, false, 4);
    if (!body_.transposes()) {
      text += partsText(body_.parts, 4);
      return text + closingText(4) + "  }\n";
    }
    text += strandsText(allStrands(), 4);
    text += "    tile.transpose([&](" + join(printer_.views, allStrands(), "const auto &") + ") MAPS_INLINE {\n";
    text += closingText(6) + "    }";
    for (auto [strand, name] : llvm::zip(body_.strands, strandNames_))
      text +=
          strand.jump == 0
              ? ", " + name
              : formatv(", maps::jumping({0}, [&]([[maybe_unused]] int py, [[maybe_unused]] int pz) {{ return {1}; })",
                        name, valueText(strand.jump))
                    .str();
    return text + ");\n  }\n";
  }

  const Body &body_;
  const Mapping &mapping_;
  ir::Printer printer_;
  emit::HostText &host_;
  std::vector<std::string> strandNames_, types_;
  /// What `compute` declares before its parts.
  ir::VariableSet declared_;
};

} // namespace

std::string toCuda(const Body &body, llvm::StringRef name, const Mapping &mapping, const ir::Printer &members,
                   emit::HostText &host) {
  return Writer(body, mapping, members, host).write(name);
}

} // namespace mapsc::staging
