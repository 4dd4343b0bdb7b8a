// What PyTorch's lookups share with their gradients.
#pragma once

#include "passes/import/lookup.h"

// x[a, :, b], where x is import->op's data and the operand at that position lists the indices. It
// sets the index rule too.
bool torch_read_indexing(Import *import, int which, Lookup *out_lookup);
bool torch_check_offsets(Import *import, Value offsets);
// Sets the reduction, the weights and the offsets of import->op, whose indices must be set. `bags`
// counts the offsets that start a bag. It is null if they already end with the number of indices.
bool torch_read_bags(Import *import, int mode, int weights, Value offsets, Value bags);
// The part of that which sets the offsets alone.
void torch_set_offsets(Import *import, Value offsets, Value bags);
// A negative one is none.
static inline void torch_set_padding(Import *import, int64_t padding) {
  import->op.has_padding = padding >= 0;
  import->op.padding = max64(padding, 0);
}
