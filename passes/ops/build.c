#include "passes/ops/build.h"

#include "dialect/shim.h"
#include "dialect/verify.h"

#include <string.h>

_Static_assert((int)ROLE_COUNT <= MAX_LISTED, "each role has a place in an OpSpec");

MlirOperation build_gather(Builder *b, const GatherOp *op, const MlirType *result_types) {
  OpSpec spec = {.name = op->kind->name, .types = result_types, .type_count = op_result_count(op)};
  for (int role = 0; role < ROLE_COUNT; role++)
    spec.operands[role] = op->operands[role];
  Named *next = spec.attributes;
  *next++ = (Named){"wrap_negative", unit_attribute(b, op->wrap_negative)};
  *next++ = (Named){"out_of_range", i32_attribute(b, op->out_of_range)};
  if (op_takes_axis_attribute(op))
    *next++ = (Named){"axis", i64_attribute(b, op->axis)};
  if (op_takes_batch_dims(op))
    *next++ = (Named){"batch_dims", i64_attribute(b, op->batch_dims)};
  if (op->has_padding)
    *next++ = (Named){"padding", i64_attribute(b, op->padding)};
  if (op->accumulates)
    *next++ = (Named){"accumulate", unit_attribute(b, true)};
  if (op_has_window(op))
    *next++ = (Named){"size", i64_attribute(b, op->window)};
  if (op_has_bags(op)) {
    int32_t segments[] = {1, 1, 1, op_has(op, ROLE_OFFSETS), op_has(op, ROLE_WEIGHTS)};
    int skipped = !op_has(op, ROLE_GRAD);
    *next++ = (Named){"reduction", i32_attribute(b, op->reduction)};
    *next++ =
        (Named){"operandSegmentSizes",
                mlirDenseI32ArrayGet(b->context, COUNT_OF(segments) - skipped, segments + skipped)};
  }
  return builder_create(b, &spec);
}

MlirOperation build_gather_inferred(Builder *b, const GatherOp *op, Error *error) {
  MlirType types[MAX_RESULTS];
  return verify_infer(op, types, error) ? build_gather(b, op, types) : (MlirOperation){0};
}

MlirOperation build_gather_like(Builder *b, const GatherOp *op, MlirOperation original) {
  MlirType types[MAX_RESULTS];
  for (int i = 0; i < op_result_count(op); i++)
    types[i] = type_of(mlirOperationGetResult(original, i));
  return verify_parts(op, types, NULL) ? build_gather_as(b, op, types, original)
                                       : (MlirOperation){0};
}

MlirOperation build_gather_as(Builder *b, const GatherOp *op, const MlirType *result_types,
                              MlirOperation original) {
  MlirOperation made = build_gather(b, op, result_types);
  for (intptr_t i = 0; i < mlirOperationGetNumDiscardableAttributes(original); i++) {
    MlirNamedAttribute named = mlirOperationGetDiscardableAttribute(original, i);
    mlirOperationSetDiscardableAttributeByName(made, mlirIdentifierStr(named.name),
                                               named.attribute);
  }
  return made;
}

MlirOperation build_into(Builder *b, const GatherOp *op, const Value *destinations) {
  int32_t segments[ROLE_COUNT + 1] = {[ROLE_COUNT] = op_result_count(op)};
  OpSpec spec = {.name = "gather.into",
                 .more = destinations,
                 .more_count = op_result_count(op),
                 .type = op->kind->action == ACTION_SPARSE_GRADIENT ? index_type(b) : (MlirType){0},
                 .attributes = {{"kind", string_attribute(b, op->kind->name + strlen("gather."))},
                                {"axis", i64_attribute(b, op->axis)},
                                {"batch_dims", i64_attribute(b, op->batch_dims)},
                                {"reduction", i32_attribute(b, op->reduction)},
                                {"size", op_has_window(op) ? i64_attribute(b, op->window)
                                                           : mlirAttributeGetNull()},
                                {"wrap_negative", unit_attribute(b, op->wrap_negative)},
                                {"out_of_range", i32_attribute(b, op->out_of_range)}}};
  for (int role = 0; role < ROLE_COUNT; role++) {
    spec.operands[role] = op->operands[role];
    segments[role] = op_has(op, role);
  }
  spec.attributes[MAX_LISTED - 1] = (Named){
      "operandSegmentSizes", mlirDenseI32ArrayGet(b->context, COUNT_OF(segments), segments)};
  MlirOperation made = builder_create(b, &spec);
  if (op->has_padding)
    mlirOperationSetAttributeByName(made, ir_string("padding"), i64_attribute(b, op->padding));
  if (op->accumulates)
    mlirOperationSetAttributeByName(made, ir_string("accumulate"), unit_attribute(b, true));
  return made;
}

void erase_unused_between(MlirOperation earlier, MlirOperation later) {
  for (MlirOperation op = shim_previous_op(later), previous; op.ptr != earlier.ptr; op = previous) {
    previous = shim_previous_op(op);
    if (!ir_in_dialect(op, "gather") && shim_is_dead(op))
      mlirOperationDestroy(op);
  }
}
