// A column of floats that an elementwise op puts together from consecutive columns of a matrix of
// bytes, low byte first. That is how a quantised row holds its scale, and no upstream op views it.
#pragma once

#include "passes/emit/builder.h"

typedef struct {
  Value matrix;
  int64_t column; // of the first byte
  int count;      // of bytes in a float
} JoinedBytes;

bool joined_bytes_decode(MlirOperation op, JoinedBytes *out_joined);
