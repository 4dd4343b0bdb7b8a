#include "reference/number.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef union {
  uint64_t bits;
  float f32;
  double f64;
} FloatBits;

static uint64_t low_bits(int count) { return count >= 64 ? UINT64_MAX : (1ULL << count) - 1; }

static double decode_narrow(FloatFormat f, uint64_t bits) {
  int magnitude_bits = f.exponent_bits + f.mantissa_bits;
  uint64_t magnitude = bits & low_bits(magnitude_bits), mantissa = bits & low_bits(f.mantissa_bits);
  uint64_t exponent = magnitude >> f.mantissa_bits;
  double sign = bits >> magnitude_bits ? -1 : 1;
  if (f.specials == SPECIALS_IEEE && exponent == low_bits(f.exponent_bits))
    return copysign(mantissa ? NAN : INFINITY, sign);
  if ((f.specials == SPECIALS_NAN_ALL_ONES && magnitude == low_bits(magnitude_bits)) ||
      (f.specials == SPECIALS_NAN_NO_MINUS_ZERO && magnitude == 0 && sign < 0))
    return copysign(NAN, sign);
  if (exponent > 0)
    mantissa |= 1ULL << f.mantissa_bits;
  return sign * ldexp((double)mantissa, (exponent ? (int)exponent : 1) - f.bias - f.mantissa_bits);
}

// The bits of a finite magnitude, in a format whose exponent had no upper end.
static uint64_t round_magnitude(FloatFormat f, double magnitude) {
  int exponent = (int)max64(magnitude == 0 ? INT32_MIN : ilogb(magnitude), 1 - f.bias);
  double units = nearbyint(ldexp(magnitude, f.mantissa_bits - exponent));
  return ((uint64_t)(exponent + f.bias - 1) << f.mantissa_bits) + (uint64_t)units;
}

static uint64_t encode_narrow(FloatFormat f, double value) {
  uint64_t all_ones = low_bits(f.exponent_bits + f.mantissa_bits), sign_bit = all_ones + 1;
  uint64_t sign = signbit(value) ? sign_bit : 0, infinity = all_ones - low_bits(f.mantissa_bits);
  uint64_t magnitude = isfinite(value) ? round_magnitude(f, fabs(value)) : UINT64_MAX;
  switch (f.specials) {
  case SPECIALS_IEEE:
    if (isnan(value))
      return infinity | 1ULL << (f.mantissa_bits - 1);
    return sign | (magnitude < infinity ? magnitude : infinity);
  case SPECIALS_NAN_NO_MINUS_ZERO:
    if (magnitude > all_ones)
      return sign_bit;
    return magnitude ? sign | magnitude : 0;
  default: // all ones is NaN where there is one, else the largest number
    return (isnan(value) ? 0 : sign) | (magnitude < all_ones ? magnitude : all_ones);
  }
}

static uint64_t read_bits(const Element *element, const unsigned char *bytes) {
  uint64_t bits = 0;
  memcpy(&bits, bytes, element->part_bytes);
  return bits & low_bits(element->bits);
}

static double read_float(const Element *element, const unsigned char *bytes) {
  FloatBits value = {read_bits(element, bytes)};
  if (element_is_narrow_float(element))
    return decode_narrow(element->format, value.bits);
  return element->bits == 32 ? value.f32 : value.f64;
}

static void write_float(const Element *element, double number, unsigned char *bytes) {
  FloatBits value = {.f64 = number};
  if (element_is_narrow_float(element))
    value.bits = encode_narrow(element->format, number);
  else if (element->bits == 32)
    value.f32 = (float)number;
  memcpy(bytes, &value, element->part_bytes);
}

Number number_read(const Element *element, const unsigned char *bytes) {
  Number number = {0};
  if (element->kind == ELEMENT_FLOAT) {
    number.real = read_float(element, bytes);
    if (element->parts == 2)
      number.imaginary = read_float(element, bytes + element->part_bytes);
    return number;
  }
  number.integer = read_bits(element, bytes);
  if (element->kind == ELEMENT_SIGNED && number.integer >> (element->bits - 1))
    number.integer |= ~low_bits(element->bits);
  return number;
}

void number_write(const Element *element, Number number, unsigned char *bytes) {
  if (element->kind != ELEMENT_FLOAT) {
    uint64_t bits = number.integer & low_bits(element->bits);
    memcpy(bytes, &bits, element->part_bytes);
    return;
  }
  write_float(element, number.real, bytes);
  if (element->parts == 2)
    write_float(element, number.imaginary, bytes + element->part_bytes);
}

Element number_sum_element(const Element *element) {
  if (!element_is_narrow_float(element))
    return element_of_type(element->type);
  MlirType f32 = mlirF32TypeGet(mlirTypeGetContext(element->type));
  return element_of_type(element->parts == 2 ? mlirComplexTypeGet(f32) : f32);
}

// A double has over twice a float's digits, so rounding twice gives what one float operation does.
static double rounded(const Element *element, double value) {
  if (element->bits > 32)
    return value;
  volatile float narrow = (float)value; // GCC 12's vectoriser would drop the rounding
  return narrow;
}

Number number_add(const Element *element, Number a, Number b) {
  return (Number){.integer = a.integer + b.integer,
                  .real = rounded(element, a.real + b.real),
                  .imaginary = rounded(element, a.imaginary + b.imaginary)};
}

Number number_multiply(const Element *element, Number a, Number b) {
  Number product = {
      .integer = a.integer * b.integer, .real = rounded(element, a.real * b.real), .imaginary = 0};
  if (element->parts == 1)
    return product;
  product.imaginary = rounded(element, a.imaginary * b.real);
  Number crossed = {.integer = 0,
                    .real = -rounded(element, a.imaginary * b.imaginary),
                    .imaginary = rounded(element, a.real * b.imaginary)};
  return number_add(element, product, crossed);
}

Number number_divide(const Element *element, Number a, int64_t count) {
  double divisor = rounded(element, (double)count);
  return (Number){.integer = 0,
                  .real = rounded(element, a.real / divisor),
                  .imaginary = rounded(element, a.imaginary / divisor)};
}

Number number_max(const Element *element, Number a, Number b) {
  if (element->kind == ELEMENT_UNSIGNED)
    return a.integer > b.integer ? a : b;
  if (element->kind == ELEMENT_SIGNED)
    return (int64_t)a.integer > (int64_t)b.integer ? a : b;
  if (a.real == b.real)
    return signbit(a.real) ? b : a;
  return isnan(a.real) || a.real > b.real ? a : b;
}

int64_t number_to_index(const Element *element, Number number) {
  if (element->kind == ELEMENT_UNSIGNED && number.integer > INT64_MAX)
    return INT64_MAX;
  if (element->kind != ELEMENT_FLOAT)
    return (int64_t)number.integer;
  if (number.real >= 0x1p63)
    return INT64_MAX;
  return number.real > -0x1p63 ? (int64_t)number.real : INT64_MIN;
}

Text number_text(const Element *element, Number number) {
  Text text = {0};
  int digits = element->bits <= 32 ? 9 : 17;
  if (element->kind == ELEMENT_SIGNED)
    text_append(&text, "%" PRId64, (int64_t)number.integer);
  else if (element->kind != ELEMENT_FLOAT)
    text_append(&text, "%" PRIu64, number.integer);
  else if (element->parts == 1)
    text_append(&text, "%.*g", digits, isnan(number.real) ? NAN : number.real);
  else
    text_append(&text, "(%.*g, %.*g)", digits, number.real, digits, number.imaginary);
  return text;
}
