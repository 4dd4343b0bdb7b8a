// Every choice of how the CPU runs a plan, and the sizes that decide it.
#include "passes/cpu/strategies.h"
#include "passes/cpu/kernels.h"
#include "passes/cpu/streams.h"
#include "passes/target/buffers.h"

enum {
  STREAMED_ROW_BYTES = 256, // below this, a row's partial cache lines outweigh its whole ones
  PIECE_BYTES = 8192,
};

// Dynamic rows get a kernel of exact width only for single elements, to keep compiling quick.
static Value rows_are(Builder *b, const Plan *plan, int64_t bytes) {
  int64_t known;
  if (!is_known(plan->row, &known) && plan->gathered.element.bytes != bytes)
    return truth(b, false);
  return compare(b, plan_row_bytes(b, plan), EQUAL, bytes);
}

static Value rows_are_under(Builder *b, const Plan *plan, int64_t bytes) {
  return plan->gathered.element.bytes >= bytes ? truth(b, false)
                                               : compare(b, plan_row_bytes(b, plan), LESS, bytes);
}

static Value copy(Lowering *l, const Plan *plan, const Buffer *result) {
  Builder *b = l->b;
  const Processor *cpu = &l->options->processor;
  Value row = plan_row_bytes(b, plan);
  Value fills_vectors = bit_and(b, truth(b, cpu->has_avx512 && plan->axes.tuple == 1),
                                bit_and(b, compare(b, plan->count, AT_LEAST, GATHER_LANES),
                                        compare(b, plan->span, LESS, INT32_MAX)));
  Value fits_registers = bit_and(
      b,
      bit_and(b, fills_vectors, compare(b, source_bytes(b, plan), AT_MOST, REGISTER_TABLE_BYTES)),
      compare(b, plan->step, EQUAL, 0));
  Value gathers = bit_and(b, fills_vectors, truth(b, !cpu->has_slow_gather));
  Value streams = overflows_cache(l, result);
  Value is_aligned = bit_and(b, streams, compare(b, bit_and(b, row, CACHE_LINE - 1), EQUAL, 0));
  if (!is_exactly(is_aligned, 0))
    is_aligned =
        bit_and(b, is_aligned,
                compare(b, bit_and(b, address_of(b, result->bytes), CACHE_LINE - 1), EQUAL, 0));
  Value is_very_long = compare(b, row, AT_LEAST, 2 * (int64_t)PIECE_BYTES);

  Strategy all[24], *next = all;
  for (int width = 1; width <= 4; width *= 2)
    *next++ = (Strategy){bit_and(b, fits_registers, rows_are(b, plan, width)), copy_from_registers,
                         width, "permutes of a table in registers", "it has at most 256 bytes"};
  for (int width = 4; width <= 8; width *= 2)
    *next++ = (Strategy){bit_and(b, gathers, rows_are(b, plan, width)), copy_by_vector_gather,
                         width, "a vector gather", "a row is one lane"};
  for (int64_t width = 1; width < CACHE_LINE; width *= 2)
    *next++ = (Strategy){rows_are_under(b, plan, 2 * width), copy_short_rows, width,
                         "one or two moves a row", "a row is shorter than two such moves"};
  *next++ = (Strategy){bit_and(b, is_very_long, streams), stream_pieces, PIECE_BYTES,
                       "streamed pieces of rows", "rows are very long and overflow the cache"};
  *next++ =
      (Strategy){is_very_long, copy_pieces, PIECE_BYTES, "pieces of rows", "rows are very long"};
  *next++ = (Strategy){is_aligned, stream_aligned_rows, 0, "streamed whole cache lines",
                       "the result overflows the cache and its rows are aligned"};
  *next++ = (Strategy){bit_and(b, streams, compare(b, row, AT_LEAST, STREAMED_ROW_BYTES)),
                       stream_long_rows, 0, "streamed rows", "the result overflows the cache"};
  *next++ = (Strategy){truth(b, true), copy_long_rows, 0, "vector moves",
                       "a row has a cache line or more"};
  return strategy_run(l, plan, result, all, (int)(next - all));
}

static int64_t lanes_in_a_vector(const Lowering *l, const Element *element) {
  int bytes = element_is_narrow_float(element) ? (int)sizeof(float) : element->part_bytes;
  return l->options->processor.vector_bytes / bytes;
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
    *next++ = (Strategy){truth(b, true), sum_bags, spans == 1 ? known : width + width % 2, what,
                         "such spans divide a row evenly"};
  } else {
    for (int64_t width = min64(4 * vector, most); width > element->parts; width /= 4)
      *next++ = (Strategy){compare(b, parts, AT_LEAST, width), sum_bags, width, what,
                           "a row fills the span"};
    *next++ = (Strategy){truth(b, true), sum_bags, element->parts, what, "a row is short"};
  }
  return strategy_run(l, plan, result, all, (int)(next - all));
}

static Value gradient(Lowering *l, const Plan *plan, const Buffer *result) {
  Builder *b = l->b;
  const char *what = "each thread adds to rows of its own";
  Strategy all[] = {
      {compare(b, plan_row_parts(b, plan), EQUAL, 1), add_to_owned_rows, 1, what,
       "a row is one number"},
      {truth(b, true), add_to_owned_rows, lanes_in_a_vector(l, &plan->gathered.element), what,
       "that fixes the order of the sums"},
  };
  return strategy_run(l, plan, result, all, COUNT_OF(all));
}

const Target CPU_TARGET = {.create_flag = task_create_flag,
                           .grid_begin = task_grid_begin,
                           .grid_end = task_grid_end,
                           .grid_move_to_row = task_grid_move_to_row,
                           .grid_result = stream_grid_result,
                           .copy = copy,
                           .bag = bag,
                           .gradient = gradient};
