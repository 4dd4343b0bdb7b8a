// StableHLO's #stablehlo.gather<...>, read from its text, which is the same whether or not that
// dialect is registered.
#pragma once

#include "passes/import/general.h"

typedef struct {
  Dims offset_dims, collapsed_slice_dims, operand_batching_dims, start_indices_batching_dims,
      start_index_map;
  int64_t index_vector_dim;
} DimensionNumbers;

// Each number is in [0, MAX_RANK], and no list is longer than MAX_RANK.
bool dimension_numbers_parse(const char *text, DimensionNumbers *out_numbers, Error *error);
