// The header of a .npy file: a Python dict of descr, fortran_order and shape.
#pragma once

#include "gather/runtime.h"

#include <stddef.h>

// DLPack 0.8 gave bool this code.
enum { NPY_BOOL_CODE = 6, NPY_MOST_HEADER_BYTES = 1024 };

typedef struct {
  char descr[32];
  DLDataType dtype; // raw bytes are kDLOpaqueHandle, in lanes of 8 bits
  bool is_big_endian, is_fortran_order;
  int rank;
  int64_t shape[GATHER_MAX_RANK];
} NpyHeader;

static inline size_t npy_element_bytes(DLDataType dtype) {
  return (size_t)dtype.bits / 8 * dtype.lanes;
}

// Gives null, or what is wrong with the text.
const char *npy_header_parse(const char *text, NpyHeader *out_header);
// All that comes before a compact tensor's elements. Gives its length.
size_t npy_header_format(const DLTensor *tensor, char out_bytes[NPY_MOST_HEADER_BYTES]);
// NumPy's letter for the type; 'V', for raw bytes, if it has none.
char npy_kind(DLDataType dtype);
