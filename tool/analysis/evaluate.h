// Symbolic execution of a body: every index becomes a polynomial, and what is decided drops out of the code.
#pragma once

#include "analysis/edges.h"
#include "analysis/mapping.h"

namespace mapsc::analysis {

/// A load or store of memory that is not the thread's own.
struct Access {
  bool stores = false;
  ir::Type type = ir::Type::I32;
  /// In bytes, with the array's pointer as one of its terms.
  Poly address;
  /// It happens where all of these hold.
  std::vector<Cond> path;
  bool inLoop = false;
  /// The address lies `misalignment` bytes past a multiple of `alignment`.
  std::int64_t alignment = 1, misalignment = 0;
  ir::Location location;
  /// An atomic counts as a store, and reads too.
  ir::Update update;
};

struct Evaluation {
  /// Does what the body does, for the point at the Coordinate leaves.
  ir::Block code;
  /// In program order. A Load's `value` and a Store's `access` are one more than their index here, or 0.
  std::vector<Access> accesses;
  /// What lets each lifted loop go on; the code leaves it out.
  struct LoopTest {
    int loop;
    std::size_t phase;
    Cond holds;
    bool sparesFirst;
  };
  std::vector<LoopTest> loopTests;
  /// The operands of Parity leaves.
  std::set<Poly> dividends;
  /// Results depend on where arrays lie: pointers are stored, or compared across arrays.
  bool usesAddresses = false;
  /// The code is right for the points where none of these is negative.
  std::set<Poly> assumed;
};

/// A loop is unrolled if it stays within all of these.
struct UnrollLimits {
  int iterations = 256;
  /// For a loop that stores to an array or reads none, whose iterations the analysis does not need apart.
  int plainIterations = 32;
  int accesses = 256;
  int statements = 4096;
};

using FixedArguments = std::map<ir::VariableRef, std::int64_t, ir::ByNumber>;

struct EvaluateOptions {
  UnrollLimits unroll;
  /// Evaluates for a point far from these edges, where the tests against them are decided.
  const Edges *interior = nullptr;
  /// Takes these arguments to have these values.
  FixedArguments fixed;
};

inline constexpr int maxLoopDepth = 10;

Evaluation evaluate(const ir::Block &body, const Mapping &mapping, Algebra &algebra, ir::Pool &pool,
                    const EvaluateOptions &options = {});

/// The body with its short loops unrolled, for any thread.
ir::Block unrolled(const ir::Block &body, ir::Pool &pool);

/// The accesses of any thread, whose ids are not known.
std::vector<Access> accessesOf(const ir::Block &body, Algebra &algebra, ir::Pool &pool);

/// The value of an attribute's argument.
Poly evaluate(const ir::Argument &argument, Algebra &algebra, ir::Pool &pool);

/// What a pointer may point into: Array and Object atoms, and null for memory that is not known.
std::set<AtomRef> rootsOf(const Poly &address);

/// The conditions that every store is under.
std::vector<Cond> guardsOfAllStores(llvm::ArrayRef<Access> accesses, Algebra &algebra);

/// The condition under which one path or the other is taken, as a path.
std::vector<Cond> joinPaths(llvm::ArrayRef<Cond> a, llvm::ArrayRef<Cond> b, Algebra &algebra);

} // namespace mapsc::analysis
