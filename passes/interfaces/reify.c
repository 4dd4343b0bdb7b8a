#include "passes/interfaces/reify.h"

#include "dialect/types.h"
#include "passes/emit/scalars.h"
#include "passes/interfaces/insertion.h"
#include "passes/ops/sizes.h"

// With an axis that only the run knows, each possible axis gives a candidate.
static Value size_for_any_axis(Builder *b, const GatherOp *op, const OpShapes *shapes,
                               int dimension) {
  Value axis = op->operands[ROLE_AXIS], zero = number(b, 0);
  int r = shapes->operands[ROLE_DATA].rank;
  ShapeRule rule;
  if (!rules_resolve_first_axis(op, shapes, &rule) || rank_of(axis) == UNRANKED)
    return (Value){0};
  Value written = build_index(b, build_extract(b, axis, &zero));
  Value size = sizes_of_operands(b, op, &rule, rule.results[0].at[dimension]);
  for (int a = rule.axes.axis + 1; rules_resolve_axis(op, shapes, a, &rule); a++) {
    Value candidate = sizes_of_operands(b, op, &rule, rule.results[0].at[dimension]);
    size = choose(b, bit_or(b, compare(b, written, EQUAL, a), compare(b, written, EQUAL, a - r)),
                  candidate, size);
  }
  return size;
}

Value reify_result_size(Builder *b, MlirOperation operation, int result, int dimension) {
  GatherOp op;
  OpShapes shapes;
  ShapeRule rule;
  if (!op_decode(operation, &op))
    return (Value){0};
  // These are data's sizes, whatever else is open.
  if (op.kind->action == ACTION_GRADIENT)
    return build_dim(b, op.operands[ROLE_DATA], dimension);
  sizes_read(operation, &op, true, &shapes);
  if (rules_resolve_by_rank(&op, &shapes, &rule))
    return sizes_of_operands(b, &op, &rule, rule.results[result].at[dimension]);
  return op_has(&op, ROLE_AXIS) ? size_for_any_axis(b, &op, &shapes, dimension) : (Value){0};
}

static Shape inferred_shape(MlirOperation operation, const GatherOp *op, int result) {
  OpShapes shapes;
  sizes_read(operation, op, true, &shapes);
  return rules_infer(op, &shapes, NULL) ? shapes.results[result]
                                        : value_shape(mlirOperationGetResult(operation, result));
}

int reify_result_rank(MlirOperation operation, int result) {
  GatherOp op;
  return op_decode(operation, &op) ? inferred_shape(operation, &op, result).rank : UNRANKED;
}

MlirValue reify_size(MlirOperation operation, int result, int dimension, InsertionPoint at) {
  Builder b = builder_at(operation, at);
  return dimension < rank_of(mlirOperationGetResult(operation, result))
             ? reify_result_size(&b, operation, result, dimension)
             : (Value){0};
}

MlirValue reify_asked_size(MlirOperation dim, InsertionPoint at) {
  Value result = ir_operand(dim, 0);
  GatherOp op;
  int64_t d;
  if (!op_decode(ir_producer(result), &op) || op_has(&op, ROLE_AXIS) ||
      !is_known(ir_operand(dim, 1), &d) || d < 0 || d > MAX_RANK)
    return (Value){0};
  return reify_size(ir_producer(result), (int)mlirOpResultGetResultNumber(result), (int)d, at);
}

SizeFacts reify_facts(MlirOperation operation, int result, int dimension) {
  GatherOp op;
  OpShapes shapes;
  ShapeRule rule;
  SizeFacts facts = {.high = UNBOUNDED};
  if (!op_decode(operation, &op) || dimension >= rank_of(mlirOperationGetResult(operation, result)))
    return facts;
  Interval interval = inferred_shape(operation, &op, result).dims[dimension];
  facts = (SizeFacts){.low = interval.low, .high = interval.high};
  sizes_read(operation, &op, true, &shapes);
  if (!rules_resolve_by_rank(&op, &shapes, &rule))
    return facts;
  Size size = rule.results[result].at[dimension];
  facts.is_equal = size.of != OF_ROWS_READ;
  if (size.of == OF_GATHERED)
    size = rule.gathered.at[size.dimension];
  Value operand = op.operands[facts.is_equal ? size.of : ROLE_DATA];
  facts.tensor = rank_of(operand) == UNRANKED ? (Value){0} : operand;
  facts.dimension = size.dimension;
  facts.plus = size.plus;
  return facts;
}
