// What evaluating one op would cost, in bytes. Sums saturate at UNBOUNDED.
#pragma once

#include "reference/evaluate.h"

typedef struct {
  int64_t read[ROLE_COUNT]; // what each operand's constant stores
  int64_t made;
  int64_t terms; // the most elements that evaluating would visit in one splat
} Cost;

int64_t cost_sum(int64_t a, int64_t b);
int64_t cost_of_shape(const Shape *shape, int element_bytes);
int64_t cost_of_storing(const Tensor *constant);
// For a prepared evaluation of constants. Past `growth_limit`, it may count too little.
Cost cost_of(const Evaluation *e, int64_t growth_limit);
int64_t cost_total_read(Cost cost);

// The limits on one op, whatever else the module holds.
bool cost_grows_too_much(Cost cost, int64_t growth_limit);
bool cost_is_within_limits(Cost cost, int64_t growth_limit);
