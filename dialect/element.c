#include "dialect/element.h"

#include <mlir-c/Dialect/Quant.h>
#include <stdlib.h>

// f8E8M0FNU has no zero to start a sum from, and f80 and f128 have no portable arithmetic.
static const struct {
  bool (*matches)(MlirType);
  FloatFormat format;
} FLOAT_FORMATS[] = {
    {mlirTypeIsAF32, {8, 23, 127, SPECIALS_IEEE}},
    {mlirTypeIsAF64, {11, 52, 1023, SPECIALS_IEEE}},
    {mlirTypeIsAF16, {5, 10, 15, SPECIALS_IEEE}},
    {mlirTypeIsABF16, {8, 7, 127, SPECIALS_IEEE}},
    {mlirTypeIsATF32, {8, 10, 127, SPECIALS_IEEE}},
    {mlirTypeIsAFloat8E5M2, {5, 2, 15, SPECIALS_IEEE}},
    {mlirTypeIsAFloat8E4M3, {4, 3, 7, SPECIALS_IEEE}},
    {mlirTypeIsAFloat8E3M4, {3, 4, 3, SPECIALS_IEEE}},
    {mlirTypeIsAFloat8E4M3FN, {4, 3, 7, SPECIALS_NAN_ALL_ONES}},
    {mlirTypeIsAFloat8E5M2FNUZ, {5, 2, 16, SPECIALS_NAN_NO_MINUS_ZERO}},
    {mlirTypeIsAFloat8E4M3FNUZ, {4, 3, 8, SPECIALS_NAN_NO_MINUS_ZERO}},
    {mlirTypeIsAFloat8E4M3B11FNUZ, {4, 3, 11, SPECIALS_NAN_NO_MINUS_ZERO}},
    {mlirTypeIsAFloat6E2M3FN, {2, 3, 1, SPECIALS_NONE}},
    {mlirTypeIsAFloat6E3M2FN, {3, 2, 3, SPECIALS_NONE}},
    {mlirTypeIsAFloat4E2M1FN, {2, 1, 1, SPECIALS_NONE}},
};

Element element_of_type(MlirType type) {
  bool is_complex = mlirTypeIsAComplex(type);
  MlirType part = is_complex ? mlirComplexTypeGetElementType(type) : type;
  Element element = {.type = type, .part_type = part, .parts = is_complex ? 2 : 1};
  if (mlirTypeIsAInteger(part)) {
    element.kind = mlirIntegerTypeIsUnsigned(part) ? ELEMENT_UNSIGNED : ELEMENT_SIGNED;
    element.bits = (int)mlirIntegerTypeGetWidth(part);
  } else if (mlirTypeIsAIndex(part)) {
    element.kind = ELEMENT_SIGNED;
    element.bits = 64;
  } else if (mlirTypeIsAFloat(part)) {
    element.kind = ELEMENT_FLOAT;
    element.bits = mlirTypeIsATF32(part) ? 19 : (int)mlirFloatTypeGetWidth(part);
    for (int i = 0; i < COUNT_OF(FLOAT_FORMATS); i++)
      if (FLOAT_FORMATS[i].matches(part))
        element.format = FLOAT_FORMATS[i].format;
  } else if (mlirTypeIsAUniformQuantizedType(part) ||
             mlirTypeIsAUniformQuantizedPerAxisType(part)) {
    element.kind = ELEMENT_QUANTISED;
    element.bits = (int)mlirQuantizedTypeGetStorageTypeIntegralWidth(part);
  } else {
    element.kind = ELEMENT_OPAQUE;
    element.bits = 8 * sizeof(MlirStringRef);
  }
  element.part_bytes = 1;
  while (8 * element.part_bytes < element.bits)
    element.part_bytes *= 2;
  element.bytes = element.parts * element.part_bytes;
  return element;
}

Element element_of_value(MlirValue value) {
  MlirType type = mlirValueGetType(value);
  return element_of_type(ir_is_array(type) ? ir_element_type(type) : type);
}

bool element_is_integer(const Element *element) {
  return element->parts == 1 &&
         (element->kind == ELEMENT_SIGNED || element->kind == ELEMENT_UNSIGNED);
}

bool element_is_narrow_float(const Element *element) {
  return element->kind == ELEMENT_FLOAT && element->bits < 32;
}

bool element_is_summable(const Element *element) {
  if (element->kind == ELEMENT_FLOAT)
    return element->format.exponent_bits > 0;
  return element_is_integer(element) && element->bits >= 1 && element->bits <= 64;
}

static bool is_per_axis(const Element *element) {
  return mlirTypeIsAUniformQuantizedPerAxisType(element->type);
}

int element_quantised_dimension(const Element *element) {
  return is_per_axis(element) ? mlirUniformQuantizedPerAxisTypeGetQuantizedDimension(element->type)
                              : -1;
}

int64_t element_zero_point_count(const Element *element) {
  return is_per_axis(element) ? mlirUniformQuantizedPerAxisTypeGetNumDims(element->type) : 1;
}

int64_t element_zero_point(const Element *element, int64_t channel) {
  return is_per_axis(element) ? mlirUniformQuantizedPerAxisTypeGetZeroPoint(element->type, channel)
                              : mlirUniformQuantizedTypeGetZeroPoint(element->type);
}

MlirType element_along_dimension(const Element *element, int dimension) {
  MlirType type = element->type, moved = {0};
  int64_t count = element_zero_point_count(element);
  double *scales = calloc(count, sizeof *scales);
  int64_t *zero_points = calloc(count, sizeof *zero_points);
  if (scales && zero_points) {
    for (int64_t i = 0; i < count; i++) {
      scales[i] = mlirUniformQuantizedPerAxisTypeGetScale(type, i);
      zero_points[i] = element_zero_point(element, i);
    }
    moved = mlirUniformQuantizedPerAxisTypeGet(
        mlirQuantizedTypeGetFlags(type), mlirQuantizedTypeGetStorageType(type),
        mlirQuantizedTypeGetExpressedType(type), count, scales, zero_points, dimension,
        mlirQuantizedTypeGetStorageTypeMin(type), mlirQuantizedTypeGetStorageTypeMax(type));
  }
  free(scales);
  free(zero_points);
  return moved;
}
