#include "passes/cpu/streams.h"

#include "passes/cpu/caches.h"
#include "passes/target/buffers.h"

// The hardware's prefetcher falls behind when a kernel's other misses compete with it.
void stream_prefetch(Builder *b, Value memref, Value position, Value bytes) {
  enum { AHEAD_BYTES = 2048, MOST_UNROLLED = 4 * CACHE_LINE };
  Value start = add(b, position, AHEAD_BYTES);
  int64_t known;
  if (is_known(bytes, &known) && known <= MOST_UNROLLED)
    for (int64_t at = 0; at < known; at += CACHE_LINE)
      prefetch(b, memref, add(b, start, at), PREFETCH_NEAR);
  else
    EMIT_LOOP(b, line, start, add(b, start, bytes), CACHE_LINE)
      prefetch(b, memref, line.i, PREFETCH_NEAR);
}

void stream_finish(Builder *b) {
  enum { SEQUENTIALLY_CONSISTENT = 7 };
  CREATE(b, "llvm.fence", .attributes = {{"ordering", i64_attribute(b, SEQUENTIALLY_CONSISTENT)}});
}

void stream_zeros(Lowering *l, Value memref, Value position, Value bytes) {
  Builder *b = l->b;
  Value address = add(b, address_of(b, memref), position);
  Value head = minimum(b, bit_and(b, subtract(b, number(b, 0), address), CACHE_LINE - 1), bytes);
  Value end = add(b, head, bit_and(b, subtract(b, bytes, head), -CACHE_LINE));
  Value zeros = constant(b, vector_type(CACHE_LINE, int_type(b, 8)), 0);
  HOOK(l, "clear", VOID, address, head);
  EMIT_LOOP(b, line, head, end, CACHE_LINE)
    store_streaming(b, zeros, memref, add(b, position, line.i));
  HOOK(l, "clear", VOID, add(b, address, end), subtract(b, bytes, end));
  stream_finish(b);
}

Value stream_grid_result(Lowering *l, const Grid *grid, const Buffer *result, Value *position) {
  enum { LEAST_BYTES = 4 * CACHE_LINE, MOST_BYTES = 32 << 10 };
  Builder *b = l->b, in_column = *b;
  int64_t size = result->element.bytes;
  if (!grid->within.op.ptr)
    return result->bytes;
  builder_move_before(b, grid->within.op);
  Value first = add(b, multiply(b, grid->row, grid->columns), grid->from);
  Value start = multiply(b, first, size),
        bytes = multiply(b, subtract(b, grid->to, grid->from), size);
  Value row_bytes = multiply(b, grid->columns, size);
  Value is_staged = bit_and(b, overflows_cache(l, result),
                            bit_and(b, compare(b, row_bytes, AT_LEAST, LEAST_BYTES),
                                    compare(b, row_bytes, AT_MOST, MOST_BYTES)));
  Value target = result->bytes;
  if (!is_exactly(is_staged, 0)) {
    Value ends = bit_or(b, add(b, address_of(b, target), start), bytes);
    is_staged = bit_and(b, is_staged, compare(b, bit_and(b, ends, CACHE_LINE - 1), EQUAL, 0));
    Value stage = BUILD(b, "memref.cast", .type = type_of(target),
                        .operands = {task_array(l, int_type(b, 8), MOST_BYTES)});
    Value shift = choose(b, is_staged, first, number(b, 0));
    target = choose(b, is_staged, stage, target);
    builder_move_after(b, grid->within.op);
    EMIT_IF(b, is_staged)
      EMIT_LOOP(b, line, number(b, 0), bytes, CACHE_LINE)
        store_streaming(b, load(b, stage, line.i, CACHE_LINE), result->bytes,
                        add(b, start, line.i));
    if (grid->lines.op.ptr)
      builder_move_after(b, grid->lines.op);
    stream_finish(b);
    *position = subtract(&in_column, *position, shift);
  }
  *b = in_column;
  return target;
}
