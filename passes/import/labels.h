// Tensors whose dimensions carry labels, so that one can be put into any order.
#pragma once

#include "passes/emit/tensors.h"

typedef struct {
  int count;
  int64_t at[2 * MAX_RANK];
} Dims;

static inline void dims_add(Dims *dims, int64_t dim) { dims->at[dims->count++] = dim; }
void dims_add_all(Dims *dims, const Dims *more, int64_t offset);
// -1 if it is absent.
int dims_find(const Dims *dims, int64_t dim);
static inline bool dims_have(const Dims *dims, int64_t dim) { return dims_find(dims, dim) >= 0; }
// Those of [0, count) that are in neither list.
Dims dims_other_than(int count, const Dims *first, const Dims *second);
// From an array<i64>, a dense tensor or an array of integers. False if it is none, or is longer
// than MAX_RANK.
bool dims_read(MlirAttribute attribute, Dims *out_dims);

// Data's dimension d has the label d, and the indices' has INDEX_LABEL + d.
enum { INDEX_LABEL = MAX_RANK };

// A reshape. Where it only adds and drops dimensions of 1, it is spelt with the ops that hosts tile
// and fuse. The dynamic sizes must be the tensor's own, in their order, apart from those that
// are 1.
Value reshape_by_ones(Builder *b, Value tensor, int rank, const Value *sizes);

Dims labels_from(int first, int count);
// A dimension that only one of the two lists has is of size 1.
Value labels_arrange(Builder *b, Value tensor, const Dims *labels, const Dims *wanted);
