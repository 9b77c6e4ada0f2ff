#include "analysis/hand_tiled.h"

namespace mapsc::analysis {

using ir::Op;

Mapping blocksAsPoints(Algebra &algebra) {
  Mapping mapping{.ofBlocks = true};
  auto &ids = mapping.phases.emplace_back().ids;
  for (int dimension = 0; dimension < maxRank; ++dimension) {
    for (Op op : {Op::ThreadIdx, Op::BlockDim, Op::GridDim})
      ids[{op, dimension}] = algebra.uniform(ir::leaf(op, ir::Type::U32, dimension));
    Atom &block = algebra.coordinate();
    block.axis = dimension;
    ids[{Op::BlockIdx, dimension}] = Poly(&block);
    mapping.axes.push_back({&block, ids[{Op::GridDim, dimension}]});
  }
  return mapping;
}

ir::Block withSignedSteps(ir::Block body) {
  ir::editStmts(body, [](ir::Stmt &loop) {
    if (loop.kind != ir::Stmt::Kind::Loop) return;
    for (ir::Stmt &step : loop.other) {
      if (step.kind != ir::Stmt::Kind::Assign || step.value->op != Op::Cast || step.value->type != ir::Type::I32)
        continue;
      const ir::ExprRef sum = step.value->operands[0], counter = ir::read(step.variable);
      if (sum->op == Op::Add && sum->operands[1]->op == Op::BlockDim &&
          ir::same(sum->operands[0], ir::cast(sum->type, counter)))
        step.value = ir::make(Op::Add, ir::Type::I32, {counter, ir::cast(ir::Type::I32, sum->operands[1])});
    }
  });
  return body;
}

} // namespace mapsc::analysis
