// Checks the positions and slices that the op `l->op` names in a tensor.
#pragma once

#include "passes/target/walk.h"

// Gives the row-major position of the coordinates that start at that operand.
Value positions_check_element(Lowering *l, const Buffer *tensor, int first_coordinate);
// These give the slice's rank and sizes, and how it runs through the large tensor.
int positions_check_slice(Lowering *l, const Buffer *large, Value *out_sizes, Access *out_access);
int positions_check_insertion(Lowering *l, const Buffer *small, const Buffer *large,
                              Value *out_sizes, Access *out_access);
