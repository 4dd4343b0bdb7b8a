// A tensor times one number, which a gradient can apply to each term as it adds it.
#pragma once

#include "passes/emit/builder.h"

typedef struct {
  Value tensor, splat;
} Scaling;

// For an arith.mulf of f32 or f64, where a product is not rounded again before it is summed.
bool scaling_decode(MlirOperation op, Scaling *out_scaling);
Value scaling_factor(Builder *b, const Scaling *scaling);
