// Makes the plan of an op.
#pragma once

#include "passes/plan/plan.h"

// Reads the operands of the gather op `l->op`, and emits the checks of its shape rule.
bool plan_create(Lowering *l, Plan *out_plan);
// Rows of `data`, by indices that need no check, summed in bags.
void plan_create_sum(Builder *b, const Buffer *data, Value row, const Buffer *indices,
                     const Buffer *offsets, Value bags, Plan *out_plan);
