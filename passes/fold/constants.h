// Evaluated tensors as IR constants.
#pragma once

#include "passes/emit/tensors.h"

// These two take over the tensor. Null if memory ran out.
MlirAttribute constants_attribute(Tensor *tensor, bool as_resource);
Value constants_build(Builder *b, Tensor *tensor, bool as_resource);
// Every element is the first of `source`.
Value constants_build_splat(Builder *b, const Tensor *source, const Shape *shape);
// Of an element type that arith.constant takes as a scalar.
bool constants_has_scalars(const Element *element);
Value constants_build_scalar(Builder *b, const Tensor *source, int64_t position);
// A zero of the element, as a tensor of rank 0 that owns nothing. It has no data if the type has no
// zero in zero bits.
Tensor constants_zero(Element element);
