// The body of an elementwise op, emitted inside a kernel.
#pragma once

#include "passes/emit/scalars.h"
#include "passes/target/lowering.h"
#include "passes/upstream/structured.h"

typedef struct {
  const Structured *op;
  Table values; // by the MlirValue that each stands for
} Body;

// Before the kernel begins: readies the values from outside that the body uses.
Body body_create(Lowering *l, const Structured *op);
// Inside the kernel, given an element of each operand that it reads. It consumes the body.
Scalar body_emit(Lowering *l, Body *body, const Scalar *operands);
