// What an arithmetic op gives for one element, exactly as the reference computes it.
#pragma once

#include "passes/emit/operation.h"

// An op of the table's arithmetic family, with one result.
bool scalar_ops_knows(MlirOperation op);
// The op itself may be on tensors.
Scalar scalar_ops_emit(Builder *b, MlirOperation op, const Scalar *operands);
