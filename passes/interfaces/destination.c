#include "passes/interfaces/destination.h"

#include "dialect/op.h"
#include "dialect/upstream.h"
#include "passes/emit/tensors.h"
#include "passes/interfaces/shim.h"
#include "passes/ops/marks.h"

// Each of the users has the source first, and then the destination.
enum { SOURCE, DESTINATION };

static bool inserts_a_slice(MlirOperation op) {
  return ir_is(op, "tensor.insert_slice") || ir_is(op, "tensor.parallel_insert_slice");
}

// Only `restrict` promises that no tensor is held in the memref.
static bool only_copies(MlirOperation op) {
  if (ir_is(op, "bufferization.materialize_in_destination"))
    return mlirOperationGetNumResults(op) == 1 || ir_attribute(op, "restrict").ptr;
  return inserts_a_slice(op) ||
         (ir_is(op, "linalg.copy") && mlirOperationGetNumResults(op) == 1 &&
          mlirTypeEqual(type_of(ir_operand(op, SOURCE)), type_of(ir_result(op))));
}

static MlirOperation place_of(MlirOperation user) {
  return ir_is(user, "tensor.parallel_insert_slice") ? mlirOperationGetParentOperation(user) : user;
}

static bool asks_a_size(MlirOperation op) {
  int64_t d;
  return ir_is(op, "tensor.dim") && is_known(ir_operand(op, 1), &d) && d >= 0 &&
         d < rank_of(ir_operand(op, 0));
}

static MlirOperation find_user(MlirOperation gather) {
  MlirOperation none = {0}, user = none;
  if (mlirOperationGetNumResults(gather) != 1 || rank_of(ir_result(gather)) == UNRANKED)
    return none;
  FOR_EACH_USE(use, ir_result(gather)) {
    if (asks_a_size(mlirOpOperandGetOwner(use)))
      continue;
    if (user.ptr || mlirOpOperandGetOperandNumber(use) != SOURCE)
      return none;
    user = mlirOpOperandGetOwner(use);
  }
  return only_copies(user) && rank_of(ir_operand(user, DESTINATION)) != UNRANKED &&
                 mlirBlockEqual(mlirOperationGetBlock(place_of(user)),
                                mlirOperationGetBlock(gather))
             ? user
             : none;
}

static bool is_read_by(const BufferAnalysis *analysis, const GatherOp *gather, Value value) {
  for (int role = 0; role < ROLE_COUNT && mlirTypeIsATensor(type_of(value)); role++)
    if (op_has(gather, role) && op_reads_elements(gather, role) &&
        shim_may_alias(analysis, gather->operands[role], value))
      return true;
  return false;
}

static bool may_change_operands(const BufferAnalysis *analysis, const GatherOp *gather,
                                MlirOperation op) {
  if (!shim_has_no_effects(op) && !ir_is(op, "cf.assert"))
    return true;
  for (MlirOperation inner = op; inner.ptr; inner = ir_next_under(op, inner))
    for (intptr_t i = 0; i < mlirOperationGetNumOperands(inner); i++)
      if (is_read_by(analysis, gather, ir_operand(inner, i)) && shim_may_write(analysis, inner, i))
        return true;
  return false;
}

// The analysis took it that the gather has read all before its user, or any op between them,
// writes.
static bool may_write_at(const BufferAnalysis *analysis, MlirOperation operation,
                         MlirOperation user) {
  enum { FARTHEST = 256 };
  GatherOp gather;
  if (!op_decode(operation, &gather))
    return false;
  MlirOperation op = ir_next(operation);
  for (int passed = 0; op.ptr != place_of(user).ptr; op = ir_next(op), passed++)
    if (!op.ptr || passed == FARTHEST || may_change_operands(analysis, &gather, op))
      return false;
  return !is_read_by(analysis, &gather, ir_operand(user, DESTINATION));
}

void bufferize_choose_destination(MlirOperation op, const BufferAnalysis *analysis) {
  MlirOperation user = find_user(op);
  mlirOperationRemoveDiscardableAttributeByName(op, ir_string(WRITES_DESTINATION));
  if (user.ptr && may_write_at(analysis, op, user))
    mlirOperationSetDiscardableAttributeByName(op, ir_string(WRITES_DESTINATION),
                                               mlirUnitAttrGet(mlirOperationGetContext(op)));
}

MlirOperation destination_user(MlirOperation gather) {
  return ir_attribute(gather, WRITES_DESTINATION).ptr ? find_user(gather) : (MlirOperation){0};
}

Value destination_open(Builder *b, MlirOperation user) {
  Value whole = ir_operand(user, DESTINATION), numbers[3 * MAX_RANK];
  builder_move_before(b, place_of(user));
  if (!inserts_a_slice(user))
    return whole;
  MlirAttribute groups = ir_attribute(user, "operandSegmentSizes");
  intptr_t count = mlirOperationGetNumOperands(user) - 2;
  for (intptr_t i = 0; i < count; i++)
    numbers[i] = ir_operand(user, i + 2);
  return BUILD(b, "tensor.extract_slice", .operands = {whole}, .more = numbers, .more_count = count,
               .type = type_of(ir_operand(user, SOURCE)),
               .attributes = {SEGMENTS(b, 1, mlirDenseI32ArrayGetElement(groups, 2),
                                       mlirDenseI32ArrayGetElement(groups, 3),
                                       mlirDenseI32ArrayGetElement(groups, 4)),
                              {"static_offsets", ir_attribute(user, "static_offsets")},
                              {"static_sizes", ir_attribute(user, "static_sizes")},
                              {"static_strides", ir_attribute(user, "static_strides")}});
}

void destination_close(Builder *b, MlirOperation user) {
  Value whole = ir_operand(user, DESTINATION);
  mlirRewriterBaseReplaceOpWithValues(b->rewriter, user, mlirOperationGetNumResults(user), &whole);
}
