// What StableHLO's specification requires of a gather or a scatter. Messages carry its labels.
#pragma once

#include "passes/import/source_op.h"
#include "passes/import/stablehlo/dimension_numbers.h"

// A scatter is read as the gather whose result has the shape of its updates.
typedef struct {
  bool is_scatter;
  DimensionNumbers numbers;
  Shape operand, indices;
  Value slice_sizes[MAX_RANK];
} Slicing;

// In this order, with the slice sizes set between the two. What static sizes do not prove of those
// is checked at run time.
bool constraints_check_numbers(Import *import, const Slicing *s);
bool constraints_check_sizes(Import *import, const Slicing *s);

static inline bool slicing_drops(const Slicing *s, int dimension) {
  return dims_have(&s->numbers.collapsed_slice_dims, dimension) ||
         dims_have(&s->numbers.operand_batching_dims, dimension);
}
// The indices' rank without the index vector.
static inline int slicing_batch_rank(const Slicing *s) {
  return s->indices.rank - (s->numbers.index_vector_dim < s->indices.rank);
}
// The labels of the result's dimensions. Those of the indices do not count the index vector.
Dims slicing_result_labels(const Slicing *s);
