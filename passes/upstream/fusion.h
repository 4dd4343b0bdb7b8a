// A take whose only use is an elementwise op is read through, and never stored.
#pragma once

#include "passes/plan/plan.h"
#include "passes/target/walk.h"

typedef struct {
  Plan plan;
  MlirLocation location;
  int first_row_dimension; // of the take's result
  Value data;              // its buffer_view
} Fused;

// Whether the gather op `l->op` is left for the elementwise op that uses it.
bool fusion_defer(Lowering *l);
bool fusion_is_deferred(const Lowering *l, MlirOperation op);
// Of two that are deferred.
bool fusion_is_earlier(const Lowering *l, MlirOperation first, MlirOperation second);
// Plans a deferred take, and defines its result's sizes.
bool fusion_plan(Lowering *l, MlirOperation take, Fused *out_fused);
// Inside the grid of a walk whose columns lie within a slice: the parts of the current element.
void fusion_load(Lowering *l, const Fused *fused, const Walk *walk, int access, Value *out_parts);
// After the grid, for all of its takes, in the order of the program.
void fusion_report(Lowering *l, const Fused *all, int count, Value met_bad_index);
