// Memory that we free ourselves, inside a function whose host may run upstream's deallocation.
#pragma once

#include "passes/emit/builder.h"

// Frees the result of a memref.alloc here, and tells upstream to leave both alone.
void scratch_release(Builder *b, MlirOperation allocation);
