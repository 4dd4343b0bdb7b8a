// Builds gather ops.
#pragma once

#include "dialect/op.h"
#include "passes/emit/tensors.h"

// The types must verify.
MlirOperation build_gather(Builder *b, const GatherOp *op, const MlirType *result_types);
// With the types that the operands give, without bounds. Null if the op would not verify.
MlirOperation build_gather_inferred(Builder *b, const GatherOp *op, Error *error);
// The same op as `original` with other clauses or operands. Null if that would not verify.
MlirOperation build_gather_like(Builder *b, const GatherOp *op, MlirOperation original);
// With these types, which must verify, and the discardable attributes of `original`.
MlirOperation build_gather_as(Builder *b, const GatherOp *op, const MlirType *result_types,
                              MlirOperation original);
// An op whose operands are memrefs.
MlirOperation build_into(Builder *b, const GatherOp *op, const Value *destinations);

// Helpers build constants and sizes that the final ops may not use. This erases those that lie
// between two ops, of which the earlier may be null. It keeps gather ops.
void erase_unused_between(MlirOperation earlier, MlirOperation later);
