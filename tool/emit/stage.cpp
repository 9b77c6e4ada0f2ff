#include "emit/stage.h"

#include "analysis/claims.h"
#include "emit/member.h"
#include "emit/totals.h"
#include "sparse/text.h"
#include "staging/text.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>

namespace mapsc::emit {

using namespace analysis;
using llvm::formatv;
using transform::Section;

namespace {

class Writer {
public:
  explicit Writer(const Stage &stage) : stage_(stage), rank_(stage.mapping.rank()) {
    variables_ = ir::mentionedIn(stage.thread);
    variables_.merge(ir::mentionedIn(stage.point));
    for (AtomRef array : stage.arrays) variables_.insert(array->variable);
    if (stage.rows) sparse::reserveNames(members_.names);
    // Members are named first, so that a local never takes an argument's name.
    for (ir::VariableRef variable : variables_)
      if (variable->argument >= 0 && variable->storage != ir::Storage::Register) members_.names.of(variable);
    totals_.emplace(stage.totals, members_);
  }

  std::string write(llvm::StringRef space) {
    std::string interiors;
    std::vector<std::string> names = {"Stage"};
    for (const Interior &interior : stage_.interiors) {
      std::string name = "Interior";
      for (const auto &fixed : interior.fixed) name += std::to_string(fixed.second);
      names.push_back(llvm::is_contained(names, name) ? name + "Otherwise" : name);
      interiors += "\n" + interiorText(interior, names.back());
    }
    for (const staging::Body &body : stage_.staged) {
      names.push_back(names.size() == 1 ? "Interior" : "Interior" + std::to_string(names.size()));
      interiors += "\n" + staging::toCuda(body, names.back(), stage_.mapping, members_, host_);
    }
    if (stage_.rows)
      interiors += "\n" + sparse::toCuda(*stage_.rows, gathers() ? "maps::reduce::Ungathered<Stage>" : "Stage",
                                         stage_.arrays, members_, host_);
    auto member = [&] {
      return stage_.member ? "\n" + memberText(stage_, llvm::ArrayRef(names).drop_front(), variables_, members_, host_)
                           : "";
    };
    // The first printing finds the arguments that the stage must hold and test.
    member();
    std::string text;
    llvm::raw_string_ostream out(text);
    if (handTiled())
      out << "#include <maps/hand_tiled.h>\n";
    else if (ir::firstAtomic(stage_.thread))
      out << "#include <maps/reduce/launcher.h>\n";
    if (stage_.rows) out << "#include <maps/sparse/launcher.h>\n";
    out << "namespace " << space << " {\nusing namespace maps::terms;\n\n" << stageText() << interiors;
    out << member();
    if (stage_.rows) names = {"Stage", "Rows", gathers() ? "maps::reduce::Launcher<Stage>" : "maps::Launcher<Stage>"};
    out << "\nconst maps::Kernel kernel = maps::"
        << (stage_.rows   ? "sparse::kernelOf<"
            : handTiled() ? "handTiledKernelOf<"
            : gathers()   ? "reduce::kernelOf<"
            : repeats()   ? "repeatingKernelOf<"
                          : "kernelOf<")
        << llvm::join(names, ", ") << ">(\"";
    out.write_escaped(stage_.name) << "\");\n} // namespace " << space << "\n";
    return text;
  }

private:
  bool handTiled() const { return stage_.mapping.ofBlocks; }
  bool gathers() const { return !stage_.totals.all.empty(); }

  /// A function of the stage that runs `body`, and takes its totals after `parameters`.
  std::string bodyText(llvm::StringRef name, llvm::StringRef parameters, const ir::Block &body) const {
    ir::Printer printer = members_;
    totals_->route(printer, "0");
    std::string text = gathers() ? "  template <" + llvm::join(totals_->classes, ", ") + ">\n" : "";
    text += formatv("  MAPS_DEVICE void {0}({1}", name, parameters);
    for (const std::string &total : totals_->parameters) text += ", " + total;
    return text + ") const {\n" + printer.block(body, 4) + "  }\n";
  }

