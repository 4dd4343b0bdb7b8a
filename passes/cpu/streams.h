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

// Target's hook. A row is computed on the stack, where LLVM can vectorise it, and then streamed.
Value stream_grid_result(Lowering *l, const Grid *grid, const Buffer *result, Value *position);
