#include "reference/step.h"

#include "dialect/types.h"
#include "reference/number.h"

Evaluator step_find_evaluator(MlirOperation op, const NamedEvaluator *known, int count) {
  for (int i = 0; i < count; i++)
    if (ir_is(op, known[i].name))
      return known[i].evaluator;
  return NULL;
}

const Tensor *step_value(const Step *step, MlirValue value) {
  return table_find(step->values, value.ptr);
}

int64_t step_integer(const Step *step, MlirValue value) {
  return number_index_at(step_value(step, value), 0);
}

Tensor *step_define(Step *step, MlirValue value) {
  Tensor *tensor = table_add(step->values, value.ptr);
  if (tensor)
    tensor_destroy(tensor);
  else
    (void)FAIL_FOR_MEMORY(step->error);
  return tensor;
}

bool step_define_integer(Step *step, MlirValue value, int64_t integer) {
  Tensor *scalar = step_define(step, value);
  if (!scalar || !tensor_create(element_of_value(value), 0, NULL, scalar, step->error))
    return false;
  number_set(scalar, 0, (Number){.integer = integer});
  return true;
}

bool step_define_results(Step *step, Tensor *tensors) {
  bool ok = true;
  for (intptr_t i = 0; i < mlirOperationGetNumResults(step->op); i++) {
    Tensor *result = step_define(step, mlirOperationGetResult(step->op, i));
    ok &= result != NULL;
    if (result)
      *result = tensors[i];
    else
      tensor_destroy(&tensors[i]);
    tensors[i].owns_data = false;
  }
  return ok;
}

bool step_check_result(Step *step, int which, int rank, const int64_t *sizes) {
  Shape shape = shape_of_sizes(rank, sizes);
  Shape declared = value_shape(mlirOperationGetResult(step->op, which));
  return shape_meet(&shape, &declared) ||
         FAIL(step->error, "the result has shape %s, but its type says %s",
              shape_text(&shape).chars, shape_text(&declared).chars);
}

Tensor *step_create_result(Step *step, int which, int rank, const int64_t *sizes) {
  MlirValue value = mlirOperationGetResult(step->op, which);
  Tensor *result = step_define(step, value);
  bool ok = result && tensor_create(element_of_value(value), rank, sizes, result, step->error) &&
            step_check_result(step, which, rank, sizes);
  return ok ? result : NULL;
}

Tensor *step_copy_to_result(Step *step, int which, const Tensor *initial) {
  Tensor *result = step_create_result(step, which, initial->rank, initial->sizes);
  if (result)
    tensor_copy(result, 0, initial, 0, tensor_count(initial));
  return result;
}

bool step_locate(const Step *step) {
  if (!*step->is_located)
    ir_locate(step->op, step->error);
  *step->is_located = true;
  return false;
}
