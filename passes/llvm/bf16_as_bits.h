// LLVM carries a bf16 through a branch or a select as an f32, and rounds it back. That calls a
// library that may be missing, or flushes a subnormal.
#pragma once

#include "dialect/ir.h"

// In the LLVM dialect, makes an i16 of each bf16 in the functions that only move them.
void hold_bf16_as_bits(MlirOperation module);
