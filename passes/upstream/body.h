// The body of a structured op, emitted inside a kernel.
#pragma once

#include "passes/emit/scalars.h"
#include "passes/ops/structured.h"
#include "passes/target/lowering.h"

typedef struct {
  const Structured *op;
  Table values; // by the MlirValue that each stands for
  bool reads_coordinates;
} Body;

// Before the kernel begins: readies the values from outside that the body uses.
Body body_create(Lowering *l, const Structured *op);
void body_destroy(Body *body);
// Inside a kernel, given an element of each tensor that it reads, and each loop's coordinate.
Scalar body_emit(Lowering *l, Body *body, const Scalar *operands, const Value *loops);
