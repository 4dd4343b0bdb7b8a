// One element as a number that C can compute with. The element must be summable.
#pragma once

#include "dialect/tensor.h"

typedef struct {
  uint64_t integer; // extended to 64 bits as its type says
  double real, imaginary;
} Number;

Number number_read(const Element *element, const unsigned char *bytes);
// Rounds a float to nearest, ties to even; wraps an integer.
void number_write(const Element *element, Number number, unsigned char *bytes);

static inline Number number_at(const Tensor *tensor, int64_t position) {
  return number_read(&tensor->element, tensor_at(tensor, position));
}
static inline void number_set(Tensor *tensor, int64_t position, Number number) {
  number_write(&tensor->element, number, tensor->data + position * tensor->element.bytes);
}

// The element that sums of this one are kept in: f32 for a narrower float, else itself.
Element number_sum_element(const Element *element);

// These round as the sum element does.
Number number_add(const Element *element, Number a, Number b);
Number number_multiply(const Element *element, Number a, Number b);
Number number_divide(const Element *element, Number a, int64_t count);
// Gives NaN if either is one, and puts +0 above -0.
Number number_max(const Element *element, Number a, Number b);

// As an index: a float truncates, everything saturates, and NaN is the most negative.
int64_t number_to_index(const Element *element, Number number);
static inline int64_t number_index_at(const Tensor *tensor, int64_t position) {
  return number_to_index(&tensor->element, number_at(tensor, position));
}
Text number_text(const Element *element, Number number);
