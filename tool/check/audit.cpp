#include "check/audit.h"

#include "check/frames.h"
#include "check/slots.h"
#include "frontend/lower.h"
#include "ir/print.h"
#include "rewrite/includes.h"

#include <clang/Basic/SourceManager.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>

namespace mapsc::check {

using namespace analysis;
using llvm::formatv;

namespace {

bool isArray(AtomRef root) { return root && root->kind == Atom::Kind::Array; }

class Writer {
public:
  Writer(ir::Kernel &kernel, const KernelPlan &plan, Algebra &algebra, const clang::SourceManager &sources)
      : kernel_(kernel), plan_(plan), sources_(sources), frames_(findFrames(kernel, plan, algebra)), algebra_(algebra),
        arrays_(algebra.arrays()) {
    for (const char *name : {"watch", "watcher", "Bodies"}) members_.names.fresh(name);
    for (const Access &access : plan.everywhere)
      roots_[keyOf(access.location, access.stores)].merge(rootsOf(access.address));
  }

  std::string write(llvm::StringRef space) {
    std::string bodies = bodiesText();
    std::string text = emit::toCuda(plan_.stage, space.str() + "::unchecked");
    text += formatv("\n#include <maps/check/audit.h>\nnamespace {0} {{\n", space);
    text +=
        "using namespace maps::terms;\nusing unchecked::Stage;\nusing Target = maps::check::Use::Target;\n\n" + bodies;
    text +=
        "\nstatic const maps::check::Audit &audit() {\n  static const auto *const audit = new maps::check::Audit{\n";
    text += "      {" + pointersText() + "},\n      {" + llvm::join(uses_, ",\n       ") + "},\n";
    text += formatv("      Stage::rank, {0}, {1}, maps::fileFusesProducts<>, maps::check::launchAudit<Bodies>};\n",
                    frames_.claimed.size(), repeats());
    text += "  return *audit;\n}\n\nconst maps::Kernel kernel = maps::check::audited(unchecked::kernel, audit);\n";
    return text + "} // namespace " + space.str() + "\n";
  }

private:
  std::ptrdiff_t numberOf(AtomRef array) const { return llvm::find(arrays_, array) - arrays_.begin(); }

  /// Whether the order of its atomics changes nothing but the rounding of their own sums, and the order of lists.
  bool repeats() const {
    using enum ir::Update::Kind;
    bool repeats = slotsOnlyPlace_;
    for (const Access &atomic : plan_.everywhere) {
      if (!atomic.update.isAtomic()) continue;
      repeats &= atomic.update.kind < Inc && (ir::isInteger(atomic.type) || ir::isFloat(atomic.type));
      for (const Access &other : plan_.everywhere)
        repeats &= other.update.kind == atomic.update.kind || rootsOf(other.address) != rootsOf(atomic.address) ||
                   (other.update.total >= 0 && atomic.update.total >= 0);
    }
    return repeats;
  }

  std::string pointersText() const {
    std::vector<std::string> rows;
    for (AtomRef array : arrays_) {
      bool used = false, written = false;
      for (const Access &access : plan_.everywhere)
        if (rootsOf(access.address).contains(array)) {
          used = true;
          written |= access.stores;
        }
      const ir::Claims *claims = claimsOn(array, kernel_);
      rows.push_back(formatv("{{{0}, {1}, {2}, {3}, {4}, {5}}", rewrite::stringLiteral(nameOf(array)),
                             placeOf(array).first, placeOf(array).second, used, written, claims && claims->injective));
    }
    return llvm::join(rows, ",\n       ");
  }

