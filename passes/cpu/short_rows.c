// Copies of rows under a cache line.
#include "passes/cpu/kernels.h"
#include "passes/cpu/streams.h"
#include "passes/emit/numbers.h"
#include "passes/target/buffers.h"
#include "passes/target/c_library.h"

// AVX2 shuffles 32 bytes at once, each from a part of 16.
enum { SHUFFLE_LANES = 32, SHUFFLED_BYTES = 16, PARTS_IN_A_HALF = 8 };

typedef struct ShortCopy {
  Lowering *l;
  const Plan *plan;
  int64_t width;
  Value row_bytes, pitch_bytes;
  Value source, target; // the memrefs hold bytes
  Value source_words, target_words;
  Value prefetches_rows, prefetches_next_line, prefetches_indices, prefetches_result;
  Run run;
  Line line;
  Value table[REGISTER_TABLE_BYTES / SHUFFLED_BYTES]; // its parts, each in a vector
} ShortCopy;

// Copies `block` rows from j on.
typedef void (*CopyBlock)(const ShortCopy *c, Value j, int block);

// Each memref starts where the block's own positions count from, so that a row needs no sum.
typedef struct {
  Value source, target;
  Line line;
  int rows;
} Block;

static void move_row(const ShortCopy *c, const Block *block, Value from, int row) {
  Builder *b = c->l->b;
  Value offsets[] = {number(b, 0), add(b, c->row_bytes, -c->width)};
  for (int i = 0; i < (is_exactly(offsets[1], 0) ? 1 : 2); i++)
    store(b,
          from.ptr ? load(b, block->source, add(b, from, offsets[i]), c->width)
                   : constant(b, vector_type(c->width, int_type(b, 8)), 0),
          block->target, add(b, multiply(b, c->row_bytes, row), offsets[i]));
}

// A branch is cheaper than a select where bad indices end the call, and dearer where they do not.
// Such an index ends the block too, or each row would have to pass on whether one was met.
static void copy_from_row(const ShortCopy *c, const Block *block, int row) {
  Builder *b = c->l->b;
  bool gives_zeros = c->plan->op.out_of_range == RANGE_ZERO;
  if (row == block->rows)
    return;
  Located at = locate_slice(b, c->plan, &block->line, number(b, row));
  EMIT_FORK(b, valid, at.is_valid, NULL) {
    if (valid.is_true)
      move_row(c, block, multiply(b, at.if_valid, c->pitch_bytes), row);
    else if (gives_zeros)
      move_row(c, block, (Value){0}, row);
    else
      kernel_report(c->l, truth(b, true));
    if (valid.is_true && !gives_zeros)
      copy_from_row(c, block, row + 1);
  }
  if (gives_zeros)
    copy_from_row(c, block, row + 1);
}

static void copy_one_by_one(const ShortCopy *c, Value first, int rows) {
  Builder *b = c->l->b;
  Value first_slice = add(b, c->line.first_slice, multiply(b, first, c->plan->step));
  Block block = {
      .source = view_from(b, c->source, multiply(b, first_slice, c->pitch_bytes)),
      .target = view_from(b, c->target, multiply(b, add(b, c->run.start, first), c->row_bytes)),
      .line = {.first_slice = number(b, 0), .first_tuple = add(b, c->line.first_tuple, first)},
      .rows = rows};
  copy_from_row(c, &block, 0);
}

static Located locate_lanes(const ShortCopy *c, Value j, int lanes) {
  Builder *b = c->l->b;
  const Plan *plan = c->plan;
  const Element *index = &plan->operands[ROLE_INDICES].element;
  MlirType type = int_type(b, element_is_integer(index) && index->bits <= 32 ? 32 : 64);
  Value stored = load(b, plan->views[ROLE_INDICES], add(b, c->line.first_tuple, j), lanes);
  Located at = locate_place(b, &plan->op, number_as_index(b, index, stored, type),
                            resize(b, plan->sizes[0], type, true));
  locate_report(c->l, plan, at.is_valid);
  MlirType i32 = int_type(b, 32);
  at.if_valid =
      multiply(b, resize(b, at.if_valid, i32, true), resize(b, plan->strides[0], i32, true));
  at.is_valid = broadcast(b, at.is_valid, lanes);
  return at;
}

