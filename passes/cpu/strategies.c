// Every choice of how the CPU runs a plan, and the sizes that decide it.
#include "passes/cpu/strategies.h"
#include "passes/cpu/choices.h"
#include "passes/cpu/kernels.h"
#include "passes/cpu/nests.h"
#include "passes/plan/coded_table.h"
#include "passes/plan/create.h"
#include "passes/plan/keys.h"
#include "passes/plan/spreads.h"
#include "passes/target/buffers.h"

enum {
  STREAMED_ROW_BYTES = 256,  // below this, a row's partial cache lines outweigh its whole ones
  REALIGNED_ROW_BYTES = 512, // below this, the extra move outweighs the stores that cross lines
  MALLOC_ALIGNMENT = 16,
  PIECE_BYTES = 8192,
  FEWEST_SHUFFLED_ROWS = 2048, // in a line, to pay for preparing its table
};

// Dynamic rows get a kernel of exact width only for single elements, to keep compiling quick.
static Value rows_are(Builder *b, const Plan *plan, int64_t bytes) {
  int64_t known;
  if (!is_known(plan->row, &known) && plan->gathered.element.bytes != bytes)
    return truth(b, false);
  Value is_dense = is_known(plan->pitch, &known) ? compare(b, plan->pitch, EQUAL, plan->row)
                                                 : truth(b, !op_overhang(&plan->op));
  return bit_and(b, is_dense, compare(b, plan_row_bytes(b, plan), EQUAL, bytes));
}

static Value rows_are_under(Builder *b, const Plan *plan, int64_t bytes) {
  return plan->gathered.element.bytes >= bytes ? truth(b, false)
                                               : compare(b, plan_row_bytes(b, plan), LESS, bytes);
}

// Whether each row of the result starts at a multiple of so many bytes.
static Value rows_align(Builder *b, const Plan *plan, const Buffer *result, Value is_wanted,
                        int64_t bytes) {
  Value holds =
      bit_and(b, is_wanted, compare(b, bit_and(b, plan_row_bytes(b, plan), bytes - 1), EQUAL, 0));
  return is_exactly(holds, 0)
             ? holds
             : bit_and(b, holds,
                       compare(b, bit_and(b, address_of(b, result->bytes), bytes - 1), EQUAL, 0));
}

