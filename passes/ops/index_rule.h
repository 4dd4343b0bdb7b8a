// The index rule of docs/ops.md, on emitted values.
#pragma once

#include "dialect/op.h"
#include "passes/emit/arithmetic.h"

typedef struct {
  Value slice;      // safe to read even if the index is bad, provided that data has slices
  Value is_valid;   // known to be true where the index rule has no bad indices
  Value if_valid;   // the same slice, cheaper, for code that has branched on is_valid
  Value is_kept;    // it is not padding, which is never valid
  Value is_allowed; // it is valid, or padding
} Located;

// One index after the rule, given the size that it addresses. Scalar or vector.
Located locate_place(Builder *b, const GatherOp *op, Value index, Value size);
// Its second step alone.
Value locate_wrapped(Builder *b, const GatherOp *op, Value index, Value size);
Value locate_is_kept(Builder *b, const GatherOp *op, Value index);
