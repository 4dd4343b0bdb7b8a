// Builds gather ops, and the upstream tensor ops that go around them.
#pragma once

#include "dialect/op.h"
#include "dialect/tensor.h"
#include "dialect/upstream.h"
#include "passes/arithmetic.h"

// The types must verify.
MlirOperation build_gather(Builder *b, const GatherOp *op, const MlirType *result_types);
// With the types that the operands give, without bounds. Null if the op would not verify.
MlirOperation build_gather_inferred(Builder *b, const GatherOp *op, Error *error);
// The same op as `original` with other clauses or operands. Null if that would not verify.
MlirOperation build_gather_like(Builder *b, const GatherOp *op, MlirOperation original);

static inline int rank_of(Value tensor) {
  return mlirTypeIsARankedTensor(type_of(tensor)) ? (int)mlirShapedTypeGetRank(type_of(tensor))
                                                  : UNRANKED;
}
static inline Value mixed_value(Builder *b, Mixed mixed) {
  return mixed.value.ptr ? mixed.value : number(b, mixed.constant);
}
// Looks through casts that only forget the rank.
Value ranked_source(Value tensor);

Value build_cast(Builder *b, Value tensor, MlirType type);
// Upstream ops would copy bounds onto their results.
Value build_without_bounds(Builder *b, Value tensor);
Value build_dim(Builder *b, Value tensor, int dimension);
// All the sizes of a ranked tensor. Gives the rank.
int build_sizes(Builder *b, Value tensor, Value *out_sizes);

// In these, a size that is a constant becomes a static dimension.
MlirType type_of_sizes(int rank, const Value *sizes, MlirType element);
Value build_empty(Builder *b, int rank, const Value *sizes, MlirType element);
Value build_splat(Builder *b, int rank, const Value *sizes, Value scalar);
Value build_reshape(Builder *b, Value tensor, int rank, const Value *sizes);
// Dimension d of the result is dimension order[d] of the tensor.
Value build_transpose(Builder *b, Value tensor, const int64_t *order);
Value build_extract(Builder *b, Value tensor, const Value *coordinates);

typedef struct {
  int rank;
  Value offsets[MAX_RANK], sizes[MAX_RANK], strides[MAX_RANK];
} Window;

Window window_of_whole(Builder *b, Value tensor);
// A null `type` keeps every dimension.
Value build_extract_slice(Builder *b, Value tensor, const Window *window, MlirType type);
Value build_insert_slice(Builder *b, Value small, Value large, const Window *window);
