// Sorts the slices of %grad by where they go, then sums each run. Long runs are summed in pieces
// first, so that equal indices keep many threads busy. The order of the additions depends only on
// the indices.
#include "passes/emit/numbers.h"
#include "passes/gpu/grid.h"
#include "passes/target/buffers.h"
#include "passes/target/checks.h"

enum { MERGED_RUNS = 4, PIECE_BITS = 6, LEVELS = 3 };

// An entry is a slice's destination above its own number, so no two are equal.
static Value entry_at(Builder *b, const Sorted *sorted, Value i) {
  return as_index(b, load(b, sorted->entries, add(b, sorted->first, i), 0));
}

static Value destination_at(Builder *b, const Sorted *sorted, Value i) {
  return apply(b, "arith.shrui", entry_at(b, sorted, i), sorted->shift);
}

// How many entries in [from, to) are below `key`, plus `from`.
static Value search(Builder *b, const Sorted *sorted, Value from, Value to, Value key) {
  Element i64 = element_of_type(int_type(b, 64));
  Value found = locate_sorted(b, sorted->entries, &i64, add(b, sorted->first, from),
                              add(b, sorted->first, to), key);
  return subtract(b, found, sorted->first);
}

// Each entry finds its own place among the runs that merge with its own.
static void merge(Lowering *l, const Sorted *sorted, Value count, Value run, Value into) {
  Builder *b = l->b;
  Value group_length = multiply(b, run, MERGED_RUNS);
  Grid grid = {.rows = number(b, 1), .columns = count};
  EMIT_GRID(l, "merge", grid) {
    Value entry = entry_at(b, sorted, grid.column);
    Value place = bit_and(b, grid.column, subtract(b, number(b, 0), group_length)), from = place;
    for (int i = 0; i < MERGED_RUNS; i++) {
      Value to = minimum(b, add(b, from, run), count);
      place = add(b, place, subtract(b, search(b, sorted, from, to, entry), from));
      from = to;
    }
    store(b, resize(b, entry, int_type(b, 64), true), sorted->entries, add(b, into, place));
  }
}

static Value list_entries(Lowering *l, const Plan *plan, const Sorted *sorted, Value nowhere) {
  Builder *b = l->b;
  Grid grid = {.rows = number(b, 1), .columns = plan_slices(b, plan)};
  EMIT_GRID(l, "list", grid) {
    Located at = locate_numbered_slice(b, plan, grid.column);
    locate_report(l, plan, at.is_valid);
    Value destination =
        apply(b, "arith.shli", choose(b, at.is_valid, at.if_valid, nowhere), sorted->shift);
    store(b, resize(b, bit_or(b, destination, grid.column), int_type(b, 64), true), sorted->entries,
          grid.column);
  }
  return grid.met_bad_index;
}

Value sort_slices(Lowering *l, const Plan *plan, const Buffer *result, Sorted *sorted) {
  Builder *b = l->b;
  Value count = plan_slices(b, plan), zero = number(b, 0);
  sorted->destinations = divide(b, buffer_count(b, result), plan->row);
  sorted->shift = HOOK(l, "log2_up", index_type(b), count);
  CHECK(l,
        compare(b, sorted->destinations, LESS,
                apply(b, "arith.shrui", number(b, INT64_MAX), sorted->shift)),
        "a gradient of %d slices into %d is past the limit of the GPU's sort", count,
        sorted->destinations);
  sorted->entries = memory_allocate_array(l, int_type(b, 64), multiply(b, count, 2));
  Value met_bad_index = list_entries(l, plan, sorted, sorted->destinations);

  // The entries go back and forth between the two halves of their memory.
  Value run = number(b, 1);
  sorted->first = zero;
  Loop passes = while_begin(b, CARRY(&run, &sorted->first));
  while_test(b, &passes, compare(b, run, LESS, count));
  Value other_half = subtract(b, count, sorted->first);
  merge(l, sorted, count, run, other_half);
  sorted->first = other_half;
  run = multiply(b, run, MERGED_RUNS);
  while_end(b, &passes);

  Grid grid = {.rows = number(b, 1), .columns = add(b, sorted->destinations, 1)};
  sorted->starts = memory_allocate_array(l, int_type(b, 64), grid.columns);
  EMIT_GRID(l, "find_runs", grid) {
    Value start =
        search(b, sorted, zero, count, apply(b, "arith.shli", grid.column, sorted->shift));
    store(b, resize(b, start, int_type(b, 64), true), sorted->starts, grid.column);
  }
  return met_bad_index;
}

