#include "passes/cpu/caches.h"

#include "passes/target/buffers.h"

enum {
  PRIVATE_CACHE_BYTES = 512 << 10, // what stays near one core
  NEAR_SOURCE_BYTES = 8 << 20,     // up to here, a core overlaps short rows' misses by itself
  BYTES_IN_FLIGHT = 16384,         // prefetched and not yet used
  FARTHEST_ROW = 64,
};

Value prefetch_distance(Builder *b, Value row_bytes) {
  return minimum(b, quotient_up(b, number(b, BYTES_IN_FLIGHT), row_bytes), number(b, FARTHEST_ROW));
}

Value source_bytes(Builder *b, const Plan *plan) {
  return multiply(b, plan->span, plan_row_bytes(b, plan));
}

Value stays_in_cache(Builder *b, const Plan *plan) {
  return is(b, source_bytes(b, plan), AT_MOST, PRIVATE_CACHE_BYTES);
}

Value leaves_private_cache(Builder *b, const Buffer *buffer) {
  return is(b, buffer_size_in_bytes(b, buffer), GREATER, PRIVATE_CACHE_BYTES);
}

Value overflows_cache(Lowering *l, const Buffer *result) {
  const Processor *cpu = &l->options->processor;
  return both(l->b, truth(l->b, cpu->has_streaming_stores),
              is(l->b, buffer_size_in_bytes(l->b, result), GREATER, cpu->cache_bytes / 2));
}

Value prefetches_next_line(Builder *b, const Plan *plan) {
  Value source = source_bytes(b, plan);
  Value is_dense = compare(b, times(b, plan->count, 2 * (int64_t)CACHE_LINE), AT_LEAST, source);
  Value fits = both(b, is(b, source, AT_LEAST, 16 * (int64_t)CACHE_LINE),
                    is(b, source, AT_MOST, PRIVATE_CACHE_BYTES / 2));
  return both(b, both(b, is(b, plan->lines, GREATER, 1), is(b, plan->step, EQUAL, 0)),
              both(b, is_dense, fits));
}

Value prefetches_rows(Builder *b, const Plan *plan) {
  Value source = source_bytes(b, plan);
  Value is_cold = both(b, is(b, multiply(b, plan->lines, source), GREATER, NEAR_SOURCE_BYTES),
                       is(b, source, AT_LEAST, 16 * (int64_t)CACHE_LINE));
  return both(b, is_cold, negation(b, prefetches_next_line(b, plan)));
}
