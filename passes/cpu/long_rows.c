// Copies of rows of a cache line or more.
#include "passes/cpu/kernels.h"
#include "passes/cpu/streams.h"
#include "passes/target/buffers.h"

enum { QUARTER_LINE = CACHE_LINE / 4 };

typedef enum {
  STORE_CACHED,
  STORE_CACHED_REALIGNED, // only a run's ends cross a cache line
  STORE_STREAMED,
  STORE_STREAMED_ALIGNED,
  STORE_STREAMED_QUARTERS, // runs start and end on quarters of lines, as in memory from malloc
} Stores;

// One run of at least a cache line. Positions are in bytes.
typedef struct {
  Value source, target, target_address;
  Value from, to, bytes;
  Value ahead; // prefetched in step with `from`, unless null
  Stores stores;
  bool prefetches_target;
} Move;

static void move_line(Builder *b, const Move *m, Value offset, bool streams) {
  if (m->ahead.ptr)
    prefetch(b, m->source, add(b, m->ahead, offset), PREFETCH_FAR);
  if (m->prefetches_target)
    stream_prefetch(b, m->target, add(b, m->to, offset), number(b, CACHE_LINE));
  Value line = load(b, m->source, add(b, m->from, offset), CACHE_LINE);
  (streams ? store_streaming : store)(b, line, m->target, add(b, m->to, offset));
}

// The lines that start at `first`, `first` + 64 and so on, before `end`.
static void move_lines(Builder *b, const Move *m, Value first, Value end, bool streams) {
  enum { MOST_UNROLLED = 16 * CACHE_LINE };
  int64_t from, to;
  if (is_known(first, &from) && is_known(end, &to) && to - from <= MOST_UNROLLED) {
    for (; from < to; from += CACHE_LINE)
      move_line(b, m, number(b, from), streams);
    return;
  }
  EMIT_LOOP(b, line, first, end, CACHE_LINE)
    move_line(b, m, line.i, streams);
}

static void stream_quarter(Builder *b, const Move *m, Value offset) {
  store_streaming(b, load(b, m->source, add(b, m->from, offset), QUARTER_LINE), m->target,
                  add(b, m->to, offset));
}

// The processor joins the quarters into whole lines, even across runs.
static void stream_quarters(Builder *b, const Move *m) {
  Value whole = bit_and(b, m->bytes, -CACHE_LINE);
  EMIT_LOOP(b, line, number(b, 0), whole, CACHE_LINE) {
    if (m->ahead.ptr)
      prefetch(b, m->source, add(b, m->ahead, line.i), PREFETCH_FAR);
    for (int64_t at = 0; at < CACHE_LINE; at += QUARTER_LINE)
      stream_quarter(b, m, add(b, line.i, at));
  }
  EMIT_LOOP(b, quarter, whole, m->bytes, QUARTER_LINE)
    stream_quarter(b, m, quarter.i);
}

static void move(Builder *b, const Move *m) {
  Value zero = number(b, 0), last = add(b, m->bytes, -CACHE_LINE);
  if (m->stores == STORE_STREAMED_ALIGNED) {
    move_lines(b, m, zero, m->bytes, true);
  } else if (m->stores == STORE_STREAMED_QUARTERS) {
    stream_quarters(b, m);
  } else if (m->stores == STORE_CACHED) {
    move_lines(b, m, zero, last, false);
    move_line(b, m, last, false);
  } else if (m->stores == STORE_CACHED_REALIGNED) {
    Value past_line = bit_and(b, add(b, m->target_address, m->to), CACHE_LINE - 1);
    move_line(b, m, zero, false);
    move_lines(b, m, subtract(b, number(b, CACHE_LINE), past_line), last, false);
    move_line(b, m, last, false);
  } else {
    // A cached store into a streamed line would be slow, so the ends take in whole lines.
    Value head = bit_and(b, subtract(b, zero, add(b, m->target_address, m->to)), CACHE_LINE - 1);
    Value tail = bit_and(b, subtract(b, m->bytes, head), CACHE_LINE - 1);
    Value end = subtract(b, m->bytes, tail);
    EMIT_IF(b, compare(b, head, UNEQUAL, 0)) {
      move_line(b, m, zero, false);
      move_line(b, m, head, false);
    }
    Value has_tail = compare(b, tail, UNEQUAL, 0);
    end = choose(b, has_tail, add(b, end, -CACHE_LINE), end);
    move_lines(b, m, choose(b, compare(b, head, UNEQUAL, 0), add(b, head, CACHE_LINE), zero), end,
               true);
    EMIT_IF(b, has_tail) {
      move_line(b, m, end, false);
      move_line(b, m, last, false);
    }
  }
  if (m->ahead.ptr)
    prefetch(b, m->source, add(b, m->ahead, add(b, m->bytes, -1)), PREFETCH_FAR);
}

static void move_if_valid(Lowering *l, const Plan *plan, const Move *m, Value is_valid) {
  Builder *b = l->b;
  EMIT_FORK(b, valid, is_valid, NULL) {
    if (valid.is_true) {
      move(b, m);
    } else if (plan->op.out_of_range == RANGE_ZERO) {
      Value zeros = constant(b, vector_type(CACHE_LINE, int_type(b, 8)), 0);
      EMIT_LOOP(b, line, number(b, 0), m->bytes, CACHE_LINE)
        store(b, zeros, m->target,
              add(b, m->to, minimum(b, line.i, add(b, m->bytes, -CACHE_LINE))));
    } else {
      kernel_report(l, truth(b, true));
    }
  }
}