typedef struct {
  const Sorted *sorted;
  const Element *element;
  MlirType type;
  Value columns;
  Value terms[LEVELS]; // %grad, then the sums of whole pieces, and of whole pieces of those
} Sums;

static int64_t length_at(int level) { return (int64_t)1 << level * PIECE_BITS; }

// The sum of length_at(level) entries from i on.
static Value term_at(Builder *b, const Sums *s, int level, Value i, Value column) {
  Value row = divide(b, i, length_at(level));
  if (level == 0)
    row = bit_and(b, entry_at(b, s->sorted, i),
                  add(b, apply(b, "arith.shli", number(b, 1), s->sorted->shift), -1));
  Value term = load(b, s->terms[level], add(b, multiply(b, row, s->columns), column), 0);
  return level ? term : number_widen(b, s->element, term);
}

static void sum_pieces(Lowering *l, Sums *s, int level, Value count) {
  Builder *b = l->b;
  Grid grid = {.rows = divide(b, count, length_at(level)), .columns = s->columns};
  Value size = multiply(b, grid.rows, grid.columns);
  int64_t bytes = max64(lanes_of(s->type), 1) * element_of_type(ir_element_type(s->type)).bytes;
  s->terms[level] = view(b, memory_allocate(l, multiply(b, size, bytes)), s->type, size);
  if (is_exactly(grid.rows, 0))
    return;
  EMIT_GRID(l, "sum_pieces", grid) {
    Value from = multiply(b, grid.row, length_at(level)), to = add(b, from, length_at(level));
    EMIT_IF(b, compare(b, destination_at(b, s->sorted, from), EQUAL,
                       destination_at(b, s->sorted, add(b, to, -1)))) {
      Value total = constant(b, s->type, 0);
      EMIT_CARRYING_LOOP(b, i, from, to, number(b, length_at(level - 1)), CARRY(&total))
        total = number_plus(b, total, term_at(b, s, level - 1, i.i, grid.column));
      store(b, total, s->terms[level], add(b, multiply(b, grid.row, grid.columns), grid.column));
    }
  }
}

// Adds the longest piece that starts at `*i` and ends by `end`, and steps past it.
static void add_next(Builder *b, const Sums *s, int level, Value end, Value column, Value *i,
                     Value *total) {
  Value next = add(b, *i, length_at(level));
  Value fits = level == 0 ? truth(b, true)
                          : bit_and(b, compare(b, bit_and(b, *i, length_at(level) - 1), EQUAL, 0),
                                    compare(b, next, AT_MOST, end));
  EMIT_FORK(b, fork, fits, CARRY(i, total)) {
    if (fork.is_true) {
      *total = number_plus(b, *total, term_at(b, s, level, *i, column));
      *i = next;
    } else if (level > 0) {
      add_next(b, s, level - 1, end, column, i, total);
    }
  }
}

DECLARE_EMITTER(sum_sorted_runs) {
  Builder *b = l->b;
  const Sorted *sorted = self->context;
  Sums s = {
      .sorted = sorted,
      .element = &result->element,
      .type = vector_type(self->width == 1 ? 0 : self->width, number_sum_type(b, &result->element)),
      .columns = divide(b, plan_row_parts(b, plan), self->width),
      .terms = {view_lanes(b, &plan->operands[ROLE_GRAD], self->width)}};
  Value target = view_lanes(b, result, self->width);
  for (int level = 1; level < LEVELS; level++)
    sum_pieces(l, &s, level, plan_slices(b, plan));
  Grid grid = {.rows = sorted->destinations, .columns = s.columns};
  EMIT_GRID(l, "sum_runs", grid) {
    Value end = as_index(b, load(b, sorted->starts, add(b, grid.row, 1), 0));
    Value i = as_index(b, load(b, sorted->starts, grid.row, 0)), total = constant(b, s.type, 0);
    Loop each = while_begin(b, CARRY(&i, &total));
    while_test(b, &each, compare(b, i, LESS, end));
    add_next(b, &s, LEVELS - 1, end, grid.column, &i, &total);
    while_end(b, &each);
    store(b, number_narrow(b, s.element, total), target,
          add(b, multiply(b, grid.row, grid.columns), grid.column));
  }
  return truth(b, false);
}
