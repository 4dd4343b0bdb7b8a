// Builds upstream's tensor ops. What only reads a tensor reads a memref too.
#pragma once

#include "dialect/tensor.h"
#include "dialect/upstream.h"
#include "passes/emit/arithmetic.h"

enum { MOST_LISTED = 256 };

static inline int rank_of(Value tensor) {
  MlirType type = type_of(tensor);
  return ir_is_array(type) && mlirShapedTypeHasRank(type) ? (int)mlirShapedTypeGetRank(type)
                                                          : UNRANKED;
}
static inline bool is_memref(Value value) { return mlirTypeIsAMemRef(type_of(value)); }
static inline Value mixed_value(Builder *b, Mixed mixed) {
  return mixed.value.ptr ? mixed.value : number(b, mixed.constant);
}
// Whether an operand or a result is one.
bool touches_tensors(MlirOperation op);
// Looks through casts that only forget the rank.
Value ranked_source(Value tensor);

Value build_cast(Builder *b, Value tensor, MlirType type);
// Upstream ops would copy bounds onto their results.
Value build_without_bounds(Builder *b, Value tensor);
Value build_dim(Builder *b, Value tensor, int dimension);
// All the sizes of a ranked tensor. Gives the rank.
int build_sizes(Builder *b, Value tensor, Value *out_sizes);

// Whether a value is sure to be that size of a ranked tensor.
bool is_size_of(Value size, Value tensor, int dimension);
Shape shape_of_values(int rank, const Value *sizes);

// In these, a size that is a constant becomes a static dimension.
MlirType type_of_sizes(int rank, const Value *sizes, MlirType element);
Value build_empty(Builder *b, int rank, const Value *sizes, MlirType element);
Value build_splat(Builder *b, int rank, const Value *sizes, Value scalar);
Value build_reshape(Builder *b, Value tensor, int rank, const Value *sizes);
// Each takes, for each dimension of the smaller rank, where its group ends in the larger.
Value build_collapse(Builder *b, Value tensor, int rank, const int *ends);
Value build_expand(Builder *b, Value tensor, const int *ends, int rank, const Value *sizes);
// Dimension d of the result is dimension order[d] of the tensor.
Value build_transpose(Builder *b, Value tensor, const int64_t *order);
// A constant, if all the scalars are. There are at most MOST_LISTED.
Value build_list(Builder *b, const Value *scalars, int64_t count, MlirType type);
Value build_concat(Builder *b, int count, const Value *tensors, int dimension);
Value build_extract(Builder *b, Value tensor, const Value *coordinates);
Value build_allocation(Builder *b, int rank, const Value *sizes, MlirType element);
// Of a memref of any strided layout.
Value build_first_rows(Builder *b, Value memref, Value count);
// The memory of a memref from its allocation's start, as a compact one of these sizes.
Value build_compact_view(Builder *b, Value memref, int rank, const Value *sizes);
// The same with rank 1, and a size that its type leaves open.
Value build_flat_view(Builder *b, Value memref, Value count);

typedef struct {
  int rank;
  Value offsets[MAX_RANK], sizes[MAX_RANK], strides[MAX_RANK];
} Window;

Window window_of_whole(Builder *b, Value tensor);
// A null `type` keeps every dimension.
Value build_extract_slice(Builder *b, Value tensor, const Window *window, MlirType type);
Value build_insert_slice(Builder *b, Value small, Value large, const Window *window);
