// Finds and reports the first bad index or offset. Kernels only tell that there is one, so the
// message is the same whatever the target and the thread count.
#pragma once

#include "passes/plan/plan.h"

void bad_values_report_index(Lowering *l, const Plan *plan, Value met_bad_index);
void bad_values_check_offsets(Lowering *l, const Plan *plan);

// The two halves of bad_values_report_index, for a kernel that reads several ops' indices.
void bad_values_find_index(Lowering *l, const Plan *plan, Value met_bad_index);
void bad_values_fail_if_unfound(Lowering *l, Value met_bad_value);
