// Single elements, between their own types and the form in which they are stored.
//
// A native value has the element's own type, on which few targets can compute: i4, bf16 or a
// complex number, say. A Scalar holds its parts as their storage_type, which every target has.
#pragma once

#include "dialect/element.h"
#include "passes/emit/control.h"

typedef struct {
  Element element;
  Value parts[2]; // the bits above the element's own are undefined
} Scalar;

Scalar scalar_of_native(Builder *b, Value native);
Value scalar_to_native(Builder *b, const Scalar *scalar);
// Of an integer or float attribute, or an array of two.
Scalar scalar_of_constant(Builder *b, MlirType type, MlirAttribute value);

// An index or an offset, of its own type, by the index rule's first step.
Value build_index(Builder *b, Value native);

// The memrefs come from buffer_view, and positions count elements.
Scalar scalar_load(Builder *b, Element element, Value memref, Value position);
void scalar_store(Builder *b, const Scalar *scalar, Value memref, Value position);
