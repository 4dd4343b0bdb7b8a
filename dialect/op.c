#include "dialect/op.h"

#include "dialect/shim.h"

typedef struct {
  const char *name;
  Addressing addressing;
  Action action;
  bool axis_is_operand;
} OpKind;

static const OpKind KINDS[] = {
    {"gather.take", ADDRESS_TAKE, ACTION_COPY, false},
    {"gather.dynamic_take", ADDRESS_TAKE, ACTION_COPY, true},
    {"gather.elements", ADDRESS_ELEMENTS, ACTION_COPY, false},
    {"gather.nd", ADDRESS_ND, ACTION_COPY, false},
    {"gather.bag", ADDRESS_TAKE, ACTION_BAG, false},
    {"gather.take_grad", ADDRESS_TAKE, ACTION_GRADIENT, false},
    {"gather.dynamic_take_grad", ADDRESS_TAKE, ACTION_GRADIENT, true},
    {"gather.elements_grad", ADDRESS_ELEMENTS, ACTION_GRADIENT, false},
    {"gather.nd_grad", ADDRESS_ND, ACTION_GRADIENT, false},
    {"gather.bag_spread", ADDRESS_TAKE, ACTION_SPREAD, false},
    {"gather.sparse_grad", ADDRESS_TAKE, ACTION_SPARSE_GRADIENT, false},
};

// An op, or the parts of one.
typedef struct {
  MlirOperation operation;
  MlirAttribute dictionary;
  const MlirValue *operands;
  intptr_t operand_count;
} Source;

static MlirAttribute attribute(const Source *source, const char *name) {
  return source->operation.ptr
             ? mlirOperationGetInherentAttributeByName(source->operation, ir_string(name))
             : mlirDictionaryAttrGetElementByName(source->dictionary, ir_string(name));
}

static int64_t integer_or_zero(const Source *source, const char *name) {
  int64_t value = 0;
  return shim_integer_read(attribute(source, name), &value) ? value : 0;
}

bool op_of_name(MlirStringRef name, GatherOp *out_op, bool *out_has_role) {
  for (const OpKind *kind = KINDS; kind < KINDS + COUNT_OF(KINDS); kind++) {
    if (!mlirStringRefEqual(name, ir_string(kind->name)))
      continue;
    *out_op = (GatherOp){kind->addressing, kind->action};
    out_has_role[ROLE_GRAD] = kind->action != ACTION_COPY && kind->action != ACTION_BAG;
    out_has_role[ROLE_DATA] = out_has_role[ROLE_INDICES] = true;
    out_has_role[ROLE_AXIS] = kind->axis_is_operand;
    out_has_role[ROLE_OFFSETS] = out_has_role[ROLE_WEIGHTS] = false;
    return true;
  }
  return false;
}

static bool decode(MlirStringRef name, const Source *source, GatherOp *op) {
  bool present[ROLE_COUNT];
  if (!op_of_name(name, op, present))
    return false;
  op->wrap_negative = attribute(source, "wrap_negative").ptr != NULL;
  op->out_of_range = (OutOfRange)integer_or_zero(source, "out_of_range");
  if (op_has_bags(op)) {
    MlirAttribute segments = attribute(source, "operandSegmentSizes");
    if (!segments.ptr)
      return false;
    present[ROLE_OFFSETS] = mlirDenseI32ArrayGetElement(segments, 2 + present[ROLE_GRAD]) > 0;
    present[ROLE_WEIGHTS] = mlirDenseI32ArrayGetElement(segments, 3 + present[ROLE_GRAD]) > 0;
    op->reduction = (Reduction)integer_or_zero(source, "reduction");
  }
  intptr_t next = 0;
  for (int role = 0; role < ROLE_COUNT && next < source->operand_count; role++)
    if (present[role])
      op->operands[role] =
          source->operands ? source->operands[next++] : ir_operand(source->operation, next++);
  if (op_takes_axis_attribute(op))
    op->axis = integer_or_zero(source, "axis");
  if (op_takes_batch_dims(op))
    op->batch_dims = integer_or_zero(source, "batch_dims");
  return op_has(op, ROLE_INDICES) && op_has(op, ROLE_AXIS) == present[ROLE_AXIS];
}

bool op_decode(MlirOperation operation, GatherOp *out_op) {
  if (!ir_in_dialect(operation, "gather"))
    return false;
  Source source = {.operation = operation, .operand_count = mlirOperationGetNumOperands(operation)};
  return decode(mlirIdentifierStr(mlirOperationGetName(operation)), &source, out_op);
}

bool op_decode_parts(MlirStringRef name, intptr_t operand_count, const MlirValue *operands,
                     MlirAttribute attributes, GatherOp *out_op) {
  Source source = {.dictionary = attributes, .operands = operands, .operand_count = operand_count};
  return decode(name, &source, out_op);
}

const char *op_name(const GatherOp *op) {
  for (int i = 0; i < COUNT_OF(KINDS); i++)
    if (KINDS[i].addressing == op->addressing && KINDS[i].action == op->action &&
        KINDS[i].axis_is_operand == op_has(op, ROLE_AXIS))
      return KINDS[i].name;
  return NULL;
}

static bool is_fixed_to_rows(const GatherOp *op) {
  return op_has_bags(op) || op->action == ACTION_SPARSE_GRADIENT;
}

bool op_takes_axis_attribute(const GatherOp *op) {
  return !is_fixed_to_rows(op) && op->addressing != ADDRESS_ND && !op_has(op, ROLE_AXIS);
}

bool op_takes_batch_dims(const GatherOp *op) {
  return !is_fixed_to_rows(op) && op->addressing != ADDRESS_ELEMENTS;
}

const char *role_name(Role role) {
  static const char *const NAMES[] = {"grad", "data", "indices", "axis", "offsets", "weights"};
  return NAMES[role];
}