static void gather_lanes(const ShortCopy *c, Value j, int block) {
  Builder *b = c->l->b;
  const Plan *plan = c->plan;
  Located at = locate_lanes(c, j, block);
  Value steps = multiply(b, lane_numbers(b, type_of(at.if_valid)),
                         resize(b, plan->step, int_type(b, 32), true));
  Value first = add(b, c->line.first_slice, multiply(b, j, plan->step));
  MlirType type = vector_type(block, ir_element_type(type_of(c->source_words)));
  Value rows = BUILD(b, "vector.gather", .type = type,
                     .operands = {c->source_words, first, add(b, at.if_valid, steps), at.is_valid,
                                  constant(b, type, 0)});
  store(b, rows, c->target_words, add(b, c->run.start, j));
}

static Value permute_two(Lowering *l, Value low, Value words, Value high) {
  Value arguments[] = {low, words, high};
  return call_intrinsic(l, "llvm.x86.avx512.vpermi2var.d.512", type_of(low), COUNT_OF(arguments),
                        arguments);
}

// Picks each row's 32-bit word, then shifts the row to its low end.
static void permute_lanes(const ShortCopy *c, Value j, int block) {
  Builder *b = c->l->b;
  Located at = locate_lanes(c, j, block);
  Value bytes = multiply(b, at.if_valid, c->width), words = shift_right(b, bytes, 2);
  Value found = choose(b, compare(b, words, LESS, 2 * (int64_t)block),
                       permute_two(c->l, c->table[0], words, c->table[1]),
                       permute_two(c->l, c->table[2], words, c->table[3]));
  if (c->width < 4)
    found = apply(b, "arith.shrui", found, shift_left(b, bit_and(b, bytes, 3), 3));
  found = resize(b, locate_or_zero(b, c->plan, at.is_valid, found), int_type(b, 8 * (int)c->width),
                 false);
  store(b, found, c->target_words, add(b, c->run.start, j));
}

static void load_table(ShortCopy *c) {
  Builder *b = c->l->b;
  Value start = multiply(b, c->line.first_slice, c->width),
        bytes = multiply(b, c->plan->span, c->width);
  for (int64_t i = 0; i < REGISTER_TABLE_BYTES / CACHE_LINE; i++)
    c->table[i] = BUILD(b, "vector.bitcast", .type = vector_type(GATHER_LANES, int_type(b, 32)),
                        .operands = {load_some(b, c->source, add(b, start, i * CACHE_LINE),
                                               CACHE_LINE, add(b, bytes, -i * CACHE_LINE))});
}

// A shuffle gives 0 for a negative index. So of a half of the table, the parts up to a row's own
// all give a byte, and each part holds its difference from the last, for those bytes to cancel.
static void load_differences(ShortCopy *c) {
  Builder *b = c->l->b;
  MlirType byte = int_type(b, 8);
  Value copy = task_array(c->l, byte, REGISTER_TABLE_BYTES), zero = number(b, 0);
  store(b, constant(b, vector_type(REGISTER_TABLE_BYTES, byte), 0), copy, zero);
  EMIT_LOOP(b, i, zero, c->plan->span, 1)
    store(b, load(b, c->source, add(b, c->line.first_slice, i.i), 0), copy, i.i);
  int64_t twice[SHUFFLE_LANES], span;
  for (int lane = 0; lane < SHUFFLE_LANES; lane++)
    twice[lane] = lane % SHUFFLED_BYTES;
  if (!is_known(c->plan->span, &span))
    span = REGISTER_TABLE_BYTES;
  Value last = {0};
  for (int64_t i = 0; i < COUNT_OF(c->table) && i * SHUFFLED_BYTES < span; i++) {
    Value part = load(b, copy, number(b, i * SHUFFLED_BYTES), SHUFFLED_BYTES);
    Value difference = i % PARTS_IN_A_HALF ? apply(b, "arith.xori", part, last) : part;
    c->table[i] =
        BUILD(b, "vector.shuffle", .operands = {difference, difference},
              .type = vector_type(SHUFFLE_LANES, byte),
              .attributes = {{"mask", mlirDenseI64ArrayGet(b->context, SHUFFLE_LANES, twice)}});
    last = part;
  }
}

