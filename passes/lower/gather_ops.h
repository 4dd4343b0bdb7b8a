// What lowering a gather op takes on any target, around the target's own kernel.
#pragma once

#include "passes/target/lowering.h"

// Null for any other op.
OpLowering gather_ops_lowering(MlirOperation op);