static Value copy(Lowering *l, const Plan *plan, const Buffer *result) {
  Builder *b = l->b;
  const Processor *cpu = &l->options->processor;
  Value row = plan_row_bytes(b, plan);
  Value fills_vectors = bit_and(b, truth(b, cpu->has_avx512 && plan->axes.tuple == 1),
                                bit_and(b, compare(b, plan->count, AT_LEAST, GATHER_LANES),
                                        compare(b, plan->span, LESS, INT32_MAX)));
  // The kernels that keep a table in registers call an intrinsic.
  Value has_small_table = bit_and(b, choice_truth(l, CHOICE_PERMUTE, truth(b, true)),
                                  truth(b, l->names_symbols && plan->axes.tuple == 1));
  has_small_table =
      bit_and(b, has_small_table,
              bit_and(b, compare(b, source_bytes(b, plan), AT_MOST, REGISTER_TABLE_BYTES),
                      compare(b, plan->step, EQUAL, 0)));
  Value fits_registers = bit_and(b, fills_vectors, has_small_table);
  Value shuffles = bit_and(
      b, bit_and(b, truth(b, cpu->has_avx2 && !cpu->has_avx512), has_small_table),
      choice_truth(l, CHOICE_PERMUTE, compare(b, plan->count, AT_LEAST, FEWEST_SHUFFLED_ROWS)));
  Value gathers =
      bit_and(b, fills_vectors, choice_truth(l, CHOICE_GATHER, truth(b, !cpu->has_slow_gather)));
  Value streams = overflows_cache(l, result);
  Value is_very_long = compare(b, row, AT_LEAST, 2 * (int64_t)PIECE_BYTES);

  Strategy all[24], *next = all;
  for (int width = 1; width <= 4; width *= 2)
    *next++ = (Strategy){.applies = bit_and(b, fits_registers, rows_are(b, plan, width)),
                         .emit = copy_from_registers,
                         .width = width,
                         .what = "permutes of a table in registers",
                         .why = "it has at most 256 bytes"};
  *next++ = (Strategy){.applies = bit_and(b, shuffles, rows_are(b, plan, 1)),
                       .emit = copy_by_shuffles,
                       .width = 1,
                       .what = "shuffles of a table in registers",
                       .why = "it has at most 256 bytes"};
  for (int width = 4; width <= 8; width *= 2)
    *next++ = (Strategy){.applies = bit_and(b, gathers, rows_are(b, plan, width)),
                         .emit = copy_by_vector_gather,
                         .width = width,
                         .what = "a vector gather",
                         .why = "a row is one lane"};
  for (int64_t width = 1; width < CACHE_LINE; width *= 2)
    *next++ = (Strategy){.applies = rows_are_under(b, plan, 2 * width),
                         .emit = copy_short_rows,
                         .width = width,
                         .what = "one or two moves a row",
                         .why = "a row is shorter than two such moves"};
  *next++ = (Strategy){.applies = bit_and(b, is_very_long, streams),
                       .emit = stream_pieces,
                       .width = PIECE_BYTES,
                       .what = "streamed pieces of rows",
                       .why = "rows are very long and overflow the cache"};
  *next++ = (Strategy){.applies = is_very_long,
                       .emit = copy_pieces,
                       .width = PIECE_BYTES,
                       .what = "pieces of rows",
                       .why = "rows are very long"};
  *next++ = (Strategy){.applies = rows_align(b, plan, result, streams, CACHE_LINE),
                       .emit = stream_aligned_rows,
                       .what = "streamed whole cache lines",
                       .why = "the result overflows the cache and its rows are aligned"};
  *next++ =
      (Strategy){.applies = rows_align(b, plan, result, streams, MALLOC_ALIGNMENT),
                 .emit = stream_quartered_rows,
                 .what = "streamed quarters of cache lines",
                 .why = "the result overflows the cache and its rows are aligned to 16 bytes"};
  *next++ =
      (Strategy){.applies = bit_and(b, streams, compare(b, row, AT_LEAST, STREAMED_ROW_BYTES)),
                 .emit = stream_long_rows,
                 .what = "streamed rows",
                 .why = "the result overflows the cache"};
  *next++ =
      (Strategy){.applies = bit_and(b, compare(b, row, AT_LEAST, REALIGNED_ROW_BYTES),
                                    compare(b, bit_and(b, row, MALLOC_ALIGNMENT - 1), UNEQUAL, 0)),
                 .emit = copy_realigned_rows,
                 .what = "vector moves to aligned places",
                 .why = "rows are long and of an odd length"};
  *next++ = (Strategy){.applies = truth(b, true),
                       .emit = copy_long_rows,
                       .what = "vector moves",
                       .why = "a row has a cache line or more"};
  return strategy_run(l, plan, result, all, (int)(next - all));
}

static int64_t lanes_in(int vector_bytes, const Element *element) {
  return vector_bytes /
         (element_is_narrow_float(element) ? (int)sizeof(float) : element->part_bytes);
}

static int64_t lanes_in_a_vector(const Lowering *l, const Element *element) {
  return lanes_in(choice_vector_bytes(l), element);
}

static Value bag(Lowering *l, const Plan *plan, const Buffer *result) {
  enum { MOST_VECTORS = 8 };
  Builder *b = l->b;
  const Element *element = &plan->gathered.element;
  Value parts = plan_row_parts(b, plan);
  int64_t known, vector = lanes_in_a_vector(l, element);
  int64_t most = min64(MOST_VECTORS * vector, MOST_LANES);
  const char *what = "sums in registers";
  Strategy all[8], *next = all;
  if (is_known(parts, &known)) {
    int64_t spans = (known + most - 1) / most, width = (known + spans - 1) / spans;
    *next++ = (Strategy){.applies = truth(b, true),
                         .emit = sum_bags,
                         .width = spans == 1 ? known : width + width % 2,
                         .what = what,
                         .why = "such spans divide a row evenly"};
  } else {
    if (most > 4 * vector)
      *next++ = (Strategy){.applies = compare(b, modulo(b, parts, most), EQUAL, 0),
                           .emit = sum_bags,
                           .width = most,
                           .what = what,
                           .why = "such spans divide a row evenly"};
    for (int64_t width = min64(4 * vector, most); width > element->parts; width /= 4)
      *next++ = (Strategy){.applies = compare(b, parts, AT_LEAST, width),
                           .emit = sum_bags,
                           .width = width,
                           .what = what,
                           .why = "a row fills the span"};
    *next++ = (Strategy){.applies = truth(b, true),
                         .emit = sum_bags,
                         .width = element->parts,
                         .what = what,
                         .why = "a row is short"};
  }
  return strategy_run(l, plan, result, all, (int)(next - all));
}

enum { FEWEST_CODED_VALUES = 8 };

