#pragma once

#include "ir/ir.h"

namespace mapsc::transform {

/// A part of a body that several points run together.
struct Section {
  enum class Kind : std::uint8_t {
    Shared, ///< `code` is the same for every point, and runs once
    Each,   ///< `code` runs for one point after another
    Loop,   ///< while (condition) { sections }
  };
  Kind kind;
  ir::Block code;
  ir::ExprRef condition;
  std::vector<Section> sections;
};

struct Jammed {
  std::vector<Section> sections;
  /// The registers that outlive a section: those with one value, and those with a value for each point.
  ir::VariableSet shared, perPoint;
};

/// Without `lockstep`, the whole staged body is one Each section. With it, a section ends where the taps move to
/// another row, and loops that every point runs alike go around their sections. Each point's operations keep their
/// order.
Jammed jam(const ir::Block &body, bool lockstep);

/// The registers of a staged body that differ from point to point, and whether an expression over those does.
ir::VariableSet varyingIn(const ir::Block &body);
bool varies(const ir::ExprRef &expr, const ir::VariableSet &varying);

/// Whether a staged body is safe to run on taps that hold anything at all: no address, no load's guard and no loop
/// depends on the point or its taps.
bool isSpeculable(const ir::Block &body);

} // namespace mapsc::transform
