#include "dialect/verify.h"

#include "dialect/element.h"
#include "dialect/shim.h"
#include "dialect/types.h"

#include <inttypes.h>
#include <mlir-c/Diagnostics.h>
#include <mlir-c/Dialect/Quant.h>

static bool is_machine_integer(const Element *element) {
  return element_is_integer(element) && element_is_summable(element);
}

static bool check_index_types(const GatherOp *op, Error *error) {
  Element index = element_of_value(op->operands[ROLE_INDICES]);
  if (index.parts != 1 || !element_is_summable(&index))
    return FAIL(error, "rule G6: indices must be integers or floats of up to 64 bits, but are %s",
                ir_type_text(index.type).chars);
  for (Role role = ROLE_AXIS; role <= ROLE_OFFSETS; role++) {
    if (!op_has(op, role))
      continue;
    Element element = element_of_value(op->operands[role]);
    if (!is_machine_integer(&element))
      return FAIL(error, "rule G7: %s must hold integers of up to 64 bits, not %s", role_name(role),
                  ir_type_text(element.type).chars);
  }
  return true;
}

static bool check_summed_type(const GatherOp *op, const Element *element, Error *error) {
  if (!element_is_summable(element))
    return FAIL(error, "rule G8: elements of type %s cannot be summed",
                ir_type_text(element->type).chars);
  if (op->reduction == REDUCE_MEAN && element->kind != ELEMENT_FLOAT)
    return FAIL(error, "rule B4: mean takes no integers, but data holds %s",
                ir_type_text(element->type).chars);
  if (op->reduction == REDUCE_MAX && element->parts != 1)
    return FAIL(error, "rule B5: max takes no complex numbers, but data holds %s",
                ir_type_text(element->type).chars);
  if (op->reduction == REDUCE_MAX && op->kind->action == ACTION_SPREAD)
    return FAIL(error, "rule B8: only sum and mean can be spread, not max");
  MlirType start = element_of_value(op->operands[ROLE_DATA]).type;
  if (op->accumulates && !mlirTypeEqual(start, element->type))
    return FAIL(error, "rule D2: to accumulate, data must have grad's element type %s, but has %s",
                ir_type_text(element->type).chars, ir_type_text(start).chars);
  if (!op_has(op, ROLE_WEIGHTS))
    return true;
  if (op->reduction != REDUCE_SUM)
    return FAIL(error, "rule B6: weights go with sum only, not with %s",
                op->reduction == REDUCE_MEAN ? "mean" : "max");
  MlirType weight = element_of_value(op->operands[ROLE_WEIGHTS]).type;
  if (!mlirTypeEqual(weight, element->type) && !(op->is_wide && mlirTypeIsAF32(weight)))
    return FAIL(error, "rule B7: weights must have data's element type %s, but have %s",
                ir_type_text(element->type).chars, ir_type_text(weight).chars);
  return true;
}

// Where a per-axis quantised type's dimension lands in a copy's result.
static bool move_quantised_dimension(const GatherOp *op, const OpShapes *shapes,
                                     const Element *element, MlirType *out_type, Error *error) {
  int from = element_quantised_dimension(element);
  const Shape *data = &shapes->operands[ROLE_DATA];
  ShapeRule rule;
  if (!rules_resolve(op, shapes, &rule) || from >= data->rank)
    return FAIL(error,
                "rule Q1: a type quantised along dimension %d needs data with that dimension, "
                "ranked indices, and a static axis or tuple length",
                from);
  int to = rule.data_places[from];
  if (to == NO_PLACE)
    return FAIL(error, "rule Q2: cannot gather along the quantised dimension %d", from);
  int64_t channels = element_zero_point_count(element);
  Interval size = rules_interval(shapes->operands, rule.taken.at[to]);
  if (!interval_meet(&size, interval_exactly(channels)))
    return FAIL(error, "rule Q3: the type has %" PRId64 " scales, but dimension %d is %s", channels,
                from, interval_text(size).chars);
  *out_type = element_along_dimension(element, to);
  return out_type->ptr || FAIL_FOR_MEMORY(error);
}

bool verify_elements(const GatherOp *op, const OpShapes *shapes, MlirType *out_elements,
                     Error *error) {
  Element source = element_of_value(op->operands[op_source_role(op)]);
  if (!check_index_types(op, error))
    return false;
  if (!op_copies(op) && !check_summed_type(op, &source, error))
    return false;
  if (mlirTypeIsAUniformQuantizedSubChannelType(source.type))
    return FAIL(error, "rule Q4: sub-channel quantised types are not supported");
  out_elements[0] = out_elements[1] = source.type;
  if (op->is_wide)
    out_elements[0] = mlirF32TypeGet(mlirTypeGetContext(source.type));
  if (op->kind->action == ACTION_SPARSE_GRADIENT)
    out_elements[0] = mlirIntegerTypeGet(mlirTypeGetContext(source.type), 64);
  return element_quantised_dimension(&source) < 0 ||
         move_quantised_dimension(op, shapes, &source, &out_elements[0], error);
}

static bool check_operand_types(const GatherOp *op, Error *error) {
  for (int role = 0; role < ROLE_COUNT; role++) {
    if (!op_has(op, role))
      continue;
    MlirType type = mlirValueGetType(op->operands[role]);
    if (!mlirTypeIsATensor(type))
      return FAIL(error, "%s must be a tensor, but is %s", role_name(role),
                  ir_type_text(type).chars);
    if (!type_check_rank(type, error) ||
        (value_has_believed_bounds(op->operands[role]) && !type_check_bounds(type, error)))
      return false;
  }
  return true;
}

