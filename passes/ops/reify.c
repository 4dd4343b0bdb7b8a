#include "passes/ops/reify.h"

#include "passes/ops/sizes.h"

// With an axis that only the run knows, each possible axis gives a candidate.
static Value size_for_any_axis(Builder *b, const GatherOp *op, int dimension) {
  Value axis = op->operands[ROLE_AXIS], zero = number(b, 0);
  int r = rank_of(op->operands[ROLE_DATA]), q = rank_of(op->operands[ROLE_INDICES]);
  MlirType element = ir_element_type(type_of(axis));
  if (r == UNRANKED || q == UNRANKED || rank_of(axis) == UNRANKED ||
      !(mlirTypeIsAIndex(element) || mlirIntegerTypeIsSignless(element)))
    return (Value){0};
  int batch_dims = (int)(op->batch_dims < 0 ? op->batch_dims + q : op->batch_dims);
  Value written = as_index(b, build_extract(b, axis, &zero)), size = {0};
  for (int a = batch_dims; a < r; a++) {
    Value candidate = sizes_of_gathered(b, op, (Axes){batch_dims, a, 1}, dimension);
    size =
        size.ptr
            ? choose(b, bit_or(b, compare(b, written, EQUAL, a), compare(b, written, EQUAL, a - r)),
                     candidate, size)
            : candidate;
  }
  return size;
}

MlirValue reify_size(MlirOperation operation, int result, int dimension, MlirRewriterBase rewriter,
                     MlirBlock block, MlirOperation before) {
  Builder b = {mlirOperationGetContext(operation), mlirOperationGetLocation(operation), block,
               before, rewriter};
  GatherOp op;
  OpShapes shapes;
  Axes axes = {0};
  if (!op_decode(operation, &op) || dimension >= rank_of(mlirOperationGetResult(operation, result)))
    return (Value){0};
  sizes_read(operation, &op, true, &shapes);
  if (op.action == ACTION_GRADIENT || sizes_find_axes(&op, &shapes, &axes))
    return sizes_of_result(&b, &op, axes, result, dimension);
  return op_has(&op, ROLE_AXIS) ? size_for_any_axis(&b, &op, dimension) : (Value){0};
}
