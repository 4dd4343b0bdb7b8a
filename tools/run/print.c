#include "tools/run/print.h"

#include "tools/run/npy.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SHOWN = 1000, EDGE = 3 };

static double half_value(uint64_t bits) {
  int exponent = (int)(bits >> 10 & 31), mantissa = (int)(bits & 1023);
  double magnitude = exponent == 31
                         ? (mantissa ? NAN : INFINITY)
                         : ldexp(mantissa + (exponent ? 1024 : 0), (exponent ? exponent : 1) - 25);
  return bits >> 15 ? -magnitude : magnitude;
}

// With the fewest digits that read back as the same number.
static void print_float(const unsigned char *bytes, size_t size, bool is_bfloat) {
  union {
    uint64_t bits;
    float f32;
    double f64;
  } stored = {0};
  memcpy(&stored, bytes, size);
  stored.bits <<= is_bfloat ? 16 : 0;
  double value = size == 8                ? stored.f64
                 : size == 4 || is_bfloat ? stored.f32
                                          : half_value(stored.bits);
  char text[32];
  for (int digits = 6; digits <= 17; digits++) {
    (void)snprintf(text, sizeof text, "%.*g", digits, value);
    if (size == 8 ? strtod(text, NULL) == value : strtof(text, NULL) == value)
      break;
  }
  printf("%s", text);
}

static void print_element(DLDataType dtype, const unsigned char *bytes) {
  size_t size = npy_element_bytes(dtype);
  if (dtype.code == kDLInt || dtype.code == kDLUInt) {
    uint64_t bits = dtype.code == kDLInt && bytes[size - 1] >> 7 ? UINT64_MAX : 0;
    memcpy(&bits, bytes, size);
    printf(dtype.code == kDLInt ? "%" PRId64 : "%" PRIu64, bits);
  } else if (dtype.code == NPY_BOOL_CODE) {
    printf("%s", *bytes ? "true" : "false");
  } else if (dtype.code == kDLFloat || dtype.code == kDLBfloat) {
    print_float(bytes, size, dtype.code == kDLBfloat);
  } else if (dtype.code == kDLComplex) {
    for (size_t part = 0; part < 2; part++) {
      printf("%s", part ? ", " : "(");
      print_float(bytes + part * size / 2, size / 2, false);
    }
    printf(")");
  } else {
    printf("0x");
    while (size > 0)
      printf("%02X", bytes[--size]);
  }
}

static void print_from(const DLTensor *tensor, int d, int64_t position, bool abridges) {
  if (d == tensor->ndim) {
    print_element(tensor->dtype, (const unsigned char *)tensor->data +
                                     position * npy_element_bytes(tensor->dtype));
    return;
  }
  int64_t size = tensor->shape[d];
  printf("[");
  for (int64_t i = 0; i < size; i++) {
    if (i > 0 && d == tensor->ndim - 1)
      printf(", ");
    else if (i > 0)
      printf(",\n%*s", d + 1, "");
    if (abridges && i == EDGE && size - EDGE > EDGE + 1) {
      printf("...");
      i = size - EDGE - 1;
    } else {
      print_from(tensor, d + 1, position * size + i, abridges);
    }
  }
  printf("]");
}

void print_result(int which, const GatherType *type, const DLTensor *tensor) {
  int64_t count = npy_element_count(tensor);
  printf("result %d: %s, shape [", which, type->text);
  for (int d = 0; d < tensor->ndim; d++)
    printf("%s%" PRId64, d ? ", " : "", tensor->shape[d]);
  printf("]\n");
  if (count > 0)
    print_from(tensor, 0, 0, count > MOST_SHOWN);
  printf("%s\n", count > 0 ? "" : "[]");
}
