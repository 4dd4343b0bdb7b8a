// Any gather op, decoded into one plain struct.
#pragma once

#include "dialect/ir.h"
#include "dialect/op_table.h"

// These two are numbered as in GatherOps.td.
typedef enum { RANGE_ERROR, RANGE_ZERO, RANGE_CLAMP, RANGE_UNCHECKED } OutOfRange;
typedef enum { REDUCE_SUM, REDUCE_MEAN, REDUCE_MAX } Reduction;

typedef struct {
  const OpKind *kind;
  int64_t axis, batch_dims; // as written, so perhaps negative
  int64_t window;           // its size, in an op that has one
  int64_t padding;
  bool has_padding;
  bool accumulates;
  bool is_wide; // a bag of narrow floats whose result is f32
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

// Sets `is_wide` from the element type that a bag's result is to have.
void op_note_result_type(GatherOp *op, MlirType element);
// Makes an op with an axis operand the one with that attribute.
void op_fix_axis(GatherOp *op, int64_t axis);
const char *role_name(Role role);

static inline bool op_has(const GatherOp *op, Role role) { return op->operands[role].ptr != NULL; }
static inline bool op_is(const GatherOp *op, const char *name) { return op->kind == op_kind(name); }
static inline bool op_copies(const GatherOp *op) { return op->kind->action == ACTION_COPY; }
static inline bool op_takes_axis_attribute(const GatherOp *op) {
  return op->kind->parts & HAS_AXIS;
}
static inline bool op_takes_batch_dims(const GatherOp *op) {
  return op->kind->parts & HAS_BATCH_DIMS;
}
static inline bool op_has_window(const GatherOp *op) { return op->kind->parts & HAS_WINDOW; }
static inline bool op_takes_padding(const GatherOp *op) { return op->kind->parts & HAS_PADDING; }
// A copy's padding matters only to its gradient.
static inline bool op_skips_padding(const GatherOp *op) {
  return op->has_padding && !op_copies(op);
}
static inline bool op_may_accumulate(const GatherOp *op) {
  return op->kind->action == ACTION_GRADIENT;
}
// How many places at the end of the axis no index may name, since its window would not fit.
static inline int64_t op_overhang(const GatherOp *op) {
  return op_has_window(op) ? op->window - 1 : 0;
}
static inline bool op_has_tuples(const GatherOp *op) { return op->kind->addressing->has_tuples; }
static inline int op_result_count(const GatherOp *op) {
  return op->kind->action == ACTION_SPARSE_GRADIENT ? 2 : 1;
}
// The operand whose elements reach the result. A gradient reads only data's shape, unless
// it accumulates.
static inline Role op_source_role(const GatherOp *op) {
  return op_has(op, ROLE_GRAD) ? ROLE_GRAD : ROLE_DATA;
}
static inline bool op_has_bags(const GatherOp *op) { return op->kind->parts & HAS_BAGS; }
static inline bool op_reads_elements(const GatherOp *op, Role role) {
  if (role == ROLE_INDICES)
    return op->kind->action != ACTION_SPREAD;
  return op_has(op, role) && (role != ROLE_DATA || !op_has(op, ROLE_GRAD) || op->accumulates);
}