static void shuffle_lanes(const ShortCopy *c, Value j, int block) {
  Builder *b = c->l->b;
  Located at = locate_lanes(c, j, block);
  Value rows = resize(b, at.if_valid, int_type(b, 8), false), within = bit_and(b, rows, INT8_MAX);
  Value halves[] = {constant_like(b, rows, 0), constant_like(b, rows, 0)};
  for (int64_t i = 0; i < COUNT_OF(c->table) && c->table[i].ptr; i++) {
    Value arguments[] = {c->table[i], subtract(b, within, i % PARTS_IN_A_HALF * SHUFFLED_BYTES)};
    Value *half = &halves[i / PARTS_IN_A_HALF];
    *half = apply(b, "arith.xori", *half,
                  call_intrinsic(c->l, "llvm.x86.avx2.pshuf.b", type_of(rows), COUNT_OF(arguments),
                                 arguments));
  }
  Value found = choose(b, compare(b, rows, LESS, 0), halves[1], halves[0]);
  store(b, locate_or_zero(b, c->plan, at.is_valid, found), c->target, add(b, c->run.start, j));
}

// The hardware's prefetcher follows each page on its own, so several at once come in faster.
static void sweep_next_line(const ShortCopy *c, Value done_bytes, Value bytes) {
  enum { PAGE = 4096, MOST_PARTS = 4 };
  Builder *b = c->l->b;
  Value source = source_bytes(b, c->plan);
  Value next = multiply(b, add(b, c->line.first_slice, c->plan->line_span), c->pitch_bytes);
  EMIT_FORK(b, paged, compare(b, source, AT_LEAST, (int64_t)MOST_PARTS * PAGE), NULL) {
    int parts = paged.is_true ? MOST_PARTS : 1;
    Value start = add(b, next, divide(b, done_bytes, parts));
    EMIT_LOOP(b, line, number(b, 0), divide(b, bytes, parts), CACHE_LINE)
      for (int i = 0; i < parts; i++)
        prefetch(b, c->source,
                 add(b, add(b, start, line.i), multiply(b, divide(b, source, parts), i)),
                 PREFETCH_FAR);
  }
}

static void prefetch_for_block(const ShortCopy *c, Value j, int block, Value distance,
                               Value sweep_bytes) {
  Builder *b = c->l->b;
  const Plan *plan = c->plan;
  EMIT_IF(b, c->prefetches_rows) {
    Value ahead[GATHER_LANES];
    locate_several_roughly(b, plan, &c->line, add(b, j, distance), block, ahead);
    for (int i = 0; i < block; i++) {
      Value start = multiply(b, ahead[i], c->pitch_bytes);
      prefetch(b, c->source, start, PREFETCH_FAR);
      if (!is_exactly(c->row_bytes, c->width) || c->width > 16)
        prefetch(b, c->source, add(b, start, add(b, c->row_bytes, -1)), PREFETCH_FAR);
    }
  }
  EMIT_IF(b, c->prefetches_next_line)
    sweep_next_line(c, multiply(b, j, sweep_bytes), multiply(b, sweep_bytes, block));
  const Buffer *indices = &plan->operands[ROLE_INDICES];
  int64_t tuple_bytes = (int64_t)plan->axes.tuple * indices->element.bytes;
  EMIT_IF(b, c->prefetches_indices)
    stream_prefetch(b, indices->bytes, multiply(b, add(b, c->line.first_tuple, j), tuple_bytes),
                    number(b, block * tuple_bytes));
  EMIT_IF(b, c->prefetches_result)
    stream_prefetch(b, c->target, multiply(b, add(b, c->run.start, j), c->row_bytes),
                    multiply(b, c->row_bytes, block));
}

