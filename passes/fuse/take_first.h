// Moves a take above the op that makes its table, which then works on the taken rows alone. Each
// step keeps the result and the errors.
#pragma once

#include "dialect/ir.h"

void take_first(MlirOperation root);
// Only above a collapse_shape of a view, which a kernel would undo by dividing for each element.
void take_before_collapses(MlirOperation root);