  /// `address`, by way of the watcher if it may be in an array.
  ir::ExprRef watched(const ir::ExprRef &address, ir::Type type, const ir::Location &location,
                      const ir::Stmt *store = nullptr) {
    const bool stores = store, atomic = store && store->update.isAtomic();
    const bool sums = store && store->update.kind == ir::Update::Kind::Add && ir::isFloat(type);
    UseKey key = keyOf(location, stores);
    const std::set<AtomRef> &roots = roots_[key];
    auto array = llvm::find_if(arrays_, [&](AtomRef each) { return roots.contains(each); });
    if (array == arrays_.end() || ir::rootOf(address).pointer->op == ir::Op::Address) return address;

    clang::PresumedLoc place = sources_.getPresumedLoc(frontend::rangeOf(location).getBegin());
    const char *target = !llvm::all_of(roots, isArray) ? "Anywhere" : roots.size() > 1 ? "SomeArray" : "OneArray";
    std::string row = formatv("{{{0}, {1}, {2}, {3}, {4}, Target::{5}, {6}, {7}, {8}, {9}, {10}}",
                              rewrite::stringLiteral(place.isValid() ? place.getFilename() : ""),
                              place.isValid() ? place.getLine() : 0, stores, ir::sizeOf(type), ir::isFloat(type),
                              target, numberOf(*array), roots.size() == 1 && !atomic && frames_.framed.contains(key),
                              atomic, sums, store && store->update.listed);
    auto number = llvm::find(uses_, row) - uses_.begin();
    if (std::cmp_equal(number, uses_.size())) uses_.push_back(row);
    llvm::SmallVector<ir::ExprRef, 3> arguments = {address, ir::integer(ir::Type::I32, number)};
    if (sums) arguments.push_back(store->value);
    return ir::call("watcher.at", ir::Type::Pointer, arguments);
  }

  std::string bodyText(ir::Block body) {
    slotsOnlyPlace_ &= watchSlots(body);
    ir::rewrite(body, [&](const ir::ExprRef &expr) {
      if (expr->op != ir::Op::Load) return expr;
      return ir::rebuild(expr, {watched(expr->operands[0], expr->type, expr->location)});
    });
    ir::editStmts(body, [&](ir::Stmt &stmt) {
      if (stmt.kind == ir::Stmt::Kind::Store)
        stmt.address = watched(stmt.address, stmt.value->type, stmt.location, &stmt);
    });
    return ir::Printer(members_).block(body, 4);
  }

  std::string valueText(const ir::ExprRef &value) {
    ir::forEachExpr(value, [&](const ir::Expr &part) {
      if (part.variable) variables_.insert(part.variable);
    });
    return members_.expr(value);
  }

  std::string listText(const Strides &values) {
    std::vector<std::string> texts;
    for (const Poly &value : values) texts.push_back(valueText(toExpr(value, ir::Type::I64)));
    return "{" + llvm::join(texts, ", ") + "}";
  }

  /// The Min or the Max of each axis's ends.
  std::string endsText(const Frame &frame, ir::Op extreme) {
    std::vector<std::string> texts;
    for (const std::set<Poly> &ends : frame.ends) {
      ir::ExprRef value;
      for (const Poly &end : ends) {
        ir::ExprRef next = toExpr(end, ir::Type::I64);
        value = value ? ir::make(extreme, ir::Type::I64, {value, next}) : next;
      }
      texts.push_back(valueText(value));
    }
    return "{" + llvm::join(texts, ", ") + "}";
  }

