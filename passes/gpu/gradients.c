// A small gradient in one launch. Each block finds the slices of %grad that go to its part of the
// result, and each thread adds its own in their order.
#include "passes/gpu/kernels.h"
#include "passes/plan/terms.h"

typedef struct {
  Value destinations; // of the marked slices
  Value marks;        // a bit for each slice
  Value words;        // that are in use
} Found;

static Found find_slices(Lowering *l, const Plan *plan, Value thread, Value lowest, Value highest) {
  Builder *b = l->b;
  MlirType i32 = int_type(b, 32);
  Value slices = plan_slices(b, plan);
  Found found = {.destinations = block_shared_array(l, i32, MOST_SCANNED),
                 .marks = block_shared_array(l, i32, MOST_SCANNED / WORD_BITS),
                 .words = divide_up(b, slices, WORD_BITS)};
  EMIT_IF(b, compare(b, thread, LESS, found.words))
    store(b, constant(b, i32, 0), found.marks, thread);
  block_barrier(b);
  EMIT_LOOP(b, slice, thread, slices, THREADS_IN_A_BLOCK) {
    Located at = locate_numbered_slice(b, plan, slice.i);
    locate_report(l, plan, at.is_allowed);
    Value above = subtract(b, at.if_valid, lowest);
    Value is_ours = compare(b, above, BELOW, add(b, subtract(b, highest, lowest), 1));
    EMIT_IF(b, bit_and(b, at.is_valid, is_ours)) {
      store_index(b, above, found.destinations, slice.i);
      atomically(b, ATOMIC_OR, bit_in_word(b, slice.i), found.marks, divide(b, slice.i, WORD_BITS));
    }
  }
  block_barrier(b);
  return found;
}

typedef struct {
  const Plan *plan;
  const Element *element;
  Packs grad;
  Value columns, column, destination;
  Value totals[MOST_IN_A_PACK];
} Sum;

static void add_if_ours(Lowering *l, Sum *s, const Found *found, Value slice, Carried *totals) {
  Builder *b = l->b;
  EMIT_CARRYING_IF(b, compare(b, load_index(b, found->destinations, slice), EQUAL, s->destination),
                   totals) {
    Value stored[MOST_IN_A_PACK];
    packs_load(b, &s->grad, add(b, multiply(b, slice, s->columns), s->column), stored);
    for (int i = 0; i < s->grad.count; i++)
      s->totals[i] = number_plus(b, s->totals[i],
                                 terms_scale(b, s->plan, widen_to_sum(l, s->element, stored[i])));
  }
}

static void add_found(Lowering *l, Sum *s, const Found *found) {
  Builder *b = l->b;
  Carried totals = {.count = s->grad.count};
  for (int i = 0; i < totals.count; i++) {
    s->totals[i] = constant(b, number_sum_type(b, s->element), 0);
    totals.variables[i] = &s->totals[i];
  }
  EMIT_CARRYING_LOOP(b, word, number(b, 0), found->words, number(b, 1), &totals) {
    Value marks = load(b, found->marks, word.i, 0);
    Carried with_marks = totals;
    with_marks.variables[with_marks.count++] = &marks;
    Loop each = while_begin(b, &with_marks);
    while_test(b, &each, compare(b, marks, UNEQUAL, 0));
    Value rest = bit_and(b, marks, add(b, marks, -1));
    Value bit = count_bits(l, add(b, subtract(b, marks, rest), -1));
    add_if_ours(l, s, found, add(b, multiply(b, word.i, WORD_BITS), bit), &totals);
    marks = rest;
    while_end(b, &each);
  }
}

DECLARE_EMITTER(sum_by_scanning) {
  Builder *b = l->b;
  Sum s = {.plan = plan,
           .element = &result->element,
           .grad = view_to_sum(b, &plan->operands[ROLE_GRAD], self->width),
           .columns = divide(b, plan_row_bytes(b, plan), self->width)};
  Packs target = view_to_sum(b, result, self->width);
  Value packs = divide(b, buffer_size_in_bytes(b, result), self->width);
  Grid grid = grid_of_blocks(b, divide_up(b, packs, THREADS_IN_A_BLOCK));
  EMIT_GRID(l, "scan", grid) {
    Value first = multiply(b, grid.row, THREADS_IN_A_BLOCK), own = add(b, first, grid.column);
    Value lowest = divide(b, first, s.columns);
    Found found = find_slices(l, plan, grid.column, lowest,
                              divide(b, add(b, first, THREADS_IN_A_BLOCK - 1), s.columns));
    EMIT_IF(b, compare(b, own, LESS, packs)) {
      Value row = divide(b, own, s.columns);
      s.destination = subtract(b, row, lowest);
      s.column = subtract(b, own, multiply(b, row, s.columns));
      add_found(l, &s, &found);
      for (int i = 0; i < target.count; i++)
        s.totals[i] = number_narrow(b, s.element, s.totals[i]);
      packs_store(b, &target, own, s.totals, truth(b, false));
    }
  }
  return grid.met_bad_index;
}
