// Single elements, for the bodies of elementwise ops.
//
// A native value has the element's own type. A scalar is the same, except that a narrow float is
// held as the f32 of equal value: few targets can compute with those.
#pragma once

#include "dialect/element.h"
#include "passes/emit/control.h"

enum { MAX_SCALAR_OPERANDS = 4 };

// `parts` are of storage_type.
Value native_of_parts(Builder *b, const Element *element, const Value *parts);
void native_to_parts(Builder *b, const Element *element, Value native, Value *out_parts);
// The memrefs here come from buffer_view, and positions count elements.
void native_store(Builder *b, const Element *element, Value native, Value memref, Value position);

Value scalar_of_parts(Builder *b, const Element *element, const Value *parts);
Value scalar_of_native(Builder *b, Value native);
void scalar_store(Builder *b, const Element *element, Value scalar, Value memref, Value position);
// What an arith, math or complex op of one result gives for one element.
Value scalar_emit(Builder *b, MlirOperation op, const Value *operands);
// Whether it is an integer division, which would trap on some operands if it were left as it is.
bool scalar_may_trap(MlirOperation op);
