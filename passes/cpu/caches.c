#include "passes/cpu/caches.h"

#include "passes/cpu/choices.h"
#include "passes/target/buffers.h"

enum {
  PRIVATE_CACHE_BYTES = 512 << 10, // what stays near one core
  NEAR_SOURCE_BYTES = 8 << 20,     // up to here, a core overlaps short rows' misses by itself
  BYTES_IN_FLIGHT = 16384,         // prefetched and not yet used
  FARTHEST_ROW = 64,
};

Value prefetch_distance(Lowering *l, Value row_bytes) {
  Builder *b = l->b;
  int chosen = choice_number(l, CHOICE_DISTANCE, BY_SIZE);
  if (chosen != BY_SIZE)
    return number(b, chosen);
  return minimum(b, divide_up(b, number(b, BYTES_IN_FLIGHT), row_bytes), FARTHEST_ROW);
}

// AMD's cores await fewer lines than Intel's.
Value bag_prefetch_distance(Lowering *l, Value row_bytes) {
  return prefetch_distance(l, multiply(l->b, row_bytes, l->options->processor.is_amd ? 2 : 1));
}

Value source_bytes(Builder *b, const Plan *plan) {
  if (op_has_window(&plan->op))
    return multiply(b, plan->line_span, plan_pitch_bytes(b, plan));
  return multiply(b, plan->span, plan_row_bytes(b, plan));
}

Value stays_in_cache(Builder *b, const Plan *plan) {
  return compare(b, source_bytes(b, plan), AT_MOST, PRIVATE_CACHE_BYTES);
}

Value leaves_private_cache(Builder *b, const Buffer *buffer) {
  return compare(b, buffer_size_in_bytes(b, buffer), GREATER, PRIVATE_CACHE_BYTES);
}

Value overflows_cache(Lowering *l, const Buffer *result) {
  const Processor *cpu = &l->options->processor;
  Value overflows =
      compare(l->b, buffer_size_in_bytes(l->b, result), GREATER, cpu->cache_bytes / 2);
  return bit_and(l->b, truth(l->b, cpu->has_streaming_stores),
                 choice_truth(l, CHOICE_STREAM, overflows));
}

Value prefetches_next_line(Lowering *l, const Plan *plan) {
  Builder *b = l->b;
  Value source = source_bytes(b, plan);
  Value is_dense = compare(b, multiply(b, plan->count, 2 * (int64_t)CACHE_LINE), AT_LEAST, source);
  Value fits = bit_and(b, compare(b, source, AT_LEAST, 16 * (int64_t)CACHE_LINE),
                       compare(b, source, AT_MOST, PRIVATE_CACHE_BYTES / 2));
  return bit_and(b,
                 bit_and(b, compare(b, plan->lines, GREATER, 1), compare(b, plan->step, EQUAL, 0)),
                 choice_truth(l, CHOICE_SWEEP, bit_and(b, is_dense, fits)));
}

Value prefetches_rows(Lowering *l, const Plan *plan) {
  Builder *b = l->b;
  Value source = source_bytes(b, plan);
  Value is_cold =
      bit_and(b, compare(b, multiply(b, plan->lines, source), GREATER, NEAR_SOURCE_BYTES),
              compare(b, source, AT_LEAST, 16 * (int64_t)CACHE_LINE));
  return choice_truth(l, CHOICE_PREFETCH,
                      bit_and(b, is_cold, logical_not(b, prefetches_next_line(l, plan))));
}
