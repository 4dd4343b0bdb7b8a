// Memory that is read or written in order, and is too large for the cache.
#pragma once

#include "passes/cpu/task.h"

// For a kernel that is at these bytes of a memref of bytes: prefetches as many, further on.
void stream_prefetch(Builder *b, Value memref, Value position, Value bytes);

// Zeroes part of a memref of bytes, around the cache.
void stream_zeros(Lowering *l, Value memref, Value position, Value bytes);

// Must follow streamed stores, which are not ordered with the flag that tells other threads of
// them.
void stream_finish(Builder *b);

// A large result's tiles are computed on the stack, where LLVM can vectorise them, and then
// streamed.
typedef struct {
  const Nest *nest;
  int64_t tile_bytes;
  Value applies, memory;
  // For the current tile: where to store its elements, and what to take off their positions.
  Value target, shift;
  Value start, bytes;
} Stage;

// Before the kernel, at its start and at its end.
Stage stage_plan(Lowering *l, const Nest *nest, Value columns, int64_t tile_columns);
void stage_enter(Lowering *l, Stage *stage);
void stage_leave(Builder *b, const Stage *stage);
// Around each tile, which has `count` elements from that position on.
void stage_begin(Builder *b, Stage *stage, Value position, Value count);
void stage_end(Builder *b, const Stage *stage);
