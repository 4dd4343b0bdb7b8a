// A gather op's result sizes, in terms of its operands'.
#pragma once

#include "dialect/rules.h"
#include "passes/ops/build.h"

// The operands must be ranked. The gathered tensor is a copy's or a bag's result, or a gradient's
// %grad.
int sizes_gathered_rank(const GatherOp *op, Axes axes);
Value sizes_of_gathered(Builder *b, const GatherOp *op, Axes axes, int dimension);
// Null for the number of rows of a sparse gradient.
Value sizes_of_result(Builder *b, const GatherOp *op, Axes axes, int result, int dimension);

// What the types, and a constant axis operand, say of an op. With `believes_bounds` false, the
// operands' bounds are left out.
void sizes_read(MlirOperation operation, const GatherOp *op, bool believes_bounds,
                OpShapes *out_shapes);
// rules_axes, where a ranked result may also fix the length of a tuple.
bool sizes_find_axes(const GatherOp *op, const OpShapes *shapes, Axes *out_axes);
