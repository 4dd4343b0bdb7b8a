#include "passes/fold/facts.h"

#include "dialect/verify.h"
#include "reference/index_rule.h"

bool fold_begin(MlirOperation operation, Budget *budget, Fold *f) {
  if (!op_decode(operation, &f->op))
    return false;
  f->budget = budget;
  f->operation = operation;
  f->b = builder_before(operation);
  sizes_read(operation, &f->op, false, &f->shapes);
  OpShapes narrowed = f->shapes;
  f->has_rule = rules_resolve(&f->op, &f->shapes, &f->rule) && rules_infer(&f->op, &narrowed, NULL);
  f->shapes_are_proven = f->has_rule && verify_shapes_are_proven(&f->op, &f->shapes);
  Value indices = f->op.operands[ROLE_INDICES];
  f->has_constant_indices =
      tensor_of_value(indices, &f->indices) && budget_allows_scan(budget, indices, &f->indices);
  return true;
}

bool fold_indices_are_valid(const Fold *f) {
  if (!f->has_rule || !f->has_constant_indices)
    return false;
  GatherOp strict = f->op;
  strict.out_of_range = RANGE_ERROR;
  int64_t count = tensor_count(&f->indices), place;
  if (f->indices.layout == LAYOUT_SPLAT)
    count = min64(count, f->rule.axes.tuple);
  for (int64_t i = 0; i < count; i++) {
    Interval s = f->shapes.operands[ROLE_DATA].dims[f->rule.axes.axis + i % f->rule.axes.tuple];
    if (!interval_is_exact(s) ||
        !index_rule_apply(&strict, &f->indices, i, s.low - op_overhang(&f->op), &place, NULL))
      return false;
  }
  return true;
}

bool fold_no_index_can_fail(const Fold *f) {
  if (f->op.out_of_range == RANGE_ZERO || fold_indices_are_valid(f))
    return true;
  return f->has_rule && f->op.out_of_range == RANGE_CLAMP &&
         shape_product(&f->shapes.operands[ROLE_DATA], f->rule.axes.axis,
                       f->rule.axes.axis + f->rule.axes.tuple)
                 .low > 0;
}

bool fold_prepare_evaluation(const Fold *f, Evaluation *e) {
  evaluation_begin(f->operation, &f->op, e);
  for (int role = 0; role < ROLE_COUNT; role++) {
    Tensor *operand = &e->operands[role];
    const Shape *shape = &f->shapes.operands[role];
    if (!op_has(&f->op, role) || tensor_of_value(f->op.operands[role], operand))
      continue;
    int64_t bytes;
    *operand = (Tensor){.element = element_of_value(f->op.operands[role]), .rank = shape->rank};
    shape_lowest_sizes(shape, operand->sizes);
    if (role == ROLE_AXIS || !shape_is_static(shape) ||
        !tensor_size_in_bytes(operand->rank, operand->sizes, 1, &bytes, NULL))
      return false;
  }
  return evaluation_prepare(e, NULL);
}
