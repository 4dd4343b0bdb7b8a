#include "passes/plan/spreads.h"

#include "passes/plan/locate.h"
#include "passes/target/buffers.h"

// A GPU's thread must not loop over a long bag, so it searches for its own.
static void write_bags(Lowering *l, const Plan *spread, Value bags) {
  Builder *b = l->b;
  MlirType i64 = int_type(b, 64);
  bool searches = l->target->has_own_memory;
  Grid grid = {.rows = number(b, 1), .columns = searches ? spread->count : spread->bags};
  EMIT_GRID(l, "bags_of_indices", grid) {
    Value own = grid.column;
    if (searches)
      store(b, resize(b, locate_bag_of(b, spread, own), i64, true), bags, own);
    else
      EMIT_LOOP(b, i, locate_bag(b, spread, own), locate_bag(b, spread, add(b, own, 1)), 1)
        store(b, resize(b, own, i64, true), bags, i.i);
  }
}

Value spreads_find_bags(Lowering *l, const Plan *spread) {
  Value bags = memory_allocate_array(l, int_type(l->b, 64), spread->count);
  write_bags(l, spread, bags);
  return bags;
}

static Buffer divide_by_lengths(Lowering *l, const Plan *spread) {
  Builder *b = l->b;
  const Buffer *grad = &spread->operands[ROLE_GRAD];
  Buffer means = buffer_create(l, grad->element, grad->rank, grad->sizes);
  Value source = buffer_view(b, grad), target = buffer_view(b, &means);
  Grid grid = {.rows = spread->bags, .columns = plan_row_parts(b, spread)};
  EMIT_GRID(l, "means", grid) {
    Value at = add(b, multiply(b, grid.row, grid.columns), grid.column);
    Value length =
        subtract(b, locate_bag(b, spread, add(b, grid.row, 1)), locate_bag(b, spread, grid.row));
    Value sum = number_widen(b, &grad->element, load(b, source, at, 0));
    store(b, number_narrow(b, &grad->element, number_over(b, sum, maximum(b, length, 1))), target,
          at);
  }
  return means;
}

void spreads_read_through(Lowering *l, const Plan *spread, Plan *gradient) {
  gradient->grad_rows = spreads_find_bags(l, spread);
  gradient->operands[ROLE_GRAD].bytes = spread->op.reduction == REDUCE_MEAN
                                            ? divide_by_lengths(l, spread).bytes
                                            : spread->operands[ROLE_GRAD].bytes;
  gradient->operands[ROLE_WEIGHTS] = spread->operands[ROLE_WEIGHTS];
}

void spreads_follow_groups(Lowering *l, const Plan *gradient, const Groups *groups, Plan *sum) {
  Builder *b = l->b;
  if (!gradient->grad_rows.ptr)
    return;
  Value order = sum->views[ROLE_INDICES], weights = gradient->views[ROLE_WEIGHTS];
  Grid grid = {.rows = number(b, 1), .columns = locate_bag(b, sum, groups->count)};
  if (weights.ptr) {
    sum->operands[ROLE_WEIGHTS] =
        buffer_create(l, gradient->operands[ROLE_WEIGHTS].element, 1, &sum->count);
    sum->views[ROLE_WEIGHTS] = buffer_view(b, &sum->operands[ROLE_WEIGHTS]);
  }
  EMIT_GRID(l, "follow_bags", grid) {
    Value slice = as_index(b, load(b, order, grid.column, 0));
    store(b, load(b, gradient->grad_rows, slice, 0), order, grid.column);
    if (weights.ptr)
      store(b, load(b, weights, slice, 0), sum->views[ROLE_WEIGHTS], grid.column);
  }
}

Value spreads_row_of(Builder *b, const Plan *gradient, Value slice) {
  return gradient->grad_rows.ptr ? as_index(b, load(b, gradient->grad_rows, slice, 0)) : slice;
}
