// Keeps the folds of a module from adding up to far more than the module was.
#pragma once

#include "dialect/table.h"
#include "passes/fold/cost.h"
#include "passes/fold/options.h"

typedef struct {
  int64_t growth_limit;
  bool is_for_module; // otherwise nothing is remembered, and the rest is unused
  Table constants;    // by attribute
  int64_t room;       // the bytes that folded constants may still add to the module
  int64_t work;       // the bytes that may still be evaluated. MLIR never frees an attribute.
  bool has_refused;
} Budget;

Budget budget_create(MlirOperation module, int64_t growth_limit);
void budget_destroy(Budget *budget);
// For a pattern, which has no state: each op gets its share of the constants that it uses.
Budget budget_for_one_op(void);

// Whether an op may read all of these indices, given how many others would too.
bool budget_allows_scan(const Budget *budget, MlirValue value, const Tensor *indices);
bool budget_allows(Budget *budget, const GatherOp *op, Cost cost);
// Allows and spends at once, for a result of an op that is no gather op.
bool budget_take_room(Budget *budget, MlirOperation op, int64_t bytes);
// After an evaluation that was allowed. `is_kept` if its result joins the module.
void budget_spend(Budget *budget, Cost cost, bool is_kept);
// Of each constant that a kept evaluation became.
void budget_note_result(Budget *budget, MlirValue constant);
