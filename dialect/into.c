#include "dialect/into.h"

#include "dialect/element.h"
#include "dialect/shim.h"
#include "dialect/types.h"
#include "dialect/verify.h"

// Its groups of operands are the roles, and then the destinations.
static int group_size(MlirOperation operation, int group) {
  return mlirDenseI32ArrayGetElement(ir_attribute(operation, "operandSegmentSizes"), group);
}

static int64_t integer_or_zero(MlirOperation operation, const char *name) {
  int64_t value = 0;
  return shim_integer_read(ir_attribute(operation, name), &value) ? value : 0;
}

static bool decode(MlirOperation operation, GatherOp *op, Error *error) {
  Text name = {0};
  bool is_needed[ROLE_COUNT];
  text_append(&name, "gather.");
  ir_append_to_text(mlirStringAttrGetValue(ir_attribute(operation, "kind")), &name);
  if (!op_of_name((MlirStringRef){name.chars, name.length}, op, is_needed))
    return FAIL(error, "rule M1: there is no op '%s'", name.chars);
  for (int role = 0, next = 0; role < ROLE_COUNT; role++) {
    bool is_given = group_size(operation, role) > 0;
    bool is_optional = op_has_bags(op) && (role == ROLE_OFFSETS || role == ROLE_WEIGHTS);
    if (is_given != is_needed[role] && !is_optional)
      return FAIL(error, "rule M1: '%s' %s %s operand", name.chars,
                  is_given ? "has no" : "needs its", role_name(role));
    if (is_given)
      op->operands[role] = ir_operand(operation, next++);
  }
  op->axis = integer_or_zero(operation, "axis");
  op->batch_dims = integer_or_zero(operation, "batch_dims");
  op->wrap_negative = ir_attribute(operation, "wrap_negative").ptr != NULL;
  op->out_of_range = (OutOfRange)integer_or_zero(operation, "out_of_range");
  op->reduction = (Reduction)integer_or_zero(operation, "reduction");
  bool has_size = ir_attribute(operation, "size").ptr;
  op->window = has_size ? integer_or_zero(operation, "size") : 1;
  op->has_padding = shim_integer_read(ir_attribute(operation, "padding"), &op->padding);
  op->accumulates = ir_attribute(operation, "accumulate").ptr != NULL;
  if (group_size(operation, ROLE_COUNT) > 0)
    op_note_result_type(op, element_of_value(into_destination(operation, 0)).type);
  if ((op->has_padding && !op_takes_padding(op)) || (op->accumulates && !op_may_accumulate(op)) ||
      (has_size && !op_has_window(op)) || (op->axis && !op_takes_axis_attribute(op)) ||
      (op->batch_dims && !op_takes_batch_dims(op)) || (op->reduction && !op_has_bags(op)))
    return FAIL(error, "rule M1: '%s' does not take all of these clauses", name.chars);
  return true;
}

bool into_decode(MlirOperation operation, GatherOp *out_op) {
  return ir_is(operation, "gather.into") && decode(operation, out_op, NULL);
}

bool into_or_op_decode(MlirOperation operation, GatherOp *out_op) {
  return op_decode(operation, out_op) || into_decode(operation, out_op);
}

MlirValue into_destination(MlirOperation operation, int which) {
  return ir_operand(operation, mlirOperationGetNumOperands(operation) -
                                   group_size(operation, ROLE_COUNT) + which);
}

void into_or_op_read_types(MlirOperation operation, const GatherOp *op, OpShapes *out_shapes) {
  if (!ir_is(operation, "gather.into")) {
    rules_read_types(operation, op, out_shapes);
    return;
  }
  rules_read_operands(op, out_shapes);
  for (int i = 0; i < op_result_count(op); i++) {
    out_shapes->results[i] = type_shape(mlirValueGetType(into_destination(operation, i)));
    if (op->kind->action == ACTION_SPARSE_GRADIENT)
      out_shapes->results[i].dims[0] = (Interval){0, UNBOUNDED};
  }
}

static bool check_memref(MlirType type, Error *error) {
  int64_t strides[MAX_RANK], offset;
  if (!type_check_rank(type, error))
    return false;
  return (mlirLogicalResultIsSuccess(mlirMemRefTypeGetStridesAndOffset(type, strides, &offset))) ||
         FAIL(error, "rule M3: %s has a layout that is not strided", ir_type_text(type).chars);
}

static bool verify(MlirOperation operation, Error *error) {
  GatherOp op;
  if (!decode(operation, &op, error))
    return false;
  int count = op_result_count(&op), is_sparse = op.kind->action == ACTION_SPARSE_GRADIENT;
  if (group_size(operation, ROLE_COUNT) != count ||
      mlirOperationGetNumResults(operation) != is_sparse)
    return FAIL(error, "rule M2: '%s' writes %s", op.kind->name,
                is_sparse ? "two memrefs, and gives the number of rows"
                          : "one memref, and gives nothing");
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(operation); i++)
    if (!check_memref(mlirValueGetType(ir_operand(operation, i)), error))
      return false;
  MlirType results[MAX_RESULTS];
  OpShapes shapes;
  into_or_op_read_types(operation, &op, &shapes);
  for (int i = 0; i < count; i++)
    results[i] = mlirValueGetType(into_destination(operation, i));
  return verify_results(&op, &shapes, results, error);
}

bool verify_into_op(MlirOperation operation) {
  Error error = {0};
  return verify(operation, &error) || ir_report(operation, &error);
}
