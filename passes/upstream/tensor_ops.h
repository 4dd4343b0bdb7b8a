// The shape-moving ops of the tensor and shape dialects.
#pragma once

#include "passes/target/lowering.h"

// Null for any other op.
OpLowering tensor_ops_lowering(MlirOperation op);
