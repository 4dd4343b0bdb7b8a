// Copies between strided tensors.
#pragma once

#include "passes/target/target.h"

Access access_compact(Builder *b, int rank, const Value *sizes);

Value access_is_compact(Builder *b, const Access *access, int rank, const Value *sizes);
// The dimensions whose strides, by their construction, let them be run through as one.
Joins access_joins(const Access *access, int rank, const Value *sizes);

// Copies elements, bit for bit, between two accesses over a shape.
void walk_move(Lowering *l, int rank, const Value *sizes, const Buffer *to, const Access *to_access,
               const Buffer *from, const Access *from_access);
void walk_copy(Lowering *l, const Buffer *to, const Buffer *from);
// Sets every element to the first of `from`.
void walk_fill(Lowering *l, const Buffer *to, const Buffer *from);
