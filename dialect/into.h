// gather.into: any gather op on memrefs, as bufferization leaves it.
#pragma once

#include "dialect/rules.h"

// Gives the op that it performs, whose operands are then memrefs. False for any other op.
bool into_decode(MlirOperation operation, GatherOp *out_op);
// Either that, or op_decode.
bool into_or_op_decode(MlirOperation operation, GatherOp *out_op);
// The memref that it writes in place of a result.
MlirValue into_destination(MlirOperation operation, int which);
// rules_read_types for either kind of op. A sparse gradient may leave rows of a destination unused.
void into_or_op_read_types(MlirOperation operation, const GatherOp *op, OpShapes *out_shapes);
