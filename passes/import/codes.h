// What producers' quantised tables share: each becomes a gather.dequantize.
#pragma once

#include "dialect/dequantize.h"
#include "passes/import/source_op.h"

// The codes must have a rank of 1 or more.
Value codes_build_dequantize(Import *import, const Dequantize *op, MlirType element);
// Integers of up to 8 bits as the i8 or ui8 that holds each one's value.
Value codes_in_bytes(Builder *b, Value tensor, bool is_signed);
