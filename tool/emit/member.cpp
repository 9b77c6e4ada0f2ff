#include "emit/member.h"

#include "analysis/claims.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>

namespace mapsc::emit {

using namespace analysis;
using llvm::formatv;

namespace {

class MemberWriter {
public:
  MemberWriter(const Stage &stage, const ir::VariableSet &arguments, ir::Printer &members, HostText &host)
      : stage_(stage), member_(*stage.member), variables_(arguments), members_(members), host_(host) {}

  std::string write(llvm::ArrayRef<std::string> interiors) {
    std::string text =
        "// Its part in a pass that keeps the arrays' tiles in shared memory.\nstruct Fusible : Stage {\n";
    text += "  using Versions = maps::List<" + versionsText(interiors) + ">;\n";
    text += formatv("  static constexpr bool keepsBits = {0}, copies = {1}, ignoresPlace = {2};\n", member_.keepsBits,
                    stage_.interiors.size() == 1 && stage_.interiors[0].residence.copies, member_.flow.ignoresPlace);
    text += formatv("  static constexpr bool onlyLoadsSome = {0};\n",
                    llvm::any_of(member_.flow.arrays, [](const auto &array) { return array.second.loads > 0; }));
    text += formatv("  static constexpr int accesses = {0}, stores = {1}, planes = {2};\n\n", member_.accesses,
                    member_.stores, planes());
    text += "  template <class Memory>\n  MAPS_DEVICE void point(Memory &memory, [[maybe_unused]] int px, "
            "[[maybe_unused]] int py, [[maybe_unused]] int pz) const {\n";
    ir::Printer printer = members_;
    for (auto [access, array] : member_.arrayOfAccess)
      if (llvm::is_contained(stage_.arrays, array)) printer.redirected[access] = numberOf(array);
    text += printer.block(member_.point, 4) + "  }\n\n" + traceText();
    return text + comparisonsText() + "};\n";
  }

private:
  int numberOf(AtomRef array) const {
    return static_cast<int>(llvm::find(stage_.arrays, array) - stage_.arrays.begin());
  }

  /// The most grids that one of its arrays holds.
  std::size_t planes() const {
    std::size_t most = 1;
    std::map<AtomRef, std::set<Poly>> starts;
    if (const Interior *interior = stage_.resident())
      for (const View &view : interior->views) {
        starts[view.address.array].insert(view.address.offset);
        most = std::max(most, starts[view.address.array].size());
      }
    return most;
  }

  std::string versionsText(llvm::ArrayRef<std::string> names) const {
    std::vector<std::string> versions;
    for (auto [interior, name] : llvm::zip(stage_.interiors, names)) {
      const fuse::Residence &residence = interior.residence;
      if (residence.obstacle) continue;
      unsigned ordinary = 0;
      for (AtomRef array : residence.ordinary)
        if (llvm::is_contained(stage_.arrays, array)) ordinary |= 1U << numberOf(array);
      versions.push_back(formatv("maps::fuse::Version<{0}, {1}, {2:x}, {3}, {4}>", name, residence.operations, ordinary,
                                 residence.flat, residence.packed ? residence.packed->gates : -1));
    }
    return llvm::join(versions, ", ");
  }

  std::string pieceText(const fuse::Piece &piece) {
    std::string text =
        formatv("tracer.add(tracer.{0}{1}, {2:x}", host_.touch(piece, std::to_string(numberOf(piece.array))),
                piece.address ? "" : ".of(" + std::to_string(piece.bytes) + ")", piece.stores);
    if (piece.lo != piece.hi || llvm::any_of(piece.lo, std::identity()))
      text += formatv(", maps::Box{{{{{0}, {1}, {2}}, {{{3}, {4}, {5}}}, {6}", piece.lo[0], piece.lo[1], piece.lo[2],
                      piece.hi[0] + 1, piece.hi[1] + 1, piece.hi[2] + 1, host_.list(piece.reached));
    return text + "); // " + nameOf(piece.array);
  }

  void addPieces(llvm::ArrayRef<fuse::Piece> pieces, const std::string &indent, std::vector<std::string> &lines) {
    for (int site = 0; const fuse::Piece &piece : pieces) {
      if (std::exchange(site, piece.site) != piece.site)
        lines.push_back(formatv("{0}tracer.site = {1};", indent, site));
      lines.push_back(indent + pieceText(piece));
    }
  }

  std::string traceText() {
    std::vector<std::string> lines;
    for (const Interior &interior : stage_.interiors) {
      if (interior.pieces.empty()) continue;
      std::vector<std::string> tests;
      for (const auto &[variable, value] : interior.fixed)
        tests.push_back(formatv("this->{0} == {1}", members_.names.of(variable), value));
      lines.push_back(formatv("{0}if ({1}) {{", lines.empty() ? "" : "} else ", llvm::join(tests, " && ")));
      addPieces(interior.pieces, "  ", lines);
    }
    bool hasVersions = !lines.empty();
    if (hasVersions) lines.emplace_back("} else {");
    addPieces(member_.flow.pieces, hasVersions ? "  " : "", lines);
    if (hasVersions) lines.emplace_back("}");
    for (AtomRef array : stage_.arrays) {
      const fuse::ArrayFlow &flow = member_.flow.arrays.at(array);
      lines.push_back(formatv("tracer.array({0}, {1}, {2}, {3}, {4});", numberOf(array), flow.index, flow.steers,
                              flow.cellwise, flow.loads));
    }
    for (ir::VariableRef variable : variables_)
      if (variable->storage >= ir::Storage::Constant) lines.push_back("tracer.symbol(" + variable->name + ");");
    return host_.function("void trace([[maybe_unused]] maps::fuse::Tracer &tracer) const", lines);
  }

  std::string sameText(const ir::VariableSet &variables) {
    std::string text = "maps::sameBytes(launch, other.launch)";
    for (ir::VariableRef variable : variables)
      if (variable->storage == ir::Storage::Parameter || variable->storage == ir::Storage::ParameterMemory)
        if (variables_.contains(variable))
          text += formatv(" && maps::sameBytes({0}, other.{0})", members_.names.of(variable));
    return text;
  }

  std::string comparisonsText() {
    ir::VariableSet geometric = host_.arguments();
    std::vector<std::string> lines;
    for (AtomRef array : stage_.arrays) {
      geometric.insert(array->variable);
      lines.push_back(formatv("if (arrays >> {0} & 1 && !({1})) return false;", numberOf(array),
                              sameText(member_.flow.arrays.at(array).aims)));
    }
    for (const Interior &interior : stage_.interiors)
      for (const auto &fixed : interior.fixed) geometric.insert(fixed.first);
    lines.emplace_back("return true;");
    return host_.function("bool hasOutlineOf(const Stage &other) const",
                          {"return " + sameText(geometric) +
                           (host_.observed().empty() ? ";" : " && maps::sameBytes(observed, other.observed);")}) +
           host_.function("bool aimsAs([[maybe_unused]] const Stage &other, [[maybe_unused]] unsigned arrays) const",
                          lines);
  }

  const Stage &stage_;
  const fuse::Member &member_;
  const ir::VariableSet &variables_;
  ir::Printer &members_;
  HostText &host_;
};

} // namespace

std::string memberText(const Stage &stage, llvm::ArrayRef<std::string> interiors, const ir::VariableSet &arguments,
                       ir::Printer &members, HostText &host) {
  return MemberWriter(stage, arguments, members, host).write(interiors);
}

} // namespace mapsc::emit