static Value read_coded(Lowering *l, const Plan *plan, const CodedTable *table,
                        const Buffer *result) {
  enum { MOST_VECTORS = 8 };
  Builder *b = l->b;
  int64_t known, most = MOST_VECTORS * lanes_in_a_vector(l, &plan->gathered.element);
  Strategy all[8], *next = all;
  Strategy spans = {.applies = truth(b, true),
                    .emit = read_coded_rows,
                    .context = table,
                    .what = "rows decoded in registers",
                    .why = "such spans divide a block"};
  if (is_known(table->block, &known)) {
    for (spans.width = most; spans.width > FEWEST_CODED_VALUES && known % spans.width;)
      spans.width -= FEWEST_CODED_VALUES;
    return strategy_run(l, plan, result, &spans, 1);
  }
  for (spans.width = most; spans.width >= FEWEST_CODED_VALUES; spans.width /= 2) {
    spans.applies = compare(b, bit_and(b, table->block, spans.width - 1), EQUAL, 0);
    if (spans.width != 2 * (int64_t)FEWEST_CODED_VALUES)
      *next++ = spans;
  }
  return strategy_run(l, plan, result, all, (int)(next - all));
}

static Groups group(Lowering *l, const Buffer *keys, Value count, Value limit) {
  Builder *b = l->b;
  (void)limit;
  Value entries = add(b, count, 1);
  Groups groups = {.order = buffer_create(l, keys->element, 1, &count),
                   .starts = buffer_create(l, keys->element, 1, &entries)};
  groups.count = HOOK(l, "group", index_type(b), address_of(b, keys->bytes), count,
                      address_of(b, groups.order.bytes), address_of(b, groups.starts.bytes));
  return groups;
}

static DECLARE_EMITTER(sum_groups) {
  Builder *b = l->b;
  (void)self;
  Value count = plan_slices(b, plan);
  Buffer keys = buffer_create(l, element_of_type(int_type(b, 64)), 1, &count);
  Value met_bad_index = keys_write(l, plan, &keys);
  if (!plan->op.accumulates)
    buffer_clear(l, result);
  Groups groups = group(l, &keys, count, (Value){0});
  groups.rows = buffer_view(b, &keys);
  Plan sum;
  plan_create_sum(b, plan, &groups, &sum);
  EMIT_IF(b, compare(b, groups.count, GREATER, 0)) {
    spreads_follow_groups(l, plan, &groups, &sum);
    bag(l, &sum, result);
  }
  return met_bad_index;
}

// Sums of narrow floats need scratch: for all of the result, or for a sort of the slices.
static Value sorts_first(Lowering *l, const Plan *plan, const Buffer *result) {
  enum { BYTES_TO_SORT_ONE = 56 };
  Builder *b = l->b;
  if (!element_is_narrow_float(&result->element) || !l->names_symbols)
    return truth(b, false);
  Value sums = multiply(b, buffer_count(b, result), sizeof(float));
  return compare(b, plan_slices(b, plan), LESS, divide(b, sums, BYTES_TO_SORT_ONE));
}

static Value gradient(Lowering *l, const Plan *plan, const Buffer *result) {
  Builder *b = l->b;
  const char *what = "each thread adds to rows of its own";
  // A cache line a turn is fastest, but what is left of a dynamic row is added one by one.
  int64_t known;
  int bytes = is_known(plan->row, &known) ? choice_number(l, CHOICE_VECTOR, CACHE_LINE)
                                          : choice_vector_bytes(l);
  Strategy all[] = {
      {.applies = sorts_first(l, plan, result),
       .emit = sum_groups,
       .what = "a sort, then a bag for each row that is read",
       .why = "that takes less scratch than sums of all the rows in f32"},
      {.applies = compare(b, plan_row_parts(b, plan), EQUAL, 1),
       .emit = add_to_owned_rows,
       .width = 1,
       .what = what,
       .why = "a row is one number"},
      {.applies = truth(b, true),
       .emit = add_to_owned_rows,
       .width = lanes_in(bytes, &plan->gathered.element),
       .what = what,
       .why = "that fixes the order of the sums"},
  };
  return strategy_run(l, plan, result, all, COUNT_OF(all));
}

const Target CPU_TARGET = {.group = group,
                           .create_flag = task_create_flag,
                           .grid_begin = task_grid_begin,
                           .grid_end = task_grid_end,
                           .run_nest = nests_run_in_tiles,
                           .copy = copy,
                           .bag = bag,
                           .gradient = gradient,
                           .read_coded = read_coded,
                           .fewest_coded_values = FEWEST_CODED_VALUES};
