// The shape rules, on partial shapes. The verifier, inference and the reference all use these.
#pragma once

#include "dialect/op.h"
#include "dialect/shape.h"

typedef struct {
  Shape operands[ROLE_COUNT];
  Shape results[MAX_RESULTS]; // what is already known of them
  // For an axis operand whose value is known.
  bool axis_is_known;
  int64_t axis;
} OpShapes;

// What the types of an op's operands say, with the results unranked.
void rules_read_operands(const GatherOp *op, OpShapes *out_shapes);
// The same with the declared results.
void rules_read_types(MlirOperation operation, const GatherOp *op, OpShapes *out_shapes);

// Narrows `shapes->results` to the hull over all the ranks, sizes and axes that break no rule.
// Fails, naming a rule, if there are none. `error` may be null.
bool rules_infer(const GatherOp *op, OpShapes *shapes, Error *error);

// An op's clauses once its ranks are known, counted from the front. The indices address data
// dimensions [axis, axis + tuple).
typedef struct {
  int batch_dims, axis, tuple;
} Axes;

// False if the ranks, the axis or the length of a tuple are open. The shapes must have passed
// rules_infer.
bool rules_axes(const GatherOp *op, const OpShapes *shapes, Axes *out_axes);
