// How tensors and scalars enter and leave the lowered code.
#pragma once

#include "passes/emit/tensors.h"
#include "passes/target/lowering.h"

// The buffer of any tensor: with its sizes only, or with its elements too.
bool values_get_shape(Lowering *l, Value tensor, Buffer *out_buffer);
bool values_get(Lowering *l, Value tensor, Buffer *out_buffer);

// A tensor of upstream's, ranked and unquantised, and a memref of its elements.
typedef struct {
  Value tensor, memref;
} Loan;

// The memref that upstream's bufferization will find for the tensor.
Loan values_lend(Lowering *l, Value tensor, const Buffer *shape, bool has_any_layout);
// Gives a buffer that has its sizes the bytes that upstream's bufferization will find for the
// tensor. The loan's memref has rank 1.
Loan values_borrow(Lowering *l, Value tensor, Buffer *buffer);

// Checks sizes against the type of a result of `l->op`, and allocates it unless the op is
// deferred.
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
