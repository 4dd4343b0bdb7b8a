// Chooses the ops that are computed where their result is read, and so never stored: those that
// make a gather's table, and those whose one reader is a structured op.
#pragma once

#include "dialect/op.h"
#include "passes/target/lowering.h"

// What one kernel may hold. An op weighs as many arguments as it could add to a kernel.
enum { MOST_WEIGHT = 200 };
int choose_weight_of(MlirOperation op);

// Fills `l->deferred` for `l->function`.
void choose_deferred_ops(Lowering *l);
// Whether a gather reads the value as its table, directly or through deferred ops.
bool is_read_as_table(const Lowering *l, Value value);
// Whether a nest can read this op's data. The tuned kernels alone take any other.
bool nests_can_read(const GatherOp *op);
