// What a measurement may decide in place of the sizes. No result depends on any of it.
#pragma once

#include "passes/target/target.h"

enum { MOST_CHOICE_VALUES = 6 };

typedef struct {
  const char *name; // stored in tuning files, as the values are
  int count, values[MOST_CHOICE_VALUES];
} CpuChoiceKind;

extern const CpuChoiceKind CPU_CHOICE_KINDS[CPU_CHOICE_COUNT];

// For the function being lowered. Each gives `otherwise` if nothing was chosen.
int choice_number(const Lowering *l, CpuChoice choice, int otherwise);
Value choice_truth(Lowering *l, CpuChoice choice, Value otherwise);
static inline int choice_vector_bytes(const Lowering *l) {
  return choice_number(l, CHOICE_VECTOR, l->options->processor.vector_bytes);
}