  std::string totalsText() const {
    bool inLoop = false;
    ir::forEachStmt(stage_.thread, [&](const ir::Stmt &stmt) {
      inLoop |= stmt.kind == ir::Stmt::Kind::Loop && ir::firstAtomic(stmt);
    });
    return formatv("  static constexpr bool tallies = {0}, updatesInLoop = {1};\n{2}", stage_.tally.has_value(), inLoop,
                   totals_->list());
  }

  std::string blocksText() const {
    std::int64_t bytes = 0;
    for (ir::VariableRef variable : variables_)
      if (variable->storage == ir::Storage::Shared)
        bytes += llvm::alignTo(variable->size, std::max<std::int64_t>(variable->alignment, 16));
    return formatv("{0}  static constexpr std::size_t staticBytes = {1};\n  std::size_t dynamicBytes;\n"
                   "  // The thread that host functions describe.\n  uint3 threadIdx{{};\n",
                   totals_->list(), bytes);
  }

  bool repeats() const {
    return stage_.interiors.size() == 1 && !stage_.interiors[0].fusion.schedules.empty() && host_.observed().empty();
  }

  std::string fusionText(const schedule::Fusion &fusion) {
    std::vector<std::string> tests;
    for (ir::VariableRef variable : variables_)
      if (variable->storage == ir::Storage::Parameter || variable->storage == ir::Storage::ParameterMemory)
        tests.push_back(formatv("maps::sameBytes({0}, other.{0})", members_.names.of(variable)));
    return "\n  // For a loop that swaps the input and the output.\n  using Fused = maps::List<" +
           llvm::join(fusion.schedules, ", ") + ">;\n" +
           host_.function("bool hasArgumentsOf(const Stage &other) const",
                          {"return " + llvm::join(tests, " &&\n           ") + ";"});
  }

  std::string arrayNumber(AtomRef array) const {
    return std::to_string(llvm::find(stage_.arrays, array) - stage_.arrays.begin());
  }

  std::string boundText() {
    std::vector<std::string> lines;
    std::vector<Poly> limits = stage_.footprint.domain;
    for (const Axis &axis : stage_.mapping.axes)
      if (axis.extent) limits.push_back(*axis.extent - 1 - Poly(axis.coordinate));
    for (const Poly &limit : simplestFirst(limits))
      lines.push_back("domain.restrict(" + host_.notNegative(limit) + ");");
    for (const Poly &value : strongest(stage_.mapping.preconditions))
      lines.push_back("domain.requireShape(" + host_.notNegative(value) + ");");
    for (const Poly &value : strongest(stage_.preconditions))
      lines.push_back("domain.require(" + host_.notNegative(value) + ");");
    for (const Poly &value : strongest(stage_.windows))
      lines.push_back("domain.requireWindow(" + host_.notNegative(value) + ");");
    for (const auto &[address, bytes, distances] : stage_.cells) {
      llvm::SmallVector<std::string> texts;
      for (const Poly &distance : distances) texts.push_back(host_.value(distance));
      lines.push_back(
          formatv("domain.requireDistinct({0}, {1}, {{{2}});", host_.value(address), bytes, llvm::join(texts, ", ")));
    }
    for (auto [a, b] : stage_.ordered)
      lines.push_back(
          formatv("domain.requireApart({0}, {1}); // {2}, {3}", arrayNumber(a), arrayNumber(b), nameOf(a), nameOf(b)));
    for (AtomRef wide : std::vector(host_.wideValues()))
      lines.push_back("domain.requireModest(" + host_.value(Poly(wide)) +
                      (wide->type == ir::Type::U64 ? ", 0);" : ");"));
    return host_.function("void bound([[maybe_unused]] maps::Domain &domain) const", lines);
  }

