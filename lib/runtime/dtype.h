// DLPack's element types.
//
// Elements whose bits fill no whole number of bytes are packed, low bits first. Kernels and the
// reference take only padded elements, each in the low bits of its own bytes.
#pragma once

#include "lib/runtime/status.h"

#include <stddef.h>

// Codes of DLPack 1.1, which older headers lack.
enum {
  DL_BOOL = 6,
  DL_FIRST_FLOAT8 = 7,
  DL_FLOAT6_E2M3 = 15,
  DL_FLOAT6_E3M2 = 16,
  DL_FLOAT4_E2M1 = 17
};

static inline int64_t dtype_bits(DLDataType dtype) { return (int64_t)dtype.bits * dtype.lanes; }
// Of a padded element.
static inline int64_t dtype_bytes(DLDataType dtype) { return (dtype_bits(dtype) + 7) >> 3; }
// That kernels need of a padded element.
static inline uintptr_t dtype_alignment(DLDataType dtype) {
  uintptr_t part = (uintptr_t)dtype_bytes(dtype) >> (dtype.code == kDLComplex);
  return part < sizeof(int64_t) ? part : sizeof(int64_t);
}
static inline bool dtype_is_packed(DLDataType dtype) { return dtype_bits(dtype) & 7; }
static inline bool dtype_equal(DLDataType a, DLDataType b) {
  return a.code == b.code && a.bits == b.bits && a.lanes == b.lanes;
}

bool dtype_is_packed_form_of(DLDataType dtype, const GatherType *type);
// Whether a caller's tensor of this dtype can be the argument or result.
static inline bool dtype_fits(DLDataType dtype, const GatherType *type) {
  return dtype_equal(dtype, type->dtype) || dtype_is_packed_form_of(dtype, type);
}

// Appends as "float32".
void dtype_describe(DLDataType dtype, GatherStatus *status);
