#include "passes/fold/evaluation.h"
#include "dialect/types.h"
#include "passes/fold/constants.h"
#include "passes/fold/cost.h"

#include <string.h>

static bool is_uniform(const Tensor *tensor) {
  int64_t bytes = tensor->element.bytes, count = tensor_count(tensor);
  return count > 0 && memcmp(tensor->data, tensor->data + bytes, (count - 1) * bytes) == 0;
}

// But for a dimension that runs together with one of the other operand's.
static void shrink_splat(Tensor *operand, const int *places, const int *others, int other_count) {
  for (int d = 0; operand->layout == LAYOUT_SPLAT && d < operand->rank; d++)
    if (places[d] != NO_PLACE && !places_include(others, other_count, places[d]))
      operand->sizes[d] = min64(operand->sizes[d], 1);
}

// A copy repeats itself along the dimensions of a splat, so one entry of each stands for all.
static bool fold_repetition(Fold *f, const Evaluation *whole) {
  Evaluation e = *whole;
  Tensor *data = &e.operands[ROLE_DATA], *indices = &e.operands[ROLE_INDICES], result;
  if (!op_copies(&f->op) || data->element.kind == ELEMENT_QUANTISED)
    return false;
  ShapeRule rule;
  OpShapes shapes = f->shapes;
  shapes.operands[ROLE_DATA] = tensor_shape(data);
  shapes.operands[ROLE_INDICES] = tensor_shape(indices);
  if (!rules_resolve(&f->op, &shapes, &rule))
    return false;
  bool both_repeat = data->layout == indices->layout;
  shrink_splat(indices, rule.index_places, rule.data_places, both_repeat ? 0 : data->rank);
  shrink_splat(data, rule.data_places, rule.index_places, both_repeat ? 0 : indices->rank);
  e.declared[0] = shape_of_rank(UNRANKED);
  if (!evaluation_prepare(&e, NULL))
    return false;
  Cost cost = cost_of(&e, f->budget->growth_limit);
  if (!budget_allows(f->budget, &f->op, cost) || !evaluation_run(&e, &result, NULL))
    return false;
  budget_spend(f->budget, cost, false);
  f->results[0] =
      is_uniform(&result) ? constants_build_splat(&f->b, &result, &whole->results[0]) : (Value){0};
  tensor_destroy(&result);
  return f->results[0].ptr;
}

// A resource takes over the evaluated memory, where a dense attribute would hash and copy it.
static bool stays_a_resource(MlirAttribute source, const Tensor *result) {
  enum { SMALLEST_RESOURCE = 1024 };
  return mlirAttributeIsADenseResourceElements(source) &&
         cost_of_storing(result) >= SMALLEST_RESOURCE && !is_uniform(result);
}

bool fold_prepare_constant_evaluation(const Fold *f, Evaluation *e) {
  if (!fold_prepare_evaluation(f, e))
    return false;
  for (int role = 0; role < ROLE_COUNT; role++)
    if (op_reads_elements(&f->op, role) && !e->operands[role].data)
      return false;
  return true;
}

bool fold_constant_operands(Fold *f) {
  Evaluation e = {0};
  Tensor results[MAX_RESULTS];
  if ((!f->has_constant_indices && op_reads_elements(&f->op, ROLE_INDICES)) ||
      !fold_prepare_constant_evaluation(f, &e))
    return false;
  Cost cost = cost_of(&e, f->budget->growth_limit);
  // A size that overflows is an error, even in a splat.
  if (!budget_allows(f->budget, &f->op, cost))
    return cost.made != UNBOUNDED && fold_repetition(f, &e);
  if (!evaluation_run(&e, results, NULL))
    return false;
  budget_spend(f->budget, cost, true);
  MlirAttribute source =
      ir_constant_value(tensor_before_casts(f->op.operands[op_source_role(&f->op)]));
  bool ok = true;
  for (int i = 0; i < op_result_count(&f->op); i++) {
    f->results[i] = constants_build(&f->b, &results[i], stays_a_resource(source, &results[i]));
    ok = ok && f->results[i].ptr;
    if (ok)
      budget_note_result(f->budget, f->results[i]);
  }
  return ok;
}

static bool has_a_constants_type(Value value) {
  MlirType type = type_of(value);
  return mlirShapedTypeHasStaticShape(type) && !mlirRankedTensorTypeGetEncoding(type).ptr;
}

