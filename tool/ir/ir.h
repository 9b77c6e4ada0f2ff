// The kernel IR: scalar expressions and structured statements. Helpers are inlined and structs are taken apart, so
// nothing here names a user's type or function.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/SmallVector.h>

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace mapsc::ir {

enum class Type : std::uint8_t {
  Bool,
  I8,
  U8,
  I16,
  U16,
  I32,
  U32,
  I64,
  U64,
  Half,
  Half2,
  Bfloat,
  Bfloat2,
  F32,
  F64,
  Pointer
};

int sizeOf(Type type);
inline bool isInteger(Type type) { return type <= Type::U64; }
inline bool isFloat(Type type) { return type == Type::F32 || type == Type::F64; }
inline bool isSigned(Type type) {
  return type == Type::I8 || type == Type::I16 || type == Type::I32 || type == Type::I64;
}

/// A range in the user's source, in the front end's encoding, and the call through which it was inlined.
struct Location {
  std::uint64_t begin = 0, end = 0;
  std::shared_ptr<const Location> caller;
};

/// Why a kernel is left as it is.
struct Refusal {
  Location location;
  std::string reason;
};

enum class Storage : std::uint8_t {
  Register,        ///< a scalar that statements assign
  Parameter,       ///< a scalar argument; never assigned
  Local,           ///< the thread's own memory
  ParameterMemory, ///< a struct argument; never stored to
  Shared,          ///< a __shared__ variable; an extern one has no size
  Constant,        ///< a __constant__ variable
  Device,          ///< a __device__ variable
};

struct Variable {
  /// The user's name, and for Constant and Device the qualified one.
  std::string name;
  Storage storage = Storage::Register;
  Type type = Type::U8;
  /// What a pointer points to, or what an array holds. It only makes the printed text plainer.
  std::optional<Type> element;
  /// A Constant or Device variable that is one `element`, and no array.
  bool scalar = false;
  std::int64_t size = 0, alignment = 1;
  /// What to append to the name of an aggregate for the scalar at an offset, and what it points to.
  struct Field {
    std::string suffix;
    std::optional<Type> element;
  };
  std::map<std::int64_t, Field> fields;
  /// Where a parameter lies among the launch's arguments.
  int argument = -1;
  std::int64_t argumentOffset = 0;
  /// How many loops surround the declaration. Its value does not outlive an iteration of those.
  int loopDepth = 0;
  /// The order of creation, so that nothing depends on addresses.
  int number = 0;
};
using VariableRef = const Variable *;

enum class Op : std::uint8_t {
  Constant,
  Variable,
  Address,   ///< of a variable in memory
  ThreadIdx, ///< the next six take their dimension from `value`
  BlockIdx,
  BlockDim,
  GridDim,
  Iteration,  ///< which iteration of a loop that became an axis
  Parity,     ///< 0 and 1 in turn, for each thread; the launcher tests that any operand is not negative
  Coordinate, ///< of the point computed
  Cast,
  Negate,
  Not,
  Complement,
  Abs,
  Add,
  Sub, ///< of pointers too, in bytes
  Mul,
  Div,
  Rem,
  Min,
  Max,
  BitAnd,
  BitOr,
  BitXor,
  Shl,
  Shr,
  Less,
  LessEqual,
  Greater,
  GreaterEqual,
  Equal,
  NotEqual,
  And,
  Or, ///< these and Select evaluate only the operands that they need
  Select,
  Fma,
  Call,     ///< a pure library function
  Offset,   ///< pointer + index * value bytes
  Aligned,  ///< its operand, known to be a multiple of `value`
  Volatile, ///< its operand, as the address of a volatile access
  Load,     ///< once a body is evaluated, `value` numbers the access, and loop counters may follow the pointer
  Tap,      ///< an element of view `value`, at offsets (x in elements, y, z) from the point
  Pair,     ///< the value that a compare-and-swap expects, and the one that it stores
};

struct Expr;
using ExprRef = std::shared_ptr<const Expr>;

struct Expr {
  Op op = Op::Constant;
  Type type = Type::I32;
  llvm::SmallVector<ExprRef, 2> operands;
  std::int64_t value = 0;
  double real = 0;
  VariableRef variable = nullptr;
  std::string callee;
  Location location;
};

/// How a Store combines its value with the one in memory, in one indivisible step.
struct Update {
  enum class Kind : std::uint8_t { None, Add, Min, Max, And, Or, Xor, Inc, Dec, Exchange, CompareAndSwap };
  Kind kind = Kind::None;
  /// For a floating-point Min or Max, which stands for a loop of compare-and-swaps: a sum of maps::reduce::Replaces.
  std::uint8_t replaces = 0;
  /// It is a plain store to a slot that an atomic counter gave.
  bool listed = false;
  /// The number of the total that schedules gather it in, before memory sees it.
  int total = -1;

  bool isAtomic() const { return kind != Kind::None; }
  /// Its order among a thread's other stores to the array decides nothing.
  bool isUnordered() const { return listed || total >= 0; }
};

struct Stmt;
using Block = std::vector<Stmt>;

struct Stmt {
  enum class Kind : std::uint8_t {
    Assign, ///< variable = value
    Store,  ///< *address = value; or, with an atomic `update`, variable (if any) = what was there
    Put,    ///< the element `address`, a Tap, of an output view = value
    If,     ///< if (value) body else other
    Loop,   ///< while (value) { body; other }
    Scope,  ///< body
    Exit,   ///< leaves the Loop or Scope with this label
    Meet,   ///< variable (if any) = value, a Call that several threads make together
  };
  Kind kind = Kind::Scope;
  VariableRef variable = nullptr;
  ExprRef address, value;
  Block body, other;
  int label = 0;
  /// Numbers a Store's access, once a body is evaluated.
  int access = 0;
  Update update;
  /// The source asked for this loop to be unrolled.
  bool unroll = false;
  /// How many of the source's loops surround this Loop, as for a Variable.
  int loopDepth = 0;
  /// An If that leaves the lifted loop of this number. The grid's bounds take its place.
  int endsLoop = -1;
  /// The source makes that test only after an iteration, so the first one runs whatever it says.
  bool sparesFirst = false;
  Location location;
};

/// Owns the variables and labels of every body made from one kernel.
class Pool {
public:
  Variable &add(Variable variable);
  Variable &addRegister(std::string name, Type type, int loopDepth = 0);
  int size() const { return static_cast<int>(variables_.size()); }
  Variable &operator[](VariableRef variable) { return variables_[variable->number]; }
  int newLabel() { return ++labels_; }

private:
  std::deque<Variable> variables_;
  int labels_ = 0;
};

// Builders. They fold operations on constants.
ExprRef integer(Type type, std::int64_t value);
ExprRef real(Type type, double value);
ExprRef zero(Type type);
ExprRef read(VariableRef variable);
ExprRef addressOf(VariableRef variable);
ExprRef leaf(Op op, Type type, int dimension);
ExprRef make(Op op, Type type, llvm::ArrayRef<ExprRef> operands, std::int64_t value = 0);
ExprRef call(std::string callee, Type type, llvm::ArrayRef<ExprRef> arguments);
ExprRef cast(Type type, ExprRef operand);
ExprRef offset(ExprRef pointer, ExprRef index, std::int64_t scale);
ExprRef offset(ExprRef pointer, std::int64_t bytes);
ExprRef load(Type type, ExprRef pointer, Location location);
/// `expr` with other operands.
ExprRef rebuild(const ExprRef &expr, llvm::ArrayRef<ExprRef> operands);

Stmt assign(VariableRef variable, ExprRef value);
Stmt store(ExprRef address, ExprRef value, Location location);
Stmt branch(ExprRef condition, Block body, Block other = {});
Stmt scope(int label, Block body);
Stmt exit(int label);

/// `value` reduced to the range of an integer type. U64 keeps its bits.
std::int64_t wrapTo(Type type, std::int64_t value);
std::optional<std::int64_t> constantOf(const ExprRef &expr);

/// Whether two expressions are spelt alike.
bool same(const ExprRef &a, const ExprRef &b);

/// The pointer under any Offset and Aligned, and the distance from it where that is a constant.
struct Root {
  const Expr *pointer;
  std::optional<std::int64_t> bytes;
};
Root rootOf(const ExprRef &pointer);

// Walkers. Statements are visited parents first, expressions operands first.
void forEachExpr(const ExprRef &expr, llvm::function_ref<void(const Expr &)> visit);
void forEachExpr(llvm::ArrayRef<Stmt> block, llvm::function_ref<void(const Expr &)> visit);
void forEachStmt(llvm::ArrayRef<Stmt> block, llvm::function_ref<void(const Stmt &)> visit);
void editStmts(Block &block, llvm::function_ref<void(Stmt &)> edit);
bool anyExpr(const ExprRef &expr, llvm::function_ref<bool(const Expr &)> test);
ExprRef rewrite(const ExprRef &expr, llvm::function_ref<ExprRef(const ExprRef &)> replace);
void rewrite(Block &block, llvm::function_ref<ExprRef(const ExprRef &)> replace);

struct ByNumber {
  bool operator()(VariableRef a, VariableRef b) const { return a->number < b->number; }
};
using VariableSet = std::set<VariableRef, ByNumber>;

/// Whether this node, apart from its operands, may fault or is slow, and so must not be worked out ahead of need.
inline bool isCostly(const Expr &expr) {
  return expr.op == Op::Load || expr.op == Op::Call || expr.op == Op::Div || expr.op == Op::Rem;
}

/// The first atomic Store in `block`, or null.
const Stmt *firstAtomic(llvm::ArrayRef<Stmt> block);
/// The registers that `block` assigns.
VariableSet assignedIn(llvm::ArrayRef<Stmt> block);
/// Every variable that `block` assigns, reads or takes the address of.
VariableSet mentionedIn(llvm::ArrayRef<Stmt> block);
/// The labels outside `block` that it exits to.
std::set<int> exitsFrom(llvm::ArrayRef<Stmt> block);

} // namespace mapsc::ir
