// Emits what an arranged tree gives at some coordinates.
#pragma once

#include "passes/fusion/tree.h"

// These three go inside a kernel.
Scalar source_read(Lowering *l, Source *source, const Value *at);
// An operand, at its reader's coordinates.
Scalar source_read_operand(Lowering *l, Source *source, int operand, const Value *at);
// One turn of a reduction.
Scalar source_combine(Lowering *l, Source *source, const Value *at, const Scalar *total);

// Prefetches from the rows that each gather will take next.
void source_prefetch(Lowering *l, const Source *source, const Value *at, Ahead ahead);
// The size of the elements of those rows, or 0 if no table is large enough.
int source_prefetched_bytes(Builder *b, const Source *source);

// Where the elements lie, for a source that only views memory by strides.
bool source_place(Builder *b, const Source *source, Placement *out_placement);
