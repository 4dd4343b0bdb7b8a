// Each task owns a range of the result's slices, and adds to them in index order. So there are no
// atomics, and the sums are the same bits however the range is divided.
#include "passes/cpu/kernels.h"
#include "passes/cpu/streams.h"
#include "passes/emit/numbers.h"
#include "passes/plan/spreads.h"
#include "passes/plan/terms.h"
#include "passes/target/buffers.h"

enum { BLOCK = 1024 };

typedef struct {
  Lowering *l;
  const Plan *plan;
  const Element *element;
  int64_t width;
  Value grad, sums; // for a narrow float the sums are f32 scratch, else the result
  int sum_bytes;
  Value parts, distance, is_cached;
  Value begin, end;
  Value slices, positions; // of the block's owned indices
} Gradient;

static void add_lanes(const Gradient *g, Value position, Value to, Value from, int64_t lanes) {
  Builder *b = g->l->b;
  lanes = lanes == 1 ? 0 : lanes;
  Value term = number_widen(b, g->element, load(b, g->grad, from, lanes));
  Value sum = number_plus(b, load(b, g->sums, to, lanes),
                          terms_weigh(b, g->plan, term, term, (Value){0}, position));
  store(b, element_is_narrow_float(g->element) ? sum : number_narrow(b, g->element, sum), g->sums,
        to);
}

static void add_row(const Gradient *g, Value slice, Value position) {
  Builder *b = g->l->b;
  Value to = multiply(b, slice, g->parts),
        from = multiply(b, spreads_row_of(b, g->plan, position), g->parts);
  Value whole = bit_and(b, g->parts, -g->width);
  EMIT_LOOP(b, column, number(b, 0), whole, g->width)
    add_lanes(g, position, add(b, to, column.i), add(b, from, column.i), g->width);
  int64_t known;
  if (!is_known(subtract(b, g->parts, whole), &known))
    EMIT_LOOP(b, column, whole, g->parts, 1)
      add_lanes(g, position, add(b, to, column.i), add(b, from, column.i), 1);
  else if (known > 0)
    add_lanes(g, position, add(b, to, whole), add(b, from, whole), known);
}

static void prefetch_entry(const Gradient *g, Value entry) {
  enum { MOST_BYTES = 512 }; // the hardware's prefetcher takes over from there
  Builder *b = g->l->b;
  Value parts = minimum(b, g->parts, MOST_BYTES / g->sum_bytes);
  prefetch_row(b, g->sums, multiply(b, load(b, g->slices, entry, 0), g->parts),
               multiply(b, parts, g->sum_bytes), g->sum_bytes);
  // Through a spread, each row of %grad is read many times over, and in order.
  if (g->width > 1 && !g->plan->grad_rows.ptr)
    prefetch_row(b, g->grad, multiply(b, load(b, g->positions, entry, 0), g->parts),
                 multiply(b, parts, g->element->part_bytes), g->element->part_bytes);
}

// Which indices are owned is random, so they are listed without a branch.
static void add_block(const Gradient *g, const Line *line, Value start, Value from, Value to) {
  Builder *b = g->l->b;
  Value zero = number(b, 0), owned = subtract(b, g->end, g->begin);
  Value count = zero;
  EMIT_CARRYING_LOOP(b, j, from, to, number(b, 1), CARRY(&count)) {
    Located at = locate_slice(b, g->plan, line, j.i);
    locate_report(g->l, g->plan, at.is_allowed);
    store(b, at.if_valid, g->slices, count);
    store(b, add(b, start, j.i), g->positions, count);
    Value is_owned =
        bit_and(b, at.is_valid, compare(b, subtract(b, at.if_valid, g->begin), BELOW, owned));
    count = add(b, count, resize(b, is_owned, index_type(b), false));
  }
  Value listed = count, last = add(b, listed, -1);
  EMIT_LOOP(b, entry, zero, minimum(b, listed, g->distance), 1)
    prefetch_entry(g, entry.i);
  EMIT_LOOP(b, entry, zero, listed, 1) {
    prefetch_entry(g, minimum(b, add(b, entry.i, g->distance), last));
    add_row(g, load(b, g->slices, entry.i, 0), load(b, g->positions, entry.i, 0));
  }
}

