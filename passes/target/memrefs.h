// A host's memrefs, of any strided layout, as the bytes that kernels take.
#pragma once

#include "passes/target/lowering.h"

// Where the elements lie. Gives a memref of rank 1 that holds them.
Value memrefs_place(Lowering *l, Value memref, const Buffer *shape, Placement *out_placement);
// Upstream cannot see that the bytes are that memref's, and could free it too soon. This shows it a
// use after `l->op`.
void memrefs_keep(Lowering *l, Value flat);
// Gives a buffer that has its sizes the memref's elements. They are copied if it is not compact.
void memrefs_read(Lowering *l, Value memref, Buffer *buffer);

// The same for a destination of the gather.into `l->op`, which must have room for these sizes.
bool memrefs_open_destination(Lowering *l, int which, const Value *sizes, Buffer *buffer);
// After the op has filled that buffer.
void memrefs_close_destination(Lowering *l, int which);

// Whether its type says so.
bool memrefs_is_compact(Value memref);
