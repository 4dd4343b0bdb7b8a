#include "passes/cpu/bag_loop.h"

BagRange bag_range(Builder *b, const Plan *plan, Value bag, Value distance) {
  Value end = locate_bag(b, plan, add(b, bag, 1));
  return (BagRange){.start = locate_bag(b, plan, bag),
                    .end = end,
                    .distance = minimum(b, distance, subtract(b, plan->count, end))};
}

Value bag_row_ahead(Builder *b, const Plan *plan, const BagRange *range, Value i) {
  return locate_wrapped(b, &plan->op, locate_read_index(b, plan, add(b, i, range->distance)),
                        plan->sizes[0]);
}

BagRow bag_row_begin(Lowering *l, const Plan *plan, Value i, Carried *carried) {
  Builder *b = l->b;
  Line line = locate_line(b, plan, number(b, 0));
  Located at = locate_slice(b, plan, &line, i);
  bool adds_zeros = plan->op.out_of_range == RANGE_ZERO;
  Value adds = adds_zeros ? at.is_kept : at.is_valid;
  return (BagRow){.slice = adds_zeros ? at.slice : at.if_valid,
                  .is_valid = adds_zeros ? at.is_valid : truth(b, true),
                  .is_bad = plan->op.out_of_range == RANGE_ERROR ? at.is_kept : truth(b, false),
                  .fork = fork_begin(b, adds, carried)};
}

void bag_row_end(Lowering *l, BagRow *row) {
  fork_next(l->b, &row->fork);
  if (!row->fork.branch.is_open)
    return;
  kernel_report(l, row->is_bad);
  fork_next(l->b, &row->fork);
}
