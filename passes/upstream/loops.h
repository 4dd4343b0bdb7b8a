// The extents of a structured op's loops. Upstream takes it on trust that the operands fit them.
#pragma once

#include "passes/ops/structured.h"
#include "passes/target/lowering.h"

// Finds each loop's extent, and checks every operand against them. It sets `loops` for an arith op.
bool loops_find_extents(Lowering *l, Structured *op, Value *out_extents);
