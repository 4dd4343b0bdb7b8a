#include "reference/step.h"

#include "dialect/types.h"

const Tensor *step_value(const Step *step, MlirValue value) {
  return table_find(step->values, value.ptr);
}

Tensor *step_define(Step *step, MlirValue value) {
  Tensor *tensor = table_add(step->values, value.ptr);
  if (tensor)
    tensor_destroy(tensor);
  else
    (void)FAIL_FOR_MEMORY(step->error);
  return tensor;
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
