// Checks in code that has none of our runtime. A failed one aborts.
#pragma once

#include "passes/ops/sizes.h"

// The message gets the builder's location in front.
void assert_that(Builder *b, Value condition, const char *message);
void assert_shape(Builder *b, const Value *sizes, const Shape *declared);
// Asserts the bounds and matches of an op's rule, and gives the sizes of its last result and of the
// gathered tensor.
int assert_rule(Builder *b, const GatherOp *op, const ShapeRule *rule, Value *out_gathered,
                Value *out_result);