static bool streams(Stores stores) { return stores >= STORE_STREAMED; }

static Move describe(Builder *b, const Plan *plan, const Buffer *result, Stores stores) {
  return (Move){.source = plan->operands[ROLE_DATA].bytes,
                .target = result->bytes,
                .target_address = address_of(b, result->bytes),
                .stores = stores,
                .prefetches_target =
                    stores == STORE_CACHED && !is_exactly(leaves_private_cache(b, result), 0)};
}

static void copy_rows(Lowering *l, const Plan *plan, const Task *task, Move m, Value pitch) {
  Builder *b = l->b;
  bool may_be_cold = !is_exactly(leaves_private_cache(b, &plan->operands[ROLE_DATA]), 0);
  Value distance = prefetch_distance(l, m.bytes);
  EMIT_LINES(b, run, *task, plan) {
    Line line = locate_line(b, plan, run.loop.i);
    EMIT_LOOP(b, j, run.from, run.to, 1) {
      Located at = locate_slice(b, plan, &line, j.i);
      m.from = multiply(b, at.if_valid, pitch);
      m.to = multiply(b, add(b, run.start, j.i), m.bytes);
      if (may_be_cold)
        m.ahead = multiply(b, locate_roughly(b, plan, &line, add(b, j.i, distance)), pitch);
      move_if_valid(l, plan, &m, at.is_valid);
    }
  }
}

static Value emit_rows(Lowering *l, const Plan *plan, const Buffer *result, Stores stores) {
  Builder *b = l->b;
  Move m = describe(b, plan, result, stores);
  Value bytes = plan_row_bytes(b, plan), pitch = plan_pitch_bytes(b, plan);
  // A loop over one line would cost as much as moving it, so dynamic rows test for that length.
  Value is_one_line = bit_and(
      b, truth(b, stores == STORE_CACHED),
      bit_and(b, compare(b, bytes, EQUAL, CACHE_LINE), compare(b, pitch, EQUAL, CACHE_LINE)));
  Task task = {.items = plan_slices(b, plan), .item_bytes = bytes};
  EMIT_TASK(l, "copy", task) {
    EMIT_FORK(b, one_line, is_one_line, NULL) {
      m.bytes = one_line.is_true ? number(b, CACHE_LINE) : bytes;
      copy_rows(l, plan, &task, m, one_line.is_true ? m.bytes : pitch);
    }
    if (streams(stores))
      stream_finish(b);
  }
  return task.met_bad_index;
}

// The last piece of a row takes what is left over.
static Value emit_pieces(Lowering *l, const Plan *plan, const Buffer *result, int64_t width,
                         Stores stores) {
  enum { AHEAD_BYTES = 2048 };
  Builder *b = l->b;
  Move m = describe(b, plan, result, stores);
  Value row_bytes = plan_row_bytes(b, plan), pieces = divide(b, row_bytes, width);
  Task task = {.items = multiply(b, plan_slices(b, plan), pieces), .item_bytes = number(b, width)};
  EMIT_TASK(l, "copy", task) {
    Run run = run_begin(b, task.begin, task.end, plan_slices(b, plan), pieces);
    Value slice = run.loop.i, first = multiply(b, run.from, width);
    Located at = locate_numbered_slice(b, plan, slice);
    Value end = choose(b, compare(b, run.to, EQUAL, pieces), row_bytes, multiply(b, run.to, width));
    m.bytes = subtract(b, end, first);
    m.from = add(b, multiply(b, at.if_valid, plan_pitch_bytes(b, plan)), first);
    m.to = add(b, multiply(b, slice, row_bytes), first);
    m.ahead = add(b, m.from, AHEAD_BYTES);
    move_if_valid(l, plan, &m, at.is_valid);
    loop_end(b, &run.loop);
    if (streams(stores))
      stream_finish(b);
  }
  return task.met_bad_index;
}

DECLARE_EMITTER(copy_long_rows) {
  (void)self;
  return emit_rows(l, plan, result, STORE_CACHED);
}

DECLARE_EMITTER(copy_realigned_rows) {
  (void)self;
  return emit_rows(l, plan, result, STORE_CACHED_REALIGNED);
}

DECLARE_EMITTER(stream_quartered_rows) {
  (void)self;
  return emit_rows(l, plan, result, STORE_STREAMED_QUARTERS);
}

DECLARE_EMITTER(stream_aligned_rows) {
  (void)self;
  return emit_rows(l, plan, result, STORE_STREAMED_ALIGNED);
}

DECLARE_EMITTER(stream_long_rows) {
  (void)self;
  return emit_rows(l, plan, result, STORE_STREAMED);
}

DECLARE_EMITTER(copy_pieces) {
  return emit_pieces(l, plan, result, self->width, STORE_CACHED_REALIGNED);
}

DECLARE_EMITTER(stream_pieces) { return emit_pieces(l, plan, result, self->width, STORE_STREAMED); }
