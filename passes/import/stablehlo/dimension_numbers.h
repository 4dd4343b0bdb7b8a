// The dimension numbers of a gather or a scatter. #stablehlo.gather<...> and its kin are read from
// their text, which is the same whether or not the dialect is registered.
#pragma once

#include "passes/import/labels.h"

// By a gather's names for them.
typedef struct {
  Dims offset_dims, collapsed_slice_dims, operand_batching_dims, start_indices_batching_dims,
      start_index_map;
  int64_t index_vector_dim;
} DimensionNumbers;

// A gather's name for each list above, and a scatter's.
enum { DIMENSION_LISTS = 5 };
extern const char *const DIMENSION_LIST_NAMES[DIMENSION_LISTS][2];

// Each number is in [0, MAX_RANK], and no list is longer than MAX_RANK.
bool dimension_numbers_parse(const char *text, bool of_scatter, DimensionNumbers *out_numbers,
                             Error *error);
// Also from the dictionary that older versions of MHLO wrote. The attribute may be null.
bool dimension_numbers_read(MlirAttribute attribute, bool of_scatter, DimensionNumbers *out_numbers,
                            Error *error);
