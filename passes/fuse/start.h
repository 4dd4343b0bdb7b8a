// The tensor that a reduction starts from. A bag has none, so its shape needs a check of its own.
#pragma once

#include "passes/ops/build.h"

// A bag starts from +0. Any other start would round differently.
bool start_is_all_zeros(Value start);
// Whether each of its dynamic sizes is sure to be that size of the take's operands.
bool start_has_sizes(Value start, const GatherOp *take, const Sizes *sizes);
// Adding the zeros changes no sum, and fails as the reduction does if the shapes differ.
Value start_build_addition(Builder *b, Value sums, Value start);