static bool read_operand(const GatherOp *op, Role role, MlirAttribute known, Tensor *out_tensor) {
  Shape shape = type_shape(type_of(op->operands[role]));
  if (known.ptr && mlirAttributeIsAElements(known))
    return !type_has_foreign_encoding(mlirAttributeGetType(known)) &&
           tensor_of_constant(known, out_tensor, NULL);
  *out_tensor = (Tensor){.element = element_of_value(op->operands[role]), .rank = shape.rank};
  int64_t bytes;
  shape_lowest_sizes(&shape, out_tensor->sizes);
  return !op_reads_elements(op, role) && shape_is_static(&shape) &&
         tensor_size_in_bytes(shape.rank, out_tensor->sizes, 1, &bytes, NULL);
}

bool fold_known_operands(MlirOperation operation, const MlirAttribute *operands,
                         MlirAttribute *out_results) {
  GatherOp op;
  if (!op_decode(operation, &op))
    return false;
  for (int i = 0; i < op_result_count(&op); i++)
    if (!has_a_constants_type(mlirOperationGetResult(operation, i)))
      return false;
  Evaluation e = {0};
  evaluation_begin(operation, &op, &e);
  for (int role = 0, next = 0; role < ROLE_COUNT; role++)
    if (op_has(&op, role) && !read_operand(&op, role, operands[next++], &e.operands[role]))
      return false;
  Budget budget = budget_for_one_op();
  Tensor results[MAX_RESULTS];
  if (!budget_allows_scan(&budget, op.operands[ROLE_INDICES], &e.operands[ROLE_INDICES]) ||
      !evaluation_prepare(&e, NULL) ||
      !budget_allows(&budget, &op, cost_of(&e, budget.growth_limit)) ||
      !evaluation_run(&e, results, NULL))
    return false;
  // The operand whose elements reach the result is always the first.
  bool ok = true;
  for (int i = 0; i < op_result_count(&op); i++) {
    out_results[i] = constants_attribute(&results[i], stays_a_resource(operands[0], &results[i]));
    ok = ok && out_results[i].ptr;
  }
  return ok;
}

static bool is_zero(const Tensor *splat) {
  Tensor zero = constants_zero(splat->element);
  return zero.data && memcmp(tensor_at(splat, 0), zero.data, splat->element.bytes) == 0;
}

// A copy of one value everywhere is that value, and a sum of zeros is zero.
bool fold_uniform_source(Fold *f) {
  const GatherOp *op = &f->op;
  Value source = op->operands[op_source_role(op)], scalar = {0};
  Tensor splat;
  bool is_constant = tensor_of_value(source, &splat) && splat.layout == LAYOUT_SPLAT;
  if (ir_is(ir_producer(source), "tensor.splat"))
    scalar = ir_operand(ir_producer(source), 0);
  if ((!is_constant && !scalar.ptr) || !f->shapes_are_proven || op_has(op, ROLE_WEIGHTS) ||
      op->accumulates || op->is_wide || (op->has_padding && !is_constant) ||
      op->kind->action == ACTION_SPARSE_GRADIENT || !fold_no_index_can_fail(f))
    return false;
  bool gives_zeros =
      !op_copies(op) || (op->out_of_range == RANGE_ZERO && !fold_indices_are_valid(f));
  OpShapes shapes = f->shapes;
  if ((gives_zeros && !(is_constant && is_zero(&splat))) || !rules_infer(op, &shapes, NULL))
    return false;
  const Shape *shape = &shapes.results[0];
  if (is_constant && shape_is_static(shape)) {
    if (shape_product(shape, 0, shape->rank).low == 0 ||
        cost_of_shape(shape, splat.element.bytes) == UNBOUNDED)
      return false;
    f->results[0] = constants_build_splat(&f->b, &splat, shape);
    return f->results[0].ptr;
  }
  if (is_constant && constants_has_scalars(&splat.element))
    scalar = constants_build_scalar(&f->b, &splat, 0);
  if (!scalar.ptr)
    return false;
  Value sizes[MAX_RANK];
  for (int d = 0; d < shape->rank; d++)
    sizes[d] = sizes_of_operands(&f->b, op, &f->rule, f->rule.results[0].at[d]);
  f->results[0] = build_splat(&f->b, shape->rank, sizes, scalar);
  return true;
}