static void add_line(const Gradient *g, Value line_number) {
  Builder *b = g->l->b;
  const Plan *plan = g->plan;
  Line line = locate_line(b, plan, line_number);
  Value start = multiply(b, line_number, plan->count);
  Value reach = add(b, line.first_slice, plan->span);
  Value is_all_owned = bit_and(b, compare(b, line.first_slice, AT_LEAST, g->begin),
                               compare(b, reach, AT_MOST, g->end));
  Value is_partly_owned =
      bit_and(b, compare(b, line.first_slice, LESS, g->end), compare(b, reach, GREATER, g->begin));
  EMIT_FORK(b, direct, bit_and(b, g->is_cached, is_all_owned), NULL) {
    if (direct.is_true) {
      EMIT_LOOP(b, j, number(b, 0), plan->count, 1) {
        Located at = locate_slice(b, plan, &line, j.i);
        locate_report(g->l, plan, at.is_allowed);
        EMIT_IF(b, at.is_valid)
          add_row(g, at.if_valid, add(b, start, j.i));
      }
    } else {
      EMIT_IF(b, is_partly_owned)
        EMIT_LOOP(b, block, number(b, 0), plan->count, BLOCK)
          add_block(g, &line, start, block.i, minimum(b, add(b, block.i, BLOCK), plan->count));
    }
  }
}

static void clear_range(const Gradient *g, const Buffer *result) {
  Builder *b = g->l->b;
  Value row_bytes = multiply(b, g->parts, g->sum_bytes), start = multiply(b, g->begin, row_bytes);
  Value bytes = multiply(b, subtract(b, g->end, g->begin), row_bytes);
  Value streams =
      element_is_narrow_float(g->element) ? truth(b, false) : overflows_cache(g->l, result);
  EMIT_FORK(b, zeroing, streams, NULL) {
    if (zeroing.is_true)
      stream_zeros(g->l, result->bytes, start, bytes);
    else
      HOOK(g->l, "clear", VOID, add(b, address_of(b, g->sums), start), bytes);
  }
}

static void widen_range(const Gradient *g, Value target) {
  Builder *b = g->l->b;
  EMIT_LOOP(b, i, multiply(b, g->begin, g->parts), multiply(b, g->end, g->parts), 1)
    store(b, number_widen(b, g->element, load(b, target, i.i, 0)), g->sums, i.i);
}

static void add_to_range(const Gradient *g) {
  Builder *b = g->l->b;
  const Plan *plan = g->plan;
  bool is_regular = plan->digit_count == 0 && !is_exactly(plan->lines, 1);
  EMIT_LOOP(b, line, is_regular ? divide(b, g->begin, plan->span) : number(b, 0),
            is_regular ? divide_up(b, g->end, plan->span) : plan->lines, 1)
    add_line(g, line.i);
}

static void round_range(const Gradient *g, Value target) {
  Builder *b = g->l->b;
  task_vectorise(g->l);
  EMIT_LOOP(b, i, multiply(b, g->begin, g->parts), multiply(b, g->end, g->parts), 1)
    store(b, number_narrow(b, g->element, load(b, g->sums, i.i, 0)), target, i.i);
}

DECLARE_EMITTER(add_to_owned_rows) {
  Builder *b = l->b;
  const Element *element = &result->element;
  bool is_narrow = element_is_narrow_float(element);
  Value target = buffer_view(b, result), all = multiply(b, buffer_count(b, result), element->parts);
  Gradient g = {.l = l,
                .plan = plan,
                .element = element,
                .width = self->width,
                .grad = buffer_view(b, &plan->operands[ROLE_GRAD])};
  g.sums = is_narrow ? memory_allocate_array(l, number_sum_type(b, element), all) : target;
  g.sum_bytes = is_narrow ? (int)sizeof(float) : element->part_bytes;
  g.parts = self->width == 1 ? number(b, 1) : plan_row_parts(b, plan);
  g.distance = prefetch_distance(l, multiply(b, g.parts, 2 * (int64_t)g.sum_bytes));
  g.is_cached = stays_in_cache(b, plan);
  Value slices = divide(b, all, g.parts);
  // The task's items are all the rows, but an update moves only a few of them.
  Value moved =
      add(b, plan->op.accumulates && !is_narrow ? number(b, 0) : slices, plan_slices(b, plan));
  Task task = {
      .items = slices, .all_bytes = multiply(b, moved, plan_row_bytes(b, plan)), .rescans = true};
  EMIT_TASK(l, "gradient", task) {
    g.begin = task.begin;
    g.end = task.end;
    g.slices = task_array(l, index_type(b), BLOCK);
    g.positions = task_array(l, index_type(b), BLOCK);
    if (!plan->op.accumulates)
      clear_range(&g, result);
    else if (is_narrow)
      widen_range(&g, target);
    add_to_range(&g);
    if (is_narrow)
      round_range(&g, target);
  }
  return task.met_bad_index;
}
