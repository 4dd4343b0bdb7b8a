// A checked gather or scatter, as our ops.
#pragma once

#include "passes/import/stablehlo/constraints.h"

// Sets the result. import->op has the operand as data, the index rule for a start, and a scatter's
// updates as its grad. The starts are its indices, or else, if not null, one tensor of `starts` for
// each entry of start_index_map.
bool slices_build(Import *import, const Slicing *s, const Value *starts);
