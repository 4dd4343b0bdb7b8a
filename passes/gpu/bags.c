// A thread sums one column of one bag, in index order.
#include "passes/emit/numbers.h"
#include "passes/gpu/grid.h"
#include "passes/plan/terms.h"
#include "passes/target/buffers.h"

static Value add_terms(Lowering *l, const Plan *plan, const Grid *grid, Value data, Spacing spacing,
                       Value from, Value to, Value sum) {
  Builder *b = l->b;
  Line line = locate_line(b, plan, number(b, 0));
  Value other = plan->gathered.element.parts == 2
                    ? apply(b, "arith.xori", grid->column, number(b, 1))
                    : grid->column;
  Value total = sum;
  EMIT_CARRYING_LOOP(b, i, from, to, number(b, 1), CARRY(&total)) {
    Located at = locate_slice(b, plan, &line, i.i);
    locate_report(l, plan, at.is_valid);
    Value row = spacing_start(b, spacing, at.slice),
          is_valid = broadcast(b, at.is_valid, lanes_of(type_of(sum)));
    Value term = terms_widen(b, plan, is_valid, load(b, data, add(b, row, grid->column), 0));
    Value partner = terms_widen(b, plan, is_valid, load(b, data, add(b, row, other), 0));
    total = terms_combine(
        b, plan, total,
        terms_weigh(b, plan, term, partner, compare(b, other, LESS, grid->column), i.i));
  }
  return total;
}

static Value position_in(Builder *b, const Grid *grid) {
  return add(b, multiply(b, grid->row, grid->columns), grid->column);
}

DECLARE_EMITTER(sum_in_order) {
  Builder *b = l->b;
  Value data = view_lanes(b, &plan->operands[ROLE_DATA], self->width),
        target = view_lanes(b, result, self->width);
  Spacing spacing = spacing_of(b, plan, self->width * result->element.part_bytes);
  Grid grid = {.rows = plan->bags, .columns = divide(b, plan_row_parts(b, plan), self->width)};
  EMIT_GRID(l, "bag", grid) {
    Value from = locate_bag(b, plan, grid.row), to = locate_bag(b, plan, add(b, grid.row, 1));
    Value total = add_terms(l, plan, &grid, data, spacing, from, to,
                            terms_start(b, plan, self->width == 1 ? 0 : self->width));
    store(b, terms_finish(b, plan, total, subtract(b, to, from)), target, position_in(b, &grid));
  }
  return grid.met_bad_index;
}

DECLARE_EMITTER(sum_in_rounds) {
  Builder *b = l->b;
  Value data = buffer_view(b, &plan->operands[ROLE_DATA]), target = buffer_view(b, result);
  Spacing spacing = spacing_of(b, plan, result->element.part_bytes);
  Grid grid = {.rows = plan->bags, .columns = plan_row_parts(b, plan)};
  Value totals = memory_allocate_array(l, number_sum_type(b, &result->element),
                                       multiply(b, grid.rows, grid.columns));
  Value met_bad_index = truth(b, false);
  EMIT_CARRYING_LOOP(b, done, number(b, 0), plan_longest_bag(plan), number(b, self->width),
                     CARRY(&met_bad_index)) {
    EMIT_GRID(l, "bag", grid) {
      Value start = locate_bag(b, plan, grid.row), end = locate_bag(b, plan, add(b, grid.row, 1));
      Value from = add(b, start, done.i), at = position_in(b, &grid);
      Value total =
          choose(b, compare(b, done.i, EQUAL, 0), terms_start(b, plan, 0), load(b, totals, at, 0));
      total = add_terms(l, plan, &grid, data, spacing, from,
                        minimum(b, end, add(b, from, self->width)), total);
      store(b, total, totals, at);
      store(b, terms_finish(b, plan, total, subtract(b, end, start)), target, at);
    }
    met_bad_index = bit_or(b, met_bad_index, grid.met_bad_index);
  }
  return met_bad_index;
}
