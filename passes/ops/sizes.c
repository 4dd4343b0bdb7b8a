#include "passes/ops/sizes.h"

#include "dialect/into.h"
#include "dialect/types.h"
#include "reference/number.h"

static Value evaluate(const Sizing *sizing, Size size) {
  if (size.of == OF_ROWS_READ)
    return (Value){0};
  return size.of == OF_NOTHING ? number(sizing->b, size.plus)
                               : add(sizing->b, sizing->sizes[size.of][size.dimension], size.plus);
}

int sizing_evaluate(const Sizing *sizing, const Sizes *sizes, Value *out_values) {
  for (int d = 0; d < sizes->rank; d++)
    out_values[d] = evaluate(sizing, sizes->at[d]);
  return sizes->rank;
}

static void replace(const Sizing *sizing, Size size, Value value) {
  if (size.of != OF_NOTHING)
    sizing->sizes[size.of][size.dimension] = subtract(sizing->b, value, size.plus);
}

void sizing_check_bounds(const Sizing *sizing) {
  const ShapeRule *rule = sizing->rule;
  for (const Bound *bound = rule->bounds; bound < rule->bounds + rule->bound_count; bound++) {
    Value left = evaluate(sizing, bound->left), right = evaluate(sizing, bound->right);
    sizing->require(sizing->context,
                    compare(sizing->b, left, bound->may_be_less ? AT_MOST : EQUAL, right),
                    shape_rule_message(bound->message, bound->left.dimension, "%s", "%s").chars,
                    UNRANKED, &left, &right);
    int64_t known;
    if (bound->may_be_less)
      continue;
    if (is_known(right, &known))
      replace(sizing, bound->left, right);
    else
      replace(sizing, bound->right, left);
  }
}

void sizing_check_matches(const Sizing *sizing) {
  const ShapeRule *rule = sizing->rule;
  for (const Match *match = rule->matches; match < rule->matches + rule->match_count; match++) {
    const Value *left = sizing->sizes[match->left], *right = sizing->sizes[match->right];
    int rank = rule->choice.ranks[match->right];
    sizing->require(sizing->context, all_equal(sizing->b, rank, left, right), match->message, rank,
                    left, right);
  }
}

Value sizes_of_operands(Builder *b, const GatherOp *op, const ShapeRule *rule, Size size) {
  if (size.of == OF_ROWS_READ)
    return (Value){0};
  Value base = size.of == OF_NOTHING ? number(b, 0)
               : size.of == OF_GATHERED
                   ? sizes_of_operands(b, op, rule, rule->gathered.at[size.dimension])
                   : build_dim(b, op->operands[size.of], size.dimension);
  return add(b, base, size.plus);
}

void sizes_read(MlirOperation operation, const GatherOp *op, bool believes_bounds,
                OpShapes *out_shapes) {
  into_or_op_read_types(operation, op, out_shapes);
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
