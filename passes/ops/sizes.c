#include "passes/ops/sizes.h"

#include "dialect/types.h"
#include "reference/number.h"

static int index_dimensions(const GatherOp *op, Axes axes) {
  if (op_has_bags(op))
    return 1;
  return rank_of(op->operands[ROLE_INDICES]) - axes.batch_dims - (op->addressing == ADDRESS_ND);
}

int sizes_gathered_rank(const GatherOp *op, Axes axes) {
  int r = rank_of(op->operands[ROLE_DATA]);
  return op->addressing == ADDRESS_ELEMENTS ? r : r - axes.tuple + index_dimensions(op, axes);
}

Value sizes_of_gathered(Builder *b, const GatherOp *op, Axes axes, int dimension) {
  Value data = op->operands[ROLE_DATA], indices = op->operands[ROLE_INDICES];
  int added = index_dimensions(op, axes);
  if (op->addressing == ADDRESS_ELEMENTS)
    return build_dim(b, indices, dimension);
  if (dimension < axes.axis)
    return build_dim(b, data, dimension);
  if (dimension >= axes.axis + added)
    return build_dim(b, data, dimension - added + axes.tuple);
  if (op_has(op, ROLE_OFFSETS))
    return add(b, build_dim(b, op->operands[ROLE_OFFSETS], 0), -1);
  return build_dim(b, indices, axes.batch_dims + dimension - axes.axis);
}

Value sizes_of_result(Builder *b, const GatherOp *op, Axes axes, int result, int dimension) {
  Value data = op->operands[ROLE_DATA], indices = op->operands[ROLE_INDICES];
  switch (op->action) {
  case ACTION_GRADIENT:
    return build_dim(b, data, dimension);
  case ACTION_SPARSE_GRADIENT:
    return result == 1 && dimension > 0 ? build_dim(b, data, dimension) : (Value){0};
  case ACTION_SPREAD:
    return dimension < rank_of(indices) ? build_dim(b, indices, dimension)
                                        : build_dim(b, data, dimension - rank_of(indices) + 1);
  default:
    return sizes_of_gathered(b, op, axes, dimension);
  }
}

void sizes_read(MlirOperation operation, const GatherOp *op, bool believes_bounds,
                OpShapes *out_shapes) {
  rules_read_types(operation, op, out_shapes);
  for (int role = 0; role < ROLE_COUNT && !believes_bounds; role++)
    if (op_has(op, role))
      out_shapes->operands[role] = type_shape(type_of(op->operands[role]));
  Tensor axis;
  out_shapes->axis_is_known = op_has(op, ROLE_AXIS) &&
                              tensor_of_value(op->operands[ROLE_AXIS], &axis) &&
                              tensor_count(&axis) == 1;
  if (out_shapes->axis_is_known)
    out_shapes->axis = number_index_at(&axis, 0);
}

bool sizes_find_axes(const GatherOp *op, const OpShapes *shapes, Axes *out_axes) {
  OpShapes narrowed = *shapes;
  if (!rules_infer(op, &narrowed, NULL))
    return false;
  if (rules_axes(op, shapes, out_axes))
    return true;
  int r = shapes->operands[ROLE_DATA].rank, q = shapes->operands[ROLE_INDICES].rank;
  int gathered = op_has(op, ROLE_GRAD) ? shapes->operands[ROLE_GRAD].rank : shapes->results[0].rank;
  if (op->addressing != ADDRESS_ND || r == UNRANKED || q == UNRANKED || gathered == UNRANKED)
    return false;
  out_axes->tuple = q - 1 + r - out_axes->batch_dims - gathered;
  return true;
}
