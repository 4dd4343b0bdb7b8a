// A table of rank 2 that a gather.dequantize makes from memory, for kernels that decode whole rows.
#pragma once

#include "dialect/dequantize.h"
#include "passes/target/lowering.h"

typedef struct CodedTable {
  Dequantize op;
  Value views[QUANTISED_PARTS];     // null where absent
  Access accesses[QUANTISED_PARTS]; // the codes of a row are consecutive
  Value block;                      // how many values have one scale
} CodedTable;
