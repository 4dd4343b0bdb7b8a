// gather.dequantize as one linalg.generic.
#pragma once

#include "passes/emit/builder.h"

// Builds what is to replace the op. Null on failure.
Value dequantize_as_linalg(Builder *b, MlirOperation operation, Error *error);
