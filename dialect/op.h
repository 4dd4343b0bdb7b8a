// Any gather op, decoded into one plain struct.
#pragma once

#include "dialect/ir.h"

// How indices address data. A gradient shares its forward op's addressing.
typedef enum { ADDRESS_TAKE, ADDRESS_ELEMENTS, ADDRESS_ND } Addressing;

// What happens at the addressed places.
typedef enum {
  ACTION_COPY,
  ACTION_BAG,
  ACTION_GRADIENT,
  ACTION_SPARSE_GRADIENT,
  ACTION_SPREAD,
  ACTION_COUNT
} Action;

// These two are numbered as in GatherOps.td.
typedef enum { RANGE_ERROR, RANGE_ZERO, RANGE_CLAMP, RANGE_UNCHECKED } OutOfRange;
typedef enum { REDUCE_SUM, REDUCE_MEAN, REDUCE_MAX } Reduction;

// In operand order.
typedef enum {
  ROLE_GRAD,
  ROLE_DATA,
  ROLE_INDICES,
  ROLE_AXIS,
  ROLE_OFFSETS,
  ROLE_WEIGHTS,
  ROLE_COUNT
} Role;

enum { MAX_RESULTS = 2 };

typedef struct {
  Addressing addressing;
  Action action;
  int64_t axis, batch_dims; // as written, so perhaps negative
  bool wrap_negative;
  OutOfRange out_of_range;
  Reduction reduction;
  MlirValue operands[ROLE_COUNT]; // null where absent
} GatherOp;

// False if it is not a gather op.
bool op_decode(MlirOperation operation, GatherOp *out_op);
// For an op that does not exist yet; `attributes` is a dictionary.
bool op_decode_parts(MlirStringRef name, intptr_t operand_count, const MlirValue *operands,
                     MlirAttribute attributes, GatherOp *out_op);

// The op of that name with its default clauses, and which operands it has beside the optional ones.
bool op_of_name(MlirStringRef name, GatherOp *out_op, bool *out_has_role);

// The op that has this addressing, action and presence of an axis operand.
const char *op_name(const GatherOp *op);
bool op_takes_axis_attribute(const GatherOp *op);
bool op_takes_batch_dims(const GatherOp *op);
const char *role_name(Role role);

static inline bool op_has(const GatherOp *op, Role role) { return op->operands[role].ptr != NULL; }
static inline int op_result_count(const GatherOp *op) {
  return op->action == ACTION_SPARSE_GRADIENT ? 2 : 1;
}
// The operand whose elements reach the result. A gradient reads only data's shape.
static inline Role op_source_role(const GatherOp *op) {
  return op_has(op, ROLE_GRAD) ? ROLE_GRAD : ROLE_DATA;
}
static inline bool op_has_bags(const GatherOp *op) {
  return op->action == ACTION_BAG || op->action == ACTION_SPREAD;
}
static inline bool op_reads_elements(const GatherOp *op, Role role) {
  if (role == ROLE_INDICES)
    return op->action != ACTION_SPREAD;
  return op_has(op, role) && (role != ROLE_DATA || !op_has(op, ROLE_GRAD));
}
