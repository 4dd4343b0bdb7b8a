#include "passes/ops/reify.h"

#include "passes/ops/sizes.h"

// With an axis that only the run knows, each possible axis gives a candidate.
static Value size_for_any_axis(Builder *b, const GatherOp *op, const OpShapes *shapes,
                               int dimension) {
  Value axis = op->operands[ROLE_AXIS], zero = number(b, 0);
  int r = shapes->operands[ROLE_DATA].rank;
  MlirType element = ir_element_type(type_of(axis));
  ShapeRule rule;
  if (!rules_resolve_first_axis(op, shapes, &rule) || rank_of(axis) == UNRANKED ||
      !(mlirTypeIsAIndex(element) || mlirIntegerTypeIsSignless(element)))
    return (Value){0};
  Value written = as_index(b, build_extract(b, axis, &zero));
  Value size = sizes_of_operands(b, op, &rule, rule.results[0].at[dimension]);
  for (int a = rule.axes.axis + 1; rules_resolve_axis(op, shapes, a, &rule); a++) {
    Value candidate = sizes_of_operands(b, op, &rule, rule.results[0].at[dimension]);
    size = choose(b, bit_or(b, compare(b, written, EQUAL, a), compare(b, written, EQUAL, a - r)),
                  candidate, size);
  }
  return size;
}

MlirValue reify_size(MlirOperation operation, int result, int dimension, MlirRewriterBase rewriter,
                     MlirBlock block, MlirOperation before) {
  Builder b = {.context = mlirOperationGetContext(operation),
               .location = mlirOperationGetLocation(operation),
               .block = block,
               .before = before,
               .rewriter = rewriter};
  GatherOp op;
  OpShapes shapes;
  ShapeRule rule;
  if (!op_decode(operation, &op) || dimension >= rank_of(mlirOperationGetResult(operation, result)))
    return (Value){0};
  // These are data's sizes, whatever else is open.
  if (op.kind->action == ACTION_GRADIENT)
    return build_dim(&b, op.operands[ROLE_DATA], dimension);
  sizes_read(operation, &op, true, &shapes);
  if (rules_resolve_by_rank(&op, &shapes, &rule))
    return sizes_of_operands(&b, &op, &rule, rule.results[result].at[dimension]);
  return op_has(&op, ROLE_AXIS) ? size_for_any_axis(&b, &op, &shapes, dimension) : (Value){0};
}
