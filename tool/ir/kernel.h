// A lowered kernel: its body, and what its attributes claim.
#pragma once

#include "ir/ir.h"

namespace mapsc::ir {

/// An attribute's argument: `value`, once `setup` has run.
struct Argument {
  Block setup;
  ExprRef value;
  Location location;
};

struct Claim {
  Location location;
  std::vector<Argument> arguments;
};

/// The claims on one pointer among the launch's arguments.
struct Claims {
  std::string name;
  int argument = 0;
  std::int64_t argumentOffset = 0;
  std::optional<Claim> block, permutation, adjacency, traversal;
  std::optional<Claim> window, injective, shape, irregular, scatter;
  std::optional<Claim> reductive, append;
  /// The size of what it points to.
  std::int64_t elementBytes = 1;

  /// It may be read at any distance from the point.
  bool isReadAfar() const { return irregular || block || permutation || adjacency || traversal; }
};

struct Kernel {
  std::string name;
  Location location;
  Pool pool;
  /// What one thread does.
  Block body;
  std::vector<Claims> claims;
  bool reassociates = false;
  /// Why its threads must stay in their blocks.
  std::optional<Refusal> handTiled;
};

/// A statement about a kernel for its user. Notes follow what they are about.
struct Diagnostic {
  enum class Level : std::uint8_t { Error, Warning, Remark, Note };
  Level level = Level::Remark;
  Location location;
  std::string message;
  /// Text to put in place of `location` or, if it `appends`, after it.
  std::optional<std::string> fix;
  bool appends = false;
};

} // namespace mapsc::ir
