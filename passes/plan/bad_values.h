// Finds and reports the first bad index or offset. A thread that meets one cannot know whether it
// is the first, so a search follows: on the host or, where a call may be queued, at the kernel's
// end. The message is then the same whatever the target and the thread count.
#pragma once

#include "passes/plan/plan.h"

// A BadValueSearch, whose context is a Plan.
void bad_values_search_plan(Lowering *l, const void *plan);
void bad_values_report_index(Lowering *l, const Plan *plan, Value met_bad_index);
void bad_values_check_offsets(Lowering *l, const Plan *plan);

// The two halves of bad_values_report_index, for a kernel that reads several ops' indices.
void bad_values_find_index(Lowering *l, const Plan *plan, Value met_bad_index);
void bad_values_fail_if_unfound(Lowering *l, Value met_bad_value);
