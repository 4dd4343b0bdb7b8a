// A gather whose dimensions may stand in any order, as StableHLO's and the tensor dialect's do.
#pragma once

#include "passes/import/source_op.h"

typedef struct {
  Dims addressed; // of data, by the entries of a tuple. The others are taken whole.
  Dims data_batch, index_batch;
  bool has_tuples; // in the indices' last dimension; otherwise one dimension is addressed
  Dims result;     // labels. An addressed dimension that is listed has size 1.
} GeneralGather;

// Sets the result, by one gather op between transposes and reshapes. If import->op has a grad,
// which is laid out as the result would be, that op is the gradient.
bool general_build(Import *import, const GeneralGather *general);

// Makes the indices of import->op from one tensor for each addressed dimension, all of these sizes.
bool general_set_indices(Import *import, GeneralGather *general, const Value *columns, int rank,
                         const Value *sizes);

// The labels of each tensor, as the op needs them.
typedef struct {
  Dims data, indices, result;
} Orders;

// For a take along the dimension `axis`, which it sets. Its result has the labels `inserted` there,
// after the indices' own.
Orders general_order_for_take(GatherOp *op, const GeneralGather *general, int index_rank,
                              int64_t axis, const Dims *inserted);
