// Makes the plan of an op.
#pragma once

#include "passes/plan/plan.h"

// An op that is computed where it is read has its shape rule checked before that.
typedef enum { PLAN_CHECKS = 1, PLAN_READS = 2, PLAN_CHECKS_AND_READS = 3 } PlanSteps;

// For the gather op `l->op`: emits the checks of its shape rule, and gets the elements of the
// operands that it reads. Data's are left for whoever runs the plan.
bool plan_create(Lowering *l, PlanSteps steps, Plan *out_plan);
// A gradient's slices, summed in a bag for each group.
void plan_create_sum(Builder *b, const Plan *gradient, const Groups *groups, Plan *out_plan);
