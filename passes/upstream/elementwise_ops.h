// Ops that compute each element of one result on its own: arith on tensors, and linalg ops with no
// reduction, such as transpose and broadcast.
#pragma once

#include "passes/target/lowering.h"

// Null for any other op.
OpLowering elementwise_ops_lowering(MlirOperation op);
