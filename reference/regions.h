// Runs a region's block, and frees what it made.
#pragma once

#include "reference/points.h"

// Tensors on their way into a block or out of it. Each owns its elements, or borrows them from a
// value outside the op that has the region.
typedef struct {
  intptr_t count;
  Tensor *at;
} Passed;

// Borrows the op's operands from `first` on.
bool passed_create(Step *step, intptr_t first, Passed *out_passed);
void passed_destroy(Passed *passed);
// Makes them the op's results if `ok`, and destroys them in any case.
bool passed_finish(Step *step, bool ok, Passed *passed);

static inline MlirBlock region_block(const Step *step, intptr_t region) {
  return mlirRegionGetFirstBlock(mlirOperationGetRegion(step->op, region));
}

// Runs all but the terminator. The block's arguments are the current point, then the last of the
// passed tensors, which it takes over. Either may be null.
bool region_enter(Step *step, MlirBlock block, const Points *points, Passed *passed,
                  MlirOperation *out_terminator);
void region_leave(Step *step, MlirBlock block);
// Both, and the terminator's operands take the place of the passed tensors.
bool region_run(Step *step, MlirBlock block, const Points *points, Passed *passed);