  std::string locateText() {
    std::vector<std::string> lines;
    for (AtomRef array : stage_.arrays)
      if (llvm::any_of(stage_.footprint.touches,
                       [&](const Touch &touch) { return touch.array == array && touch.kind != Touch::Kind::Read; }))
        lines.push_back("sources.written(" + members_.expr(array->expr) + ");");
    for (AtomRef value : stage_.loaded) {
      AtomRef root = value->b.atom();
      variables_.insert(root->variable);
      lines.push_back(formatv("sources.{0}, {1}, {2});",
                              root->kind == Atom::Kind::Array ? "inArray(" + members_.expr(root->expr)
                                                              : "inVariable(" + root->variable->name,
                              host_.value(value->a), ir::sizeOf(value->type)));
    }
    return "\n  // Where its extents lie in device memory.\n" +
           host_.function("void locate(maps::Sources &sources) const", lines);
  }

  std::string geometryText() {
    std::vector<std::string> values;
    for (AtomRef input : std::vector(host_.inputs())) values.push_back(host_.value(Poly(input)));
    return "\n  // The integers that a launch's plan depends on.\n" +
           host_.function(formatv("maps::FixedArray<Index, {0}> geometry() const", values.size()).str(),
                          {"return {" + llvm::join(values, ", ") + "};"});
  }

  std::string hostFunctions() {
    std::vector<std::string> lines;
    if (stage_.footprint.stray)
      lines.emplace_back("touch.unsplittable(\"it touches memory that its arguments do not point to\");");
    if (stage_.footprint.usesAddresses)
      lines.emplace_back("touch.unsplittable(\"it stores or compares the addresses of its arrays\");");
    if (stage_.totals.hasCounters() && !stage_.tally)
      lines.emplace_back("touch.unsplittable(\"its slots cannot be counted beforehand\");");
    for (const Touch &touch : stage_.footprint.touches)
      if (!stage_.totals.holds(touch.array))
        lines.push_back(host_.touch(touch, arrayNumber(touch.array)) + "; // " + nameOf(touch.array));
    for (AtomRef array : stage_.scattered)
      lines.push_back("touch.scatters(" + arrayNumber(array) + "); // " + nameOf(array));
    for (ir::VariableRef variable : variables_)
      if (variable->storage >= ir::Storage::Constant) lines.push_back("touch.symbol(" + variable->name + ");");
    std::string touch = host_.function("void touch([[maybe_unused]] maps::Touches &touch) const", lines);
    if (!stage_.loaded.empty()) touch += locateText();
    if (gathers()) touch += totals_->locate(host_, [&](AtomRef array) { return arrayNumber(array); });
    // The first printing finds the wide arguments that the second must test.
    boundText();
    // Having observations is what keeps a stage from being fused.
    if (!stage_.loaded.empty() && host_.observed().empty()) host_.value(Poly(stage_.loaded[0]));
    return "\n  // The points that store anything, and what must hold for them to run in any order.\n" + boundText() +
           "\n  // The memory that each point touches.\n" + touch;
  }

