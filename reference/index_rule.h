// The one index rule of docs/ops.md.
#pragma once

#include "dialect/op.h"
#include "dialect/tensor.h"

// The place of an index that selects zeros, or whose gradient is dropped.
enum { NOWHERE = -1 };

// Gives the place in [0, s), or NOWHERE, for the index at a row-major position.
bool index_rule_apply(const GatherOp *op, const Tensor *indices, int64_t position, int64_t s,
                      int64_t *out_place, Error *error);

// A row-major position as "[1,0]", or nothing for rank 0.
Text index_position_text(const Tensor *tensor, int64_t position);
// Such an index has the place NOWHERE.
bool index_is_skipped(const GatherOp *op, const Tensor *indices, int64_t position);
