// Which slice of data each slice of the gathered tensor comes from.
#pragma once

#include "reference/evaluation.h"
#include "reference/index_rule.h"

typedef struct {
  const Evaluation *evaluation;
  const struct SliceEvaluator *evaluator;
  int64_t count;   // of slices gathered; 0 if the forward result has no elements
  int64_t row;     // elements in a slice
  int64_t window;  // so many of data's own slices make one
  int64_t *places; // for each index, after the index rule
} Slices;

// Applies the index rule to every index, in row-major order.
bool slices_create(const Evaluation *e, Slices *out_slices, Error *error);
void slices_destroy(Slices *slices);
// The row-major position in data where a slice starts, or NOWHERE.
int64_t slices_source(const Slices *slices, int64_t slice);
