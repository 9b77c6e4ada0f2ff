#include "sparse/text.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>

namespace mapsc::sparse {

using llvm::formatv;

namespace {

class Writer {
public:
  Writer(const Rows &rows, llvm::ArrayRef<analysis::AtomRef> arrays, ir::Printer members, emit::HostText &host)
      : rows_(rows), arrays_(arrays), members_(std::move(members)), host_(host) {
    members_.declared = {rows.first, rows.steps, rows.step, rows.ends, rows.reader};
  }

  std::string write(llvm::StringRef base) {
    static constexpr std::array orders = {"Serial", "Gathered", "Any"};
    std::vector<std::string> streams, places;
    for (auto [number, stream] : llvm::enumerate(rows_.streams)) {
      streams.push_back(formatv("maps::sparse::Stream<{0}, {1}>", number, stream.stride));
      places.push_back(formatv("sources.stream({0}, {1}, {2});", numberOf(stream.array),
                               members_.expr(stream.array->expr), host_.value(stream.origin)));
    }
    std::string text = "// The body, cut at its loop over a row's edges.\nstruct Rows : " + base.str() + " {\n";
    text += "  using Streams = maps::List<" + llvm::join(streams, ", ") + ">;\n";
    text += formatv("  static constexpr auto stepOrder = maps::sparse::Order::{0};\n",
                    orders[static_cast<int>(rows_.order)]);
    text += formatv("  static constexpr bool loadsAhead = {0}, isLight = {1}, resumes = {2};\n", rows_.loadsAhead,
                    rows_.light, rows_.resumes);
    text += formatv("  static constexpr bool narrows = {0}, mayWrap = {1}, surveys = {2};\n", rows_.narrows,
                    rows_.mayWrap, rows_.survey.has_value());
    text += record("Row", rows_.row) + record("State", rows_.state) + record("Edge", rows_.edge) + "\n";
    text += host_.function("void place(maps::sparse::Sources &sources) const", places);

    const Part row{"const Row &", "ownRow", rows_.row}, state{"State &", "ownState", rows_.state};
    const Part newRow{"Row &", "ownRow", rows_.row};
    const std::string run = formatv("void *&{0}, int &{1}", name(rows_.first), name(rows_.steps));
    const std::string step =
        formatv("const Reader &{0}, int {1}, bool &{2}", name(rows_.reader), name(rows_.step), name(rows_.ends));
    text += function("Runs a point up to its loop; or all of it, and gives no steps.", "openRow",
                     "int px, int py, " + run, {newRow, state}, rows_.open);
    text += function("The loads of a step that need nothing from earlier ones.", "gatherStep", step,
                     {row, {"Edge &", "ownEdge", rows_.edge}}, rows_.gather);
    text += function("The rest of a step.", "foldStep", step, {row, {"const Edge &", "ownEdge", rows_.edge}, state},
                     rows_.fold);
    text += function("What follows the loop.", "closeRow", run, {newRow, state}, rows_.close);
    if (rows_.order == Order::Any) {
      text += function("Where lanes share a row, each starts from this.", "clearState", "", {state}, rows_.clear);
      text += function("Adds another's results.", "mergeState", "",
                       {state, {"const State &", "otherState", rows_.others}}, rows_.merge);
    }
    return text + (rows_.survey ? surveyText(*rows_.survey) : "") + "};\n";
  }

private:
  /// A parameter whose members the code uses as variables.
  struct Part {
    const char *type, *name;
    const ir::VariableSet &variables;
  };

  const std::string &name(ir::VariableRef variable) { return members_.names.of(variable); }
  std::ptrdiff_t numberOf(analysis::AtomRef array) const { return llvm::find(arrays_, array) - arrays_.begin(); }

  std::string record(llvm::StringRef type, const ir::VariableSet &variables) {
    std::string text = "  struct " + type.str() + " {";
    for (ir::VariableRef variable : variables) text += " " + members_.declaration(variable) + ";";
    return text + (variables.empty() ? "};\n" : " };\n");
  }

  std::string function(llvm::StringRef comment, llvm::StringRef function, const std::string &first,
                       llvm::ArrayRef<Part> parts, const ir::Block &code) {
    llvm::SmallVector<std::string> parameters;
    for (llvm::StringRef parameter : llvm::split(first, ", "))
      if (!parameter.empty()) parameters.push_back("[[maybe_unused]] " + parameter.str());
    std::string bindings;
    ir::VariableSet declared = members_.declared;
    const ir::VariableSet used = ir::mentionedIn(code);
    for (const Part &part : parts) {
      parameters.push_back(formatv("[[maybe_unused]] {0}{1}", part.type, part.name));
      if (llvm::none_of(part.variables, [&](ir::VariableRef variable) { return used.contains(variable); })) continue;
      llvm::SmallVector<std::string> names;
      for (ir::VariableRef variable : part.variables) names.push_back(name(variable)), declared.insert(variable);
      bindings += formatv("    [[maybe_unused]] auto &[{0}] = {1};\n", llvm::join(names, ", "), part.name);
    }
    ir::Printer printer = members_;
    printer.declared = std::move(declared);
    return formatv("\n  // {0}\n{1}  MAPS_DEVICE void {2}({3}) const {{\n{4}{5}  }\n", comment,
                   llvm::StringRef(first).contains("Reader") ? "  template <class Reader>\n" : "", function,
                   llvm::join(parameters, ", "), bindings, printer.block(code, 4));
  }

  std::string surveyText(const Survey &survey) {
    std::vector<std::string> lines;
    std::map<analysis::AtomRef, int> channels;
    for (const auto &[access, array] : llvm::reverse(survey.marked)) {
      if (channels.try_emplace(array, channels.size()).second)
        lines.push_back(formatv("survey.marks({0});", numberOf(array)));
      members_.redirected[access] = channels[array];
    }
    for (analysis::AtomRef array : arrays_)
      if (survey.structure.contains(array)) lines.push_back(formatv("survey.follows({0});", numberOf(array)));
    for (ir::VariableRef variable : ir::mentionedIn(survey.code))
      if (variable->storage == ir::Storage::Parameter || variable->storage == ir::Storage::ParameterMemory)
        lines.push_back("survey.dependsOn(" + name(variable) + ");");
    return function("Marks what a point reads where data says, and stores nothing.", "markReads",
                    "int px, const maps::sparse::Marks &memory", {}, survey.code) +
           host_.function("void describe(maps::sparse::Survey &survey) const", lines);
  }

  const Rows &rows_;
  llvm::ArrayRef<analysis::AtomRef> arrays_;
  ir::Printer members_;
  emit::HostText &host_;
};

} // namespace

void reserveNames(ir::Names &names) {
  for (const char *name :
       {"Rows",     "Streams",  "Row",        "State",      "Edge",     "Reader",     "stepOrder", "loadsAhead",
        "isLight",  "resumes",  "narrows",    "mayWrap",    "surveys",  "place",      "sources",   "survey",
        "memory",   "describe", "ownRow",     "ownState",   "ownEdge",  "otherState", "openRow",   "gatherStep",
        "foldStep", "closeRow", "clearState", "mergeState", "markReads"})
    names.fresh(name);
}

std::string toCuda(const Rows &rows, llvm::StringRef base, llvm::ArrayRef<analysis::AtomRef> arrays,
                   const ir::Printer &members, emit::HostText &host) {
  return Writer(rows, arrays, members, host).write(base);
}

} // namespace mapsc::sparse
