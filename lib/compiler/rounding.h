// How far a float sum may be from the reference's when its terms are added in another order.
#pragma once

#include "reference/interpreter.h"
#include "reference/number.h"

typedef struct {
  double steps;    // over the ops that add: the most terms in one sum, times its unit roundoff
  double smallest; // what flushing subnormals can lose in them
  Tensor magnitudes[2];
} Rounding;

// Whether arithmetic reaches a function's result, which is otherwise a copy of bits.
bool rounding_is_computed(MlirOperation function, int result);

// Of its finite parts. An infinity or a NaN is not rounded, and would make the bound useless.
double rounding_magnitude(Number number);
// An interpreter's observer. It makes each sum add the magnitudes of its terms.
void rounding_observe(void *rounding, Evaluation *evaluation);
// For an element whose terms' magnitudes add up to `magnitude`.
double rounding_bound(const Rounding *rounding, const Element *element, double magnitude);
void rounding_destroy(Rounding *rounding);