  /// The values may be in constant memory, so the device works them out.
  std::string describeText() {
    std::string text;
    for (auto [number, array] : llvm::enumerate(arrays_))
      if (auto strides = frames_.strides.find(array); strides != frames_.strides.end())
        for (auto [axis, stride] : llvm::enumerate(strides->second))
          if (stride != 0)
            text += formatv("    watch.arrays[{0}].stride[{1}] = {2};\n", number, axis,
                            valueText(toExpr(stride, ir::Type::I64)));
    for (auto [number, array] : llvm::enumerate(arrays_)) {
      const ir::Claims *claims = claimsOn(array, kernel_);
      if (!claims || !claims->reductive || claims->reductive->arguments.empty()) continue;
      Poly bins = algebra_.sensible(evaluate(claims->reductive->arguments[0], algebra_, kernel_.pool));
      if (isUniform(bins) && isComputable(bins))
        text += formatv("    watch.arrays[{0}].bins = {1}, watch.arrays[{0}].binBytes = {2};\n", number,
                        valueText(toExpr(bins, ir::Type::I64)), claims->elementBytes);
    }
    for (auto [number, frame] : llvm::enumerate(frames_.claimed))
      text += formatv("    watch.frames[{0}] = {{{1}, {2}, {3}, {4}, {5}, {6}, {7}};\n", number, numberOf(frame.array),
                      frame.middle, valueText(toExpr(frame.base, ir::Type::I64)), listText(frame.strides),
                      endsText(frame, ir::Op::Min), endsText(frame, ir::Op::Max), listText(frame.radii));
    return text;
  }

  std::string bodiesText() {
    variables_ = ir::mentionedIn(plan_.stage.thread);
    variables_.merge(ir::mentionedIn(plan_.stage.point));
    std::string describe = describeText(), members, unpacking;
    for (ir::VariableRef variable : variables_) {
      if (variable->storage != ir::Storage::Parameter && variable->storage != ir::Storage::ParameterMemory) continue;
      members += "  " + members_.declaration(variable) + ";\n";
      unpacking += formatv("    maps::unpack({0}, arguments[{1}], {2});\n", members_.names.of(variable),
                           variable->argument, variable->argumentOffset);
    }
    std::string thread = bodyText(plan_.stage.thread), point = bodyText(plan_.stage.point);
    return formatv(R"(struct Bodies {{
  maps::Shape launch;
{0}
  Bodies(const maps::Config &config, [[maybe_unused]] void **arguments) : launch{{config.grid, config.block} {{
{1}  }
  MAPS_DEVICE void describe([[maybe_unused]] const maps::check::Watch &watch) const {{
{2}  }
  MAPS_DEVICE void thread([[maybe_unused]] const maps::check::Watcher &watcher, [[maybe_unused]] uint3 threadIdx,
                          [[maybe_unused]] uint3 blockIdx) const {{
{3}  }
  MAPS_DEVICE void point([[maybe_unused]] const maps::check::Watcher &watcher, [[maybe_unused]] int px,
                         [[maybe_unused]] int py, [[maybe_unused]] int pz) const {{
{4}  }
};
)",
                   members, unpacking, describe, thread, point);
  }

  ir::Kernel &kernel_;
  const KernelPlan &plan_;
  const clang::SourceManager &sources_;
  Frames frames_;
  Algebra &algebra_;
  std::vector<AtomRef> arrays_;
  std::map<UseKey, std::set<AtomRef>> roots_;
  std::vector<std::string> uses_;
  ir::VariableSet variables_;
  ir::Printer members_;
  bool slotsOnlyPlace_ = true;
};

} // namespace

std::optional<ir::Refusal> obstacle(const KernelPlan &plan) {
  if (plan.stage.mapping.ofBlocks && plan.untiled) return {{plan.untiled->location, "it is tiled by hand"}};
  for (const Access &access : plan.everywhere) {
    if (!access.stores) continue;
    auto isCopied = [](AtomRef root) {
      return isArray(root) || (root && root->variable->storage == ir::Storage::Local);
    };
    if (!llvm::all_of(rootsOf(access.address), isCopied))
      return {{access.location, "this store is not to an array among its arguments"}};
    if (access.type == ir::Type::Pointer) return {{access.location, "it stores an address, which a copy would change"}};
  }
  return std::nullopt;
}

std::string toAuditedCuda(ir::Kernel &kernel, const KernelPlan &plan, Algebra &algebra,
                          const clang::SourceManager &sources, llvm::StringRef space) {
  return Writer(kernel, plan, algebra, sources).write(space);
}

} // namespace mapsc::check
