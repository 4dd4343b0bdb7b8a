// Applies an op's shape rule to partial shapes, for the verifier, inference and the reference.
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

// The rule of the one choice that the shapes leave. False if the ranks, the axis or the length of a
// tuple are open, or are not allowed. It does not compare sizes.
bool rules_resolve(const GatherOp *op, const OpShapes *shapes, ShapeRule *out_rule);
// The same, where the rank of the gathered tensor may also fix the length of a tuple.
bool rules_resolve_by_rank(const GatherOp *op, const OpShapes *shapes, ShapeRule *out_rule);
// The same for one value of a run-time axis.
bool rules_resolve_axis(const GatherOp *op, const OpShapes *shapes, int axis, ShapeRule *out_rule);
// The same for the lowest value that is allowed. Every higher dimension of data is allowed too.
bool rules_resolve_first_axis(const GatherOp *op, const OpShapes *shapes, ShapeRule *out_rule);

// A size of an operand, or a constant.
Interval rules_interval(const Shape *operands, Size size);