static Value view_words(Builder *b, const Buffer *buffer, int64_t width) {
  return view(b, buffer->bytes, int_type(b, 8 * (int)width),
              divide(b, buffer_size_in_bytes(b, buffer), width));
}

static Value emit(ShortCopy c, const Buffer *result, CopyBlock copy_block, int block) {
  Builder *b = c.l->b;
  const Plan *plan = c.plan;
  c.source = plan->operands[ROLE_DATA].bytes;
  c.target = result->bytes;
  int64_t known;
  bool may_be_spaced =
      is_known(plan->pitch, &known) || c.width >= SHORTEST_SPACED_ROW || op_overhang(&plan->op);
  c.pitch_bytes = may_be_spaced ? plan_pitch_bytes(b, plan) : c.row_bytes;
  if (copy_block != copy_one_by_one) {
    c.source_words = view_words(b, &plan->operands[ROLE_DATA], c.width);
    c.target_words = view_words(b, result, c.width);
  }
  // A vector gather keeps as many loads in flight as prefetches could.
  c.prefetches_rows = copy_block == copy_one_by_one ? prefetches_rows(c.l, plan) : truth(b, false);
  c.prefetches_next_line = copy_block == permute_lanes || copy_block == shuffle_lanes
                               ? truth(b, false)
                               : prefetches_next_line(c.l, plan);
  c.prefetches_indices = leaves_private_cache(b, &plan->operands[ROLE_INDICES]);
  c.prefetches_result = leaves_private_cache(b, result);
  Value distance = prefetch_distance(c.l, c.row_bytes);
  Value sweep_bytes = divide_up(b, source_bytes(b, plan), plan->count);
  Task task = {.items = plan_slices(b, plan), .item_bytes = add(b, c.row_bytes, 8)};
  EMIT_TASK(c.l, "copy", task)
    EMIT_LINES(b, run, task, plan) {
      c.run = run;
      c.line = locate_line(b, plan, run.loop.i);
      if (copy_block == permute_lanes)
        load_table(&c);
      if (copy_block == shuffle_lanes)
        load_differences(&c);
      Value rest = subtract(b, run.to, bit_and(b, subtract(b, run.to, run.from), block - 1));
      EMIT_LOOP(b, j, run.from, rest, block) {
        prefetch_for_block(&c, j.i, block, distance, sweep_bytes);
        copy_block(&c, j.i, block);
      }
      EMIT_LOOP(b, j, rest, run.to, 1)
        copy_one_by_one(&c, j.i, 1);
    }
  return task.met_bad_index;
}

DECLARE_EMITTER(copy_short_rows) {
  bool is_exact = plan->gathered.element.bytes == self->width;
  Value row_bytes = is_exact ? number(l->b, self->width) : plan_row_bytes(l->b, plan);
  return emit((ShortCopy){.l = l, .plan = plan, .width = self->width, .row_bytes = row_bytes},
              result, copy_one_by_one, self->width <= 4 ? 8 : 4);
}

DECLARE_EMITTER(copy_by_vector_gather) {
  return emit(
      (ShortCopy){
          .l = l, .plan = plan, .width = self->width, .row_bytes = number(l->b, self->width)},
      result, gather_lanes, GATHER_LANES);
}

DECLARE_EMITTER(copy_from_registers) {
  return emit(
      (ShortCopy){
          .l = l, .plan = plan, .width = self->width, .row_bytes = number(l->b, self->width)},
      result, permute_lanes, GATHER_LANES);
}

DECLARE_EMITTER(copy_by_shuffles) {
  return emit((ShortCopy){.l = l, .plan = plan, .width = self->width, .row_bytes = number(l->b, 1)},
              result, shuffle_lanes, SHUFFLE_LANES);
}