  std::string stageText() {
    std::string functions = hostFunctions(), members;
    if (!stage_.interiors.empty() || !stage_.staged.empty() || handTiled()) functions += geometryText();
    std::vector<std::string> initialisers = {"launch{config.grid, config.block}"}, pointers;
    if (handTiled()) initialisers.emplace_back("dynamicBytes = config.sharedBytes;");
    variables_.insert(host_.arguments().begin(), host_.arguments().end());
    for (ir::VariableRef variable : variables_) {
      if (variable->storage != ir::Storage::Parameter && variable->storage != ir::Storage::ParameterMemory) continue;
      members += "  " + members_.declaration(variable) + ";\n";
      initialisers.push_back(formatv("maps::unpack({0}, arguments[{1}]{2});", members_.names.of(variable),
                                     variable->argument,
                                     variable->argumentOffset ? ", " + std::to_string(variable->argumentOffset) : ""));
    }
    for (AtomRef array : stage_.arrays) pointers.push_back("&" + members_.expr(array->expr));

    std::string text = formatv("struct Stage {{\n  static constexpr int rank = {0}, observations = {1};\n", rank_,
                               host_.observed().size());
    text += handTiled() ? blocksText() : gathers() ? totalsText() : "";
    text += formatv("  static constexpr bool loadsExtents = {0};\n", !stage_.loaded.empty());
    text +=
        formatv("  static constexpr bool contracts = {0}, loops = {1};\n  maps::Shape launch;\n{2}", stage_.contracts,
                llvm::any_of(stage_.mapping.axes, [](const Axis &axis) { return axis.sequential; }), members);
    if (!host_.observed().empty()) text += "  Index observed[observations] = {};\n";
    text += "\n" +
            host_.function("Stage(const maps::Config &config, [[maybe_unused]] void **arguments) : " + initialisers[0],
                           llvm::ArrayRef(initialisers).drop_front());
    text += formatv("  maps::FixedArray<void *, {0}> arrays() {{ return {{{1}}; }\n", pointers.size(),
                    llvm::join(pointers, ", "));
    if (!host_.observed().empty()) {
      text += "\n  // The values in memory that the launch's geometry depends on.\n  __device__ void "
              "observe(Index *observed) const {\n";
      for (auto [index, atom] : llvm::enumerate(host_.observed()))
        text += formatv("    observed[{0}] = {1};\n", index, members_.expr(atom->expr));
      text += "  }\n";
    }
    text += "\n  // The untiled copy: one thread of the source's launch.\n";
    text += bodyText("thread", "[[maybe_unused]] uint3 threadIdx, [[maybe_unused]] uint3 blockIdx", stage_.thread);
    const char *point = "[[maybe_unused]] int px, [[maybe_unused]] int py, [[maybe_unused]] int pz";
    if (!handTiled())
      text += "\n  // Any one point, with the source's own edge logic.\n" + bodyText("point", point, stage_.point);
    if (stage_.tally) text += "\n  // The slots that it takes.\n" + bodyText("tally", point, *stage_.tally);
    return text + functions + "};\n";
  }

  static std::string viewType(const View &view, std::size_t number) {
    if (view.output)
      return formatv("maps::Output<{0}, {1}, {2}, {3}, {4}>", number, view.cell, view.alignment, view.grain,
                     view.dense);
    llvm::SmallVector<std::string, maxRank> ends;
    for (View::Span span : view.reach) ends.push_back(formatv("{0}, {1}", span.lo, span.hi));
    return formatv("maps::Input<{0}, {1}, {2}, maps::Reach<{3}{4}>>", number, view.cell, view.alignment,
                   llvm::join(ends, ", "), view.hasFixedReach() ? "" : ", false");
  }

  std::string describeText(const Interior &interior) {
    std::vector<std::string> lines;
    for (const auto &[variable, value] : interior.fixed)
      lines.push_back(formatv("plan.require(this->{0} == {1});", members_.names.of(variable), value));
    for (const Poly &bound : simplestFirst(strongest(interior.bounds)))
      lines.push_back("plan.require(" + host_.notNegative(bound) + ");");
    for (auto [number, view] : llvm::enumerate(interior.views)) {
      lines.push_back(formatv("plan.view({0}, {1}, {2}, {3});", number, arrayNumber(view.address.array),
                              members_.expr(view.address.array->expr),
                              host_.value(view.address.bytes(stage_.mapping))));
      for (auto [axis, ends] : llvm::enumerate(view.runTimeReach))
        for (const Poly &end : ends)
          lines.push_back(formatv("plan.reach({0}, {1}, {2});", number, axis, host_.value(end)));
    }
    return host_.function("void describe(maps::Plan &plan) const", lines);
  }

