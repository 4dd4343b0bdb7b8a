// The lowering of each op, and how tensors enter and leave the lowered code.
#pragma once

#include "passes/inline_calls.h"
#include "passes/lower/plan.h"
#include "passes/tensors.h"

// Lowers `l->op`, with the builder before it. On failure it leaves `l->error`.
typedef bool (*OpLowering)(Lowering *l);

// Each gives null for an op that it does not know.
OpLowering gather_ops_lowering(MlirOperation op);
OpLowering tensor_ops_lowering(MlirOperation op);
OpLowering elementwise_ops_lowering(MlirOperation op);

// Checks the shapes of a structured linalg op that is left to upstream, which checks nothing.
bool elementwise_ops_check_shapes(Lowering *l);

// Whether a gather op is left for the elementwise op that uses it, which then reads the slices
// where they are.
bool fusion_defer(MlirOperation op);

// Reads the operands of the gather op `l->op`, and plans it.
bool gather_ops_plan(Lowering *l, Plan *out_plan);

// The buffer of any tensor: with its sizes only, or with its elements too.
bool values_get_shape(Lowering *l, Value tensor, Buffer *out_buffer);
bool values_get(Lowering *l, Value tensor, Buffer *out_buffer);
// Checks sizes against the type of a result of `l->op`, and allocates it.
bool values_create_result(Lowering *l, int which, int rank, const Value *sizes, Buffer *out_buffer);
// Records the buffer of a result of `l->op`, which is now replaced.
void values_define(Lowering *l, int which, const Buffer *buffer);
// For the ops that are not lowered here.
Value values_as_tensor(Lowering *l, const Buffer *buffer, MlirType type);
bool values_check_element(Lowering *l, const Element *element);

// One element as a scalar of its own type, read by host code.
Value values_read(Lowering *l, const Buffer *buffer, Value position);
// A scalar as a buffer of rank 0.
Buffer values_box(Lowering *l, Value scalar);
