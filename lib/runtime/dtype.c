#include "lib/runtime/dtype.h"

#include <string.h>

// Each has one width. A GatherType's dtype leaves those under a byte opaque, so only its text tells
// them apart.
static const struct {
  const char *name;
  int bits;
  const char *mlir_name;
} FIXED_WIDTH[] = {
    [DL_BOOL] = {.name = "bool", .bits = 8},
    [DL_FIRST_FLOAT8] = {.name = "float8_e3m4", .bits = 8},
    {.name = "float8_e4m3", .bits = 8},
    {.name = "float8_e4m3b11fnuz", .bits = 8},
    {.name = "float8_e4m3fn", .bits = 8},
    {.name = "float8_e4m3fnuz", .bits = 8},
    {.name = "float8_e5m2", .bits = 8},
    {.name = "float8_e5m2fnuz", .bits = 8},
    {.name = "float8_e8m0fnu", .bits = 8},
    [DL_FLOAT6_E2M3] = {.name = "float6_e2m3fn", .bits = 6, .mlir_name = "f6E2M3FN"},
    [DL_FLOAT6_E3M2] = {.name = "float6_e3m2fn", .bits = 6, .mlir_name = "f6E3M2FN"},
    [DL_FLOAT4_E2M1] = {.name = "float4_e2m1fn", .bits = 4, .mlir_name = "f4E2M1FN"},
};
enum { KNOWN_CODES = sizeof FIXED_WIDTH / sizeof *FIXED_WIDTH };

bool dtype_is_packed_form_of(DLDataType dtype, const GatherType *type) {
  if (dtype.bits >= 8 || dtype.bits != type->bits || dtype.lanes != 1 || type->dtype.lanes != 1)
    return false;
  if (type->dtype.code != kDLOpaqueHandle)
    return dtype.code == type->dtype.code;
  return dtype.code < KNOWN_CODES && FIXED_WIDTH[dtype.code].mlir_name &&
         strstr(type->text, FIXED_WIDTH[dtype.code].mlir_name);
}

void dtype_describe(DLDataType dtype, GatherStatus *status) {
  static const char *const KINDS[] = {"int", "uint", "float", "void", "bfloat", "complex"};
  if (dtype.code < DL_BOOL)
    status_append(status, "%s%d", KINDS[dtype.code], dtype.bits);
  else if (dtype.code >= KNOWN_CODES)
    status_append(status, "DLPack type %d", dtype.code);
  else if (dtype.bits == FIXED_WIDTH[dtype.code].bits)
    status_append(status, "%s", FIXED_WIDTH[dtype.code].name);
  else
    status_append(status, "%d-bit %s", dtype.bits, FIXED_WIDTH[dtype.code].name);
  if (dtype.lanes != 1)
    status_append(status, "x%d", dtype.lanes);
}
