// What an element type means for copying and summing.
#pragma once

#include "dialect/ir.h"

typedef enum {
  ELEMENT_SIGNED, // iN, siN and index
  ELEMENT_UNSIGNED,
  ELEMENT_FLOAT,
  ELEMENT_QUANTISED,
  ELEMENT_OPAQUE, // strings and other dialects' types
} ElementKind;

// How a float format spends its largest exponent.
typedef enum {
  SPECIALS_IEEE,              // on infinities and NaNs
  SPECIALS_NAN_ALL_ONES,      // on numbers, but for one NaN of each sign
  SPECIALS_NAN_NO_MINUS_ZERO, // on numbers; the only NaN has the bits of -0
  SPECIALS_NONE,
} FloatSpecials;

typedef struct {
  int exponent_bits, mantissa_bits, bias;
  FloatSpecials specials;
} FloatFormat;

typedef struct {
  MlirType type;
  MlirType part_type; // of each half of a complex number; otherwise `type`
  ElementKind kind;   // of a part
  int parts;          // 2 for a complex number, otherwise 1
  int bits;           // of a part
  // A part fills the low bits of a power of two of bytes, and readers ignore the rest.
  int part_bytes, bytes;
  FloatFormat format; // all zero for what is no float, and for floats that cannot be summed
} Element;

Element element_of_type(MlirType type);
// The element of a tensor or a memref, or a scalar's own type.
Element element_of_value(MlirValue value);

bool element_is_integer(const Element *element);
// Floats under 32 bits, which are summed in f32.
bool element_is_narrow_float(const Element *element);
bool element_is_summable(const Element *element);

// The dimension that a per-axis quantised type runs along, or -1.
int element_quantised_dimension(const Element *element);
// The same per-axis quantised type along another dimension. Null if memory ran out.
MlirType element_along_dimension(const Element *element, int dimension);
// One for a per-tensor type.
int64_t element_zero_point_count(const Element *element);
int64_t element_zero_point(const Element *element, int64_t channel);
