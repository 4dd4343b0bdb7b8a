// One row for each gather op. Other code asks the row, and does not test an op's name.
#pragma once

#include "dialect/shape_rule.h"

#include <mlir-c/Support.h>

// How indices address data. A gradient shares its forward op's.
typedef struct {
  const char *name; // by which the reference finds its evaluator, and the lowering its plan
  bool has_tuples;  // in the indices' last dimension
  // From the choice, sets the axes, the taken tensor and the bounds.
  bool (*shape_rule)(ShapeRule *rule, Error *error);
} Addressing;

// What happens at the addressed places.
typedef enum {
  ACTION_COPY,
  ACTION_BAG,
  ACTION_GRADIENT,
  ACTION_SPARSE_GRADIENT,
  ACTION_SPREAD
} Action;

// An op's operands beside data and the indices, and its attributes beside the index rule's.
enum {
  HAS_GRAD = 1 << 0,
  HAS_AXIS = 1 << 1,
  HAS_AXIS_OPERAND = 1 << 2,
  HAS_BATCH_DIMS = 1 << 3,
  HAS_BAGS = 1 << 4, // a reduction, and perhaps offsets and weights
  HAS_WINDOW = 1 << 5,
  HAS_PADDING = 1 << 6,
};

typedef struct {
  const char *name;
  const Addressing *addressing;
  Action action;
  unsigned parts;
  // Other ops, by name, or null.
  const char *adjoint, *sparse_adjoint;
  const char *with_constant_axis;
  const char *without_tuples; // the same op, where a tuple has one entry
} OpKind;

// Null if there is no such op.
const OpKind *op_kind_find(MlirStringRef name);
static inline const OpKind *op_kind(const char *name) {
  return op_kind_find(mlirStringRefCreateFromCString(name));
}

// Fails, naming a rule, if the op has no such ranks or axis. `error` may be null.
bool op_kind_state_rule(const OpKind *kind, const Choice *choice, ShapeRule *out_rule,
                        Error *error);