  std::string sectionsText(const std::vector<Section> &sections, bool speculable, ir::Printer &printer,
                           int indent) const {
    std::string text, margin(indent, ' ');
    for (const Section &section : sections) {
      if (section.kind == Section::Kind::Shared) {
        text += printer.block(section.code, indent);
      } else if (section.kind == Section::Kind::Loop) {
        text += "#pragma unroll 1\n" + margin + "while (" + printer.expr(section.condition) + ") {\n";
        text += sectionsText(section.sections, speculable, printer, indent + 2) + margin + "}\n";
      } else {
        text += "#pragma unroll\n" + margin + "for (int p = 0; p < Tile::points; ++p) {\n";
        if (!speculable) text += margin + "  if (!tile.inside(p)) continue;\n";
        std::set<std::int64_t> axes;
        ir::forEachExpr(section.code, [&](const ir::Expr &expr) {
          if (expr.op == ir::Op::Coordinate) axes.insert(expr.value);
        });
        for (std::int64_t axis : axes) text += formatv("{0}  const int p{1} = tile.{1}(p);\n", margin, "xyz"[axis]);
        text += printer.block(section.code, indent + 2, "continue") + margin + "}\n";
      }
    }
    return text;
  }

  std::string interiorText(const Interior &interior, llvm::StringRef name) {
    ir::Printer printer = members_;
    std::vector<std::string> types, parameters = {"[[maybe_unused]] const Tile &tile"}, classes = {"class Tile"},
                                    schedules;
    for (auto [number, view] : llvm::enumerate(interior.views)) {
      printer.views.push_back(printer.names.fresh(nameOf(view.address.array) + (view.output ? "Cells" : "Window")));
      std::string type = printer.names.fresh(formatv("View{0}", number).str());
      types.push_back(viewType(view, number));
      classes.push_back("class " + type);
      parameters.push_back(formatv("{0}{1} &{2}",
                                   !view.output     ? "[[maybe_unused]] const "
                                   : interior.tally ? "[[maybe_unused]] "
                                                    : "",
                                   type, printer.views.back()));
    }
    llvm::append_range(classes, totals_->classes);
    llvm::append_range(parameters, totals_->parameters);
    totals_->route(printer, "p");
    for (const schedule::Schedule &choice : interior.schedules) schedules.push_back(schedule::typeOf(choice));

    std::string text =
        "// The points far from every edge, where the edge logic is dead.\nstruct " + name.str() + " : Stage {\n";
    text += "  using Views = maps::List<" + llvm::join(types, ",\n                           ") + ">;\n";
    text += formatv("  static constexpr bool speculable = {0};\n", interior.speculable);
    if (gathers()) text += formatv("  static constexpr bool tallies = {0};\n", interior.tally.has_value());
    text += formatv("  static constexpr int fewestPoints = {0};\n", interior.fewestPoints);
    text += "  using Schedules = maps::List<" + llvm::join(schedules, ", ") + ">;\n\n" + describeText(interior);
    if (!interior.fusion.schedules.empty()) text += fusionText(interior.fusion);
    auto function = [&](llvm::StringRef function, const transform::Jammed &body, bool speculable) {
      ir::Printer own = printer;
      std::string code = formatv("  template <{0}>\n  MAPS_DEVICE void {1}({2}) const {{\n", llvm::join(classes, ", "),
                                 function, llvm::join(parameters, ", "));
      own.perPoint = own.declared = body.perPoint;
      own.declared.insert(body.shared.begin(), body.shared.end());
      for (ir::VariableRef variable : own.declared)
        code += "    " + own.declaration(variable) + (own.perPoint.contains(variable) ? "[Tile::points];\n" : ";\n");
      return code + sectionsText(body.sections, speculable, own, 4) + "  }\n";
    };
    text += "\n" + function("compute", interior.body, interior.speculable);
    if (interior.tally) text += "\n  // The slots that they take.\n" + function("tally", *interior.tally, false);
    if (const auto &packed = interior.residence.packed)
      text += "\n  // The same for cells that are all 0 or 1, with 32 in each word.\n" +
              function("computeBits", transform::jam(packed->body, false), true);
    return text + "};\n";
  }

  const Stage &stage_;
  int rank_;
  ir::VariableSet variables_;
  /// Knows the names of the arguments; each function's printer starts as a copy of it.
  ir::Printer members_;
  HostText host_{members_};
  std::optional<TotalsText> totals_;
};

} // namespace

std::string toCuda(const Stage &stage, llvm::StringRef space) { return Writer(stage).write(space); }

} // namespace mapsc::emit
