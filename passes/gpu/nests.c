// A thread computes one element, with its turns in order.
#include "passes/gpu/grid.h"
#include "passes/target/buffers.h"

// Where a driver ends long loops, each launch takes some of the turns.
typedef struct {
  Value done, length; // in turns
  Value totals;       // between launches; null if there is only one
} Round;

static void take_turns(Lowering *l, const Nest *nest, const Round *round, Value element,
                       Point *point, Total *total) {
  Builder *b = l->b;
  int parts = nest->result->element.parts;
  Value from = add(b, point->first_turn, round->done), to = point->end_turn;
  Value kept = multiply(b, element, parts);
  for (int i = 0; round->totals.ptr && i < parts; i++)
    total->parts[i] = choose(b, compare(b, round->done, EQUAL, 0), total->parts[i],
                             load(b, round->totals, add(b, kept, i), 0));
  if (round->totals.ptr)
    to = minimum(b, to, add(b, from, round->length));
  EMIT_CARRYING_LOOP(b, turn, from, to, number(b, 1), CARRY_PARTS(parts, total->parts)) {
    nest_enter_turn(b, nest, turn.i, point);
    *total = nest->body->turn(l, nest, point, *total);
  }
  for (int i = 0; round->totals.ptr && i < parts; i++)
    store(b, total->parts[i], round->totals, add(b, kept, i));
}

static Value launch(Lowering *l, const Nest *nest, const Round *round) {
  Builder *b = l->b;
  Value target = buffer_view(b, nest->result);
  Grid grid = {.rows = nest_rows(b, nest), .columns = nest_columns(b, nest)};
  EMIT_GRID(l, nest->name, grid) {
    Value position = add(b, multiply(b, grid.row, grid.columns), grid.column);
    Point point = nest_enter_row(b, nest, grid.row);
    nest_enter_column(nest, grid.column, &point);
    Total total = nest->body->start(l, nest, &point);
    if (nest->body->turn)
      take_turns(l, nest, round, position, &point, &total);
    Scalar element = nest->body->finish(l, nest, &point, total);
    scalar_store(b, &element, target, position);
  }
  return grid.met_bad_index;
}

Value nests_run_in_threads(Lowering *l, const Nest *nest) {
  Builder *b = l->b;
  int64_t most = l->options->most_loop_turns, known;
  Round round = {.done = number(b, 0), .length = number(b, most)};
  if (!most || (is_known(nest->most_turns, &known) && known <= most))
    return launch(l, nest, &round);
  round.totals = memory_allocate_array(
      l, nest->total_type, multiply(b, buffer_count(b, nest->result), nest->result->element.parts));
  Value met_bad_index = truth(b, false);
  EMIT_CARRYING_LOOP(b, done, number(b, 0), maximum(b, nest->most_turns, 1), round.length,
                     CARRY(&met_bad_index)) {
    round.done = done.i;
    met_bad_index = bit_or(b, met_bad_index, launch(l, nest, &round));
  }
  return met_bad_index;
}
