// Arithmetic on tensors, and the linalg ops that a nest can compute: maps, transpositions,
// broadcasts, reductions and contractions.
#pragma once

#include "passes/target/lowering.h"

// Null for any other op.
OpLowering structured_ops_lowering(MlirOperation op);
// Computes all of a deferred table, into a buffer that has its sizes.
bool structured_ops_store(Lowering *l, Value table, Buffer *buffer);
// Computes the gather.dequantize `l->op`.
bool structured_ops_dequantize(Lowering *l, const Buffer *result);
