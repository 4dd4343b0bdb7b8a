// A take of an elementwise op, a transposition or a broadcast is that op on takes of its operands.
#pragma once

#include "passes/ops/build.h"

// A take or a bag, on its way above the op that makes its table.
typedef struct {
  Builder *b;
  MlirOperation operation, producer;
  GatherOp op;
  int axis;
} Taking;

// The same take, of another table. Null if that would not verify.
Value taking_apply(const Taking *t, Value table, int axis, OutOfRange out_of_range);

bool taken_maps_knows(MlirOperation producer);
// Null, with nothing built, if the result or the errors would change.
Value taken_maps_build(const Taking *t);
