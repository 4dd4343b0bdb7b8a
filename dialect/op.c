#include "dialect/op.h"

#include "dialect/element.h"
#include "dialect/shim.h"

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
  const OpKind *kind = op_kind_find(name);
  if (!kind)
    return false;
  *out_op = (GatherOp){.kind = kind, .window = 1};
  out_has_role[ROLE_GRAD] = kind->parts & HAS_GRAD;
  out_has_role[ROLE_DATA] = out_has_role[ROLE_INDICES] = true;
  out_has_role[ROLE_AXIS] = kind->parts & HAS_AXIS_OPERAND;
  out_has_role[ROLE_OFFSETS] = out_has_role[ROLE_WEIGHTS] = false;
  return true;
}

void op_note_result_type(GatherOp *op, MlirType element) {
  if (op->kind->action != ACTION_BAG || !mlirTypeIsAF32(element))
    return;
  Element data = element_of_value(op->operands[ROLE_DATA]);
  op->is_wide = element_is_narrow_float(&data) && data.parts == 1;
}

static bool decode(MlirStringRef name, const Source *source, GatherOp *op) {
  bool present[ROLE_COUNT];
  if (!op_of_name(name, op, present))
    return false;
  op->wrap_negative = attribute(source, "wrap_negative").ptr != NULL;
  op->out_of_range = (OutOfRange)integer_or_zero(source, "out_of_range");
  op->has_padding =
      op_takes_padding(op) && shim_integer_read(attribute(source, "padding"), &op->padding);
  op->accumulates = op_may_accumulate(op) && attribute(source, "accumulate").ptr;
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
  if (op_has_window(op) && attribute(source, "size").ptr)
    op->window = integer_or_zero(source, "size");
  if (!op_has(op, ROLE_INDICES) || op_has(op, ROLE_AXIS) != present[ROLE_AXIS])
    return false;
  // An op that does not exist yet has only its weights to tell.
  MlirValue teller =
      source->operation.ptr ? ir_result(source->operation) : op->operands[ROLE_WEIGHTS];
  if (teller.ptr)
    op_note_result_type(op, ir_element_type(mlirValueGetType(teller)));
  return true;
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

void op_fix_axis(GatherOp *op, int64_t axis) {
  op->kind = op_kind(op->kind->with_constant_axis);
  op->axis = axis;
  op->operands[ROLE_AXIS].ptr = NULL;
}

const char *role_name(Role role) {
  static const char *const NAMES[] = {"grad", "data", "indices", "axis", "offsets", "weights"};
  return NAMES[role];
}