bool verify_parts(const GatherOp *op, const MlirType *result_types, Error *error) {
  if (!check_operand_types(op, error))
    return false;
  OpShapes shapes;
  rules_read_operands(op, &shapes);
  int count = op_result_count(op);
  for (int i = 0; i < count; i++) {
    if (!mlirTypeIsATensor(result_types[i]))
      return FAIL(error, "the result must be a tensor, but is %s",
                  ir_type_text(result_types[i]).chars);
    if (!type_check_rank(result_types[i], error) || !type_check_bounds(result_types[i], error))
      return false;
    shapes.results[i] = type_shape_with_bounds(result_types[i]);
  }
  return verify_results(op, &shapes, result_types, error);
}

bool verify_results(const GatherOp *op, OpShapes *shapes, const MlirType *result_types,
                    Error *error) {
  MlirType elements[MAX_RESULTS];
  if (!rules_infer(op, shapes, error) || !verify_elements(op, shapes, elements, error))
    return false;
  for (int i = 0; i < op_result_count(op); i++)
    if (!mlirTypeEqual(elements[i], ir_element_type(result_types[i])))
      return FAIL(error, "rule G9: the result must have element type %s, but has %s",
                  ir_type_text(elements[i]).chars,
                  ir_type_text(ir_element_type(result_types[i])).chars);
  return true;
}

bool verify_op(MlirOperation operation) {
  Error error = {0};
  GatherOp op;
  if (!op_decode(operation, &op)) {
    error_set(&error, "rule T3: the axis operand is missing");
    return ir_report(operation, &error);
  }
  MlirType results[MAX_RESULTS] = {0};
  for (int i = 0; i < op_result_count(&op); i++)
    results[i] = mlirValueGetType(mlirOperationGetResult(operation, i));
  return verify_parts(&op, results, &error) || ir_report(operation, &error);
}

bool verify_types_are_compatible(MlirType x, MlirType y) {
  Shape shape = type_shape_with_bounds(x), other = type_shape_with_bounds(y);
  return mlirTypeIsATensor(x) && mlirTypeIsATensor(y) &&
         mlirTypeEqual(ir_element_type(x), ir_element_type(y)) && shape_meet(&shape, &other);
}

bool verify_infer(const GatherOp *op, MlirType *out_types, Error *error) {
  OpShapes shapes;
  MlirType elements[MAX_RESULTS];
  if (!check_operand_types(op, error))
    return false;
  rules_read_operands(op, &shapes);
  if (!rules_infer(op, &shapes, error) || !verify_elements(op, &shapes, elements, error))
    return false;
  for (int i = 0; i < op_result_count(op); i++)
    out_types[i] = type_of_shape(&shapes.results[i], elements[i]);
  return true;
}

intptr_t verify_infer_types(MlirStringRef name, MlirLocation location, intptr_t operand_count,
                            const MlirValue *operands, MlirAttribute attributes,
                            MlirType *out_types) {
  Error error = {0};
  GatherOp op;
  if (!op_decode_parts(name, operand_count, operands, attributes, &op))
    error_set(&error, "an operand is missing");
  else if (verify_infer(&op, out_types, &error))
    return op_result_count(&op);
  if (location.ptr)
    mlirEmitError(location, error.text.chars);
  return 0;
}

bool verify_shapes_are_proven(const GatherOp *op, const OpShapes *shapes) {
  OpShapes open = *shapes;
  open.results[0].rank = open.results[1].rank = UNRANKED;
  ShapeRule rule;
  if (op_has(op, ROLE_OFFSETS) || !rules_infer(op, &open, NULL) || !rules_resolve(op, &open, &rule))
    return false;
  for (const Bound *bound = rule.bounds; bound < rule.bounds + rule.bound_count; bound++) {
    Interval left = rules_interval(open.operands, bound->left),
             right = rules_interval(open.operands, bound->right);
    if (left.high > right.low || (!bound->may_be_less && right.high > left.low))
      return false;
  }
  const Shape *data = &open.operands[ROLE_DATA], *indices = &open.operands[ROLE_INDICES];
  // Each further operand must equal something, which only static shapes can show.
  for (int role = 0; role < ROLE_COUNT; role++)
    if (role != ROLE_DATA && role != ROLE_INDICES && op_has(op, role) &&
        !(shape_is_static(&open.operands[role]) && shape_is_static(data) &&
          shape_is_static(indices)))
      return false;
  Element element = element_of_value(op->operands[ROLE_DATA]);
  if (element_quantised_dimension(&element) >= 0 && !shape_is_static(&open.results[0]))
    return false;
  for (int i = 0; i < op_result_count(op); i++)
    if (!shape_is_within(&open.results[i], &shapes->results[i]))
      return false;
  return true;
}

bool verify_op_cannot_fail(MlirOperation operation) {
  GatherOp op;
  OpShapes shapes;
  ShapeRule rule;
  if (!op_decode(operation, &op))
    return false;
  rules_read_types(operation, &op, &shapes);
  if (!verify_shapes_are_proven(&op, &shapes) || !rules_resolve(&op, &shapes, &rule))
    return false;
  Axes axes = rule.axes;
  Interval slices = shape_product(&shapes.operands[ROLE_DATA], axes.axis, axes.axis + axes.tuple);
  return op.out_of_range == RANGE_ZERO || (op.out_of_range == RANGE_CLAMP && slices.low > 0);
}
