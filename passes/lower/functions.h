// What both drivers do with a module's functions.
#pragma once

#include "passes/target/lowering.h"

// Runs `lower_body` on each function, with the builder at its start, and then strips the bounds.
// Errors are emitted as diagnostics.
bool functions_lower(MlirOperation module, const LowerOptions *options, const Frame *frame,
                     OpLowering lower_body);

// Hands each op from `first` on to `lower`, and then those inside it unless it was replaced.
bool function_lower_ops(Lowering *l, MlirOperation first, OpLowering lower);
// Ops that stay get tensors in place of the replaced ops' results.
void function_erase_replaced(Lowering *l);
void function_give_tensor_if_used(Lowering *l, Value value);
