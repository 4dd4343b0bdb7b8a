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

// Only x86-64 streams. Upstream's deallocation refuses llvm.fence, whose effects it does not know.
void stream_finish(Builder *b) {
  CREATE(b, "llvm.inline_asm",
         .attributes = {{"asm_string", string_attribute(b, "sfence")},
                        {"constraints", string_attribute(b, "~{memory}")},
                        {"has_side_effects", unit_attribute(b, true)}});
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

Stage stage_plan(Lowering *l, const Nest *nest, Value columns, int64_t tile_columns) {
  enum { LEAST_BYTES = 4 * CACHE_LINE, MOST_BYTES = 32 << 10 };
  Builder *b = l->b;
  const Buffer *result = nest->result;
  Stage stage = {.nest = nest, .tile_bytes = tile_columns * result->element.bytes};
  Value row_bytes = multiply(b, columns, result->element.bytes);
  bool may_apply = !nest->body->turn && stage.tile_bytes <= MOST_BYTES;
  stage.applies = bit_and(b, bit_and(b, truth(b, may_apply), overflows_cache(l, result)),
                          compare(b, row_bytes, AT_LEAST, LEAST_BYTES));
  if (is_exactly(stage.applies, 0))
    return stage;
  Value ends = is_exactly(nest_rows(b, nest), 1) ? number(b, 0) : row_bytes;
  ends = bit_or(b, bit_or(b, ends, address_of(b, result->bytes)), buffer_size_in_bytes(b, result));
  stage.applies = bit_and(b, stage.applies, compare(b, bit_and(b, ends, CACHE_LINE - 1), EQUAL, 0));
  return stage;
}

void stage_enter(Lowering *l, Stage *stage) {
  Builder *b = l->b;
  Buffer chosen = *stage->nest->result;
  if (!is_exactly(stage->applies, 0)) {
    stage->memory = BUILD(b, "memref.cast", .type = type_of(chosen.bytes),
                          .operands = {task_array(l, int_type(b, 8), stage->tile_bytes)});
    chosen.bytes = choose(b, stage->applies, stage->memory, chosen.bytes);
  }
  stage->target = buffer_view(b, &chosen);
}

void stage_leave(Builder *b, const Stage *stage) {
  if (stage->memory.ptr)
    stream_finish(b);
}

void stage_begin(Builder *b, Stage *stage, Value position, Value count) {
  stage->shift = choose(b, stage->applies, position, number(b, 0));
  stage->start = multiply(b, position, stage->nest->result->element.bytes);
  stage->bytes = multiply(b, count, stage->nest->result->element.bytes);
}

void stage_end(Builder *b, const Stage *stage) {
  EMIT_IF(b, stage->applies)
    EMIT_LOOP(b, line, number(b, 0), stage->bytes, CACHE_LINE)
      store_streaming(b, load(b, stage->memory, line.i, CACHE_LINE), stage->nest->result->bytes,
                      add(b, stage->start, line.i));
}
