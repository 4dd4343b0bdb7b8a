// A task takes tiles of a row's columns. The innermost loop is the one that reads neighbouring
// elements, and is left plain, for LLVM to vectorise.
#include "passes/cpu/nests.h"

#include "passes/cpu/streams.h"
#include "passes/emit/hoist.h"

// In columns.
enum { PLAIN_TILE = 2048, TILE_OF_TOTALS = 256, TILE_OF_LONG_TURNS = 16 };

typedef struct {
  Lowering *l;
  const Nest *nest;
  Point point;
  Value from, to;      // the tile's columns
  Value target, start; // where its row is stored
  Value totals;        // on the stack, where turns read rows
} Tile;

typedef void (*Enter)(Tile *t, Value i);

static void enter_column(Tile *t, Value column) { nest_enter_column(t->nest, column, &t->point); }
static void enter_turn(Tile *t, Value turn) { nest_enter_turn(t->l->b, t->nest, turn, &t->point); }

// The hardware's prefetcher takes over after the first lines.
static void prefetch_for_loop(Tile *t, Value from, Value to, Enter enter) {
  enum { MOST_BYTES = 2048 };
  Builder *b = t->l->b;
  int bytes = t->nest->read_bytes;
  if (bytes == 0)
    return;
  // One more turn than there are whole lines, since a row may start anywhere in a line.
  int64_t step = CACHE_LINE / bytes;
  Value last = add(b, minimum(b, subtract(b, to, from), MOST_BYTES / bytes), -1);
  EMIT_LOOP(b, line, number(b, 0), add(b, last, step), step) {
    enter(t, add(b, from, minimum(b, line.i, last)));
    t->nest->body->prefetch(t->l, t->nest, &t->point, (Ahead){.loop = &line});
    loop_hoist(&line);
  }
}

static void prefetch_in_loop(const Tile *t, const Loop *loop) {
  if (t->nest->read_bytes > 0)
    t->nest->body->prefetch(t->l, t->nest, &t->point, (Ahead){.loop = loop, .computes = true});
}

static void store_element(const Tile *t, Value column, Total total) {
  Builder *b = t->l->b;
  Scalar element = t->nest->body->finish(t->l, t->nest, &t->point, total);
  scalar_store(b, &element, t->target, add(b, t->start, column));
}

static void take_turns(Tile *t, Total *total) {
  Builder *b = t->l->b;
  Value from = t->point.first_turn, to = t->point.end_turn;
  Carried *carried = CARRY_PARTS(t->nest->result->element.parts, total->parts);
  EMIT_CARRYING_IF(b, compare(b, from, LESS, to), carried) {
    prefetch_for_loop(t, from, to, enter_turn);
    EMIT_CARRYING_LOOP(b, turn, from, to, number(b, 1), carried) {
      enter_turn(t, turn.i);
      prefetch_in_loop(t, &turn);
      *total = t->nest->body->turn(t->l, t->nest, &t->point, *total);
      loop_hoist(&turn);
    }
  }
}

static void compute_column_by_column(Tile *t) {
  const NestBody *body = t->nest->body;
  if (!body->turn)
    prefetch_for_loop(t, t->from, t->to, enter_column);
  EMIT_LOOP(t->l->b, column, t->from, t->to, 1) {
    enter_column(t, column.i);
    if (!body->turn)
      prefetch_in_loop(t, &column);
    Total total = body->start(t->l, t->nest, &t->point);
    if (body->turn)
      take_turns(t, &total);
    store_element(t, column.i, total);
    loop_hoist(&column);
  }
}

static Value place_of_total(const Tile *t, Value column, int part) {
  Builder *b = t->l->b;
  return add(b, multiply(b, subtract(b, column, t->from), t->nest->result->element.parts), part);
}

static Total load_total(const Tile *t, Value column) {
  Total total = {0};
  for (int part = 0; part < t->nest->result->element.parts; part++)
    total.parts[part] = load(t->l->b, t->totals, place_of_total(t, column, part), 0);
  return total;
}

static void store_total(const Tile *t, Value column, Total total) {
  for (int part = 0; part < t->nest->result->element.parts; part++)
    store(t->l->b, total.parts[part], t->totals, place_of_total(t, column, part));
}

static void compute_turn_by_turn(Tile *t) {
  Builder *b = t->l->b;
  const NestBody *body = t->nest->body;
  EMIT_LOOP(b, column, t->from, t->to, 1) {
    enter_column(t, column.i);
    store_total(t, column.i, body->start(t->l, t->nest, &t->point));
    loop_hoist(&column);
  }
  EMIT_LOOP(b, turn, t->point.first_turn, t->point.end_turn, 1) {
    enter_turn(t, turn.i);
    prefetch_for_loop(t, t->from, t->to, enter_column);
    EMIT_LOOP(b, column, t->from, t->to, 1) {
      enter_column(t, column.i);
      store_total(t, column.i, body->turn(t->l, t->nest, &t->point, load_total(t, column.i)));
      loop_hoist(&column);
    }
  }
  EMIT_LOOP(b, column, t->from, t->to, 1) {
    enter_column(t, column.i);
    store_element(t, column.i, load_total(t, column.i));
    loop_hoist(&column);
  }
}

static void compute_tile(Tile *t, Value row, Value columns, Stage *stage) {
  Builder *b = t->l->b;
  Value start = multiply(b, row, columns);
  stage_begin(b, stage, add(b, start, t->from), subtract(b, t->to, t->from));
  t->target = stage->target;
  t->start = subtract(b, start, stage->shift);
  if (t->totals.ptr)
    compute_turn_by_turn(t);
  else
    compute_column_by_column(t);
  stage_end(b, stage);
}

Value nests_run_in_tiles(Lowering *l, const Nest *nest) {
  Builder *b = l->b;
  const Element *element = &nest->result->element;
  bool has_totals = nest->body->turn && nest->turns_read_rows;
  int64_t width = !nest->body->turn ? PLAIN_TILE : has_totals ? TILE_OF_TOTALS : TILE_OF_LONG_TURNS;
  Value rows = nest_rows(b, nest), columns = nest_columns(b, nest);
  Value tiles = divide_up(b, columns, width);
  Task task = {.items = multiply(b, rows, tiles),
               .item_bytes = multiply(b, multiply(b, minimum(b, columns, width), element->bytes),
                                      nest->usual_turns)};
  Stage stage = stage_plan(l, nest, columns, width);
  EMIT_TASK(l, nest->name, task) {
    task_vectorise(l);
    stage_enter(l, &stage);
    Tile t = {.l = l, .nest = nest};
    if (has_totals)
      t.totals = task_array(l, nest->total_type, width * element->parts);
    Run run = run_begin(b, task.begin, task.end, rows, tiles);
    t.point = nest_enter_row(b, nest, run.loop.i);
    bool is_one_tile = is_exactly(tiles, 1);
    EMIT_LOOP(b, tile, is_one_tile ? number(b, 0) : run.from, is_one_tile ? tiles : run.to, 1) {
      t.from = multiply(b, tile.i, width);
      t.to = minimum(b, add(b, t.from, width), columns);
      compute_tile(&t, run.loop.i, columns, &stage);
    }
    loop_end(b, &run.loop);
    stage_leave(b, &stage);
  }
  return task.met_bad_index;
}
