// Applies an op's shape rule to emitted values.
#pragma once

#include "dialect/rules.h"
#include "passes/ops/build.h"

typedef struct {
  Builder *b;
  const ShapeRule *rule;
  Value *sizes[TENSOR_COUNT]; // of two that must be equal, both become the one that is a constant
  // Emits a check. Each %s of the message stands for one side: `count` sizes, or one if that is
  // UNRANKED.
  void (*require)(void *context, Value holds, const char *message, int count, const Value *left,
                  const Value *right);
  void *context;
} Sizing;

// In this order, with the gathered tensor's sizes set between the two.
void sizing_check_bounds(const Sizing *sizing);
void sizing_check_matches(const Sizing *sizing);
// Gives the rank. A size OF_ROWS_READ is null.
int sizing_evaluate(const Sizing *sizing, const Sizes *sizes, Value *out_values);

// One size, asked of the op's own operands, with no check.
Value sizes_of_operands(Builder *b, const GatherOp *op, const ShapeRule *rule, Size size);

// What the types, and a constant axis operand, say of an op. With `believes_bounds` false, the
// operands' bounds are left out.
void sizes_read(MlirOperation operation, const GatherOp *op, bool believes_bounds,
                OpShapes *out_shapes);
