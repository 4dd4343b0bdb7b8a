// What both drivers do with a function.
#pragma once

#include "passes/target/lowering.h"

// These two emit their errors as diagnostics.
bool functions_check_names(MlirOperation root);
// Runs `lower_body` on a function, or any op with a region, with the builder at its start.
bool function_lower(Lowering *l, MlirOperation function, OpLowering lower_body);

// Hands each op from `first` on to `lower`, and then those inside it, unless it was replaced or
// `is_left`, which may be null.
bool function_lower_ops(Lowering *l, MlirOperation first, OpLowering lower,
                        bool (*is_left)(MlirOperation op));
// Ops that stay get tensors in place of the replaced ops' results.
void function_erase_replaced(Lowering *l);
void function_give_tensor_if_used(Lowering *l, Value value);
