// Sums each bag's rows in index order, a span of columns at a time, in registers.
#include "passes/cpu/bag_loop.h"
#include "passes/cpu/kernels.h"
#include "passes/plan/terms.h"
#include "passes/target/buffers.h"

typedef struct {
  const Plan *plan;
  int64_t width, lanes; // a width of one is a scalar
  Value data, target, parts, pitch, distance;
  bool straddles; // a span may end in one more cache line than its length suggests
} Bags;

// The first `overlap` columns have been summed already.
static void sum_span(Lowering *l, const Bags *bags, Value bag, Value column, Value overlap) {
  Builder *b = l->b;
  const Plan *plan = bags->plan;
  int part_bytes = plan->gathered.element.part_bytes;
  BagRange range = bag_range(b, plan, bag, bags->distance);
  Value row = plan->bag_rows.ptr ? as_index(b, load(b, plan->bag_rows, bag, 0)) : bag;
  Value to = add(b, multiply(b, row, bags->parts), column), kept = number(b, 0);
  Value before = load(b, bags->target, to, bags->lanes);
  Value total = plan->op.accumulates ? terms_widen(b, plan, truth(b, true), before)
                                     : terms_start(b, plan, bags->lanes);
  Carried *carried = terms_are_counted(plan) ? CARRY(&total, &kept) : CARRY(&total);
  EMIT_CARRYING_LOOP(b, i, range.start, range.end, number(b, 1), carried) {
    Value ahead = add(b, multiply(b, bag_row_ahead(b, plan, &range, i.i), bags->pitch), column);
    if (bags->straddles)
      prefetch_row(b, bags->data, ahead, number(b, bags->width * part_bytes), part_bytes);
    for (int64_t at = 0; !bags->straddles && at < bags->width; at += CACHE_LINE / part_bytes)
      prefetch(b, bags->data, add(b, ahead, at), PREFETCH_FAR);
    BagRow at = bag_row_begin(l, plan, i.i, carried);
    Value position = add(b, multiply(b, at.slice, bags->pitch), column);
    Value term = terms_widen(b, plan, at.is_valid, load(b, bags->data, position, bags->lanes));
    Value partner = term, is_imaginary = {0};
    if (plan->gathered.element.parts == 2 && op_has(&plan->op, ROLE_WEIGHTS)) {
      partner = swap_pairs(b, term);
      is_imaginary =
          compare(b, bit_and(b, lane_numbers(b, lanes_like(term, int_type(b, 32))), 1), UNEQUAL, 0);
    }
    term = terms_weigh(b, plan, term, partner, is_imaginary, i.i);
    total = terms_combine(b, plan, total, term);
    if (terms_are_counted(plan))
      kept = add(b, kept, 1);
    bag_row_end(l, &at);
  }
  total = terms_finish(b, plan, total,
                       terms_are_counted(plan) ? kept : subtract(b, range.end, range.start));
  if (plan->op.accumulates && bags->lanes) {
    Value lanes = lane_numbers(b, lanes_like(total, int_type(b, 32)));
    total = choose(b, compare(b, lanes, LESS, resize(b, overlap, int_type(b, 32), true)), before,
                   total);
  }
  store(b, total, bags->target, to);
}

// The last span of a row reaches back over the one before it, and so needs no mask.
DECLARE_EMITTER(sum_bags) {
  Builder *b = l->b;
  Bags bags = {.plan = plan,
               .width = self->width,
               .lanes = self->width == 1 ? 0 : self->width,
               .data = buffer_view(b, &plan->operands[ROLE_DATA]),
               .target = buffer_view(b, result),
               .parts = plan_row_parts(b, plan),
               .pitch = multiply(b, plan->pitch, result->element.parts),
               .distance = bag_prefetch_distance(
                   l, number(b, self->width * plan->gathered.element.part_bytes))};
  Value rows = add(b, divide(b, plan->count, plan->bags), 1);
  Task task = {.items = plan->bags,
               .item_bytes = multiply(b, rows, add(b, plan_row_bytes(b, plan), 8))};
  Value starts = bit_or(b, address_of(b, bags.data),
                        bit_or(b, plan_pitch_bytes(b, plan), plan_row_bytes(b, plan)));
  bool fills_lines = self->width * plan->gathered.element.part_bytes % CACHE_LINE == 0;
  Value is_aligned =
      fills_lines ? compare(b, bit_and(b, starts, CACHE_LINE - 1), EQUAL, 0) : truth(b, false);
  EMIT_TASK(l, "bag", task)
    EMIT_FORK(b, aligned, is_aligned, NULL) {
      bags.straddles = !aligned.is_true;
      EMIT_LOOP(b, bag, task.begin, task.end, 1)
        EMIT_LOOP(b, span, number(b, 0), bags.parts, self->width) {
          Value column = minimum(b, span.i, add(b, bags.parts, -self->width));
          sum_span(l, &bags, bag.i, column, subtract(b, span.i, column));
        }
    }
  return task.met_bad_index;
}
