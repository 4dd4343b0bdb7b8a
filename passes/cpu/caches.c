#include "passes/cpu/caches.h"

#include "passes/target/buffers.h"

enum {
  PRIVATE_CACHE_BYTES = 512 << 10, // what stays near one core
  NEAR_SOURCE_BYTES = 8 << 20,     // up to here, a core overlaps short rows' misses by itself
  BYTES_IN_FLIGHT = 16384,         // prefetched and not yet used
  FARTHEST_ROW = 64,
};

Value prefetch_distance(Builder *b, Value row_bytes) {
  return minimum(b, divide_up(b, number(b, BYTES_IN_FLIGHT), row_bytes), FARTHEST_ROW);
}

// AMD's cores await fewer lines than Intel's.
Value bag_prefetch_distance(Lowering *l, Value row_bytes) {
  return prefetch_distance(l->b, multiply(l->b, row_bytes, l->options->processor.is_amd ? 2 : 1));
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
  return bit_and(l->b, truth(l->b, cpu->has_streaming_stores),
                 compare(l->b, buffer_size_in_bytes(l->b, result), GREATER, cpu->cache_bytes / 2));
}

Value prefetches_next_line(Builder *b, const Plan *plan) {
  Value source = source_bytes(b, plan);
  Value is_dense = compare(b, multiply(b, plan->count, 2 * (int64_t)CACHE_LINE), AT_LEAST, source);
  Value fits = bit_and(b, compare(b, source, AT_LEAST, 16 * (int64_t)CACHE_LINE),
                       compare(b, source, AT_MOST, PRIVATE_CACHE_BYTES / 2));
  return bit_and(b,
                 bit_and(b, compare(b, plan->lines, GREATER, 1), compare(b, plan->step, EQUAL, 0)),
                 bit_and(b, is_dense, fits));
}

Value prefetches_rows(Builder *b, const Plan *plan) {
  Value source = source_bytes(b, plan);
  Value is_cold =
      bit_and(b, compare(b, multiply(b, plan->lines, source), GREATER, NEAR_SOURCE_BYTES),
              compare(b, source, AT_LEAST, 16 * (int64_t)CACHE_LINE));
  return bit_and(b, is_cold, logical_not(b, prefetches_next_line(b, plan)));
}
