#include "reference/regions.h"

#include <stdlib.h>

static bool allocate(Step *step, intptr_t count, Passed *out_passed) {
  Tensor *tensors = calloc(count + 1, sizeof *tensors);
  *out_passed = (Passed){.count = tensors ? count : 0, .at = tensors};
  return tensors || FAIL_FOR_MEMORY(step->error);
}

bool passed_create(Step *step, intptr_t first, Passed *out_passed) {
  if (!allocate(step, mlirOperationGetNumOperands(step->op) - first, out_passed))
    return false;
  for (intptr_t i = 0; i < out_passed->count; i++)
    out_passed->at[i] = tensor_borrow(step_operand(step, first + i));
  return true;
}

void passed_destroy(Passed *passed) {
  for (intptr_t i = 0; i < passed->count; i++)
    tensor_destroy(&passed->at[i]);
  free(passed->at);
  *passed = (Passed){0};
}

bool passed_finish(Step *step, bool ok, Passed *passed) {
  intptr_t results = mlirOperationGetNumResults(step->op);
  ok = ok && (!results || step_define_results(step, passed->at + passed->count - results));
  passed_destroy(passed);
  return ok;
}

bool region_enter(Step *step, MlirBlock block, const Points *points, Passed *passed,
                  MlirOperation *out_terminator) {
  int counters = points ? points->rank : 0;
  intptr_t arguments = mlirBlockGetNumArguments(block);
  for (int i = 0; i < counters; i++)
    if (!step_define_integer(step, mlirBlockGetArgument(block, i), points->at[i]))
      return false;
  for (intptr_t i = counters; passed && i < arguments; i++) {
    Tensor *argument = step_define(step, mlirBlockGetArgument(block, i));
    Tensor *given = &passed->at[passed->count - arguments + i];
    if (!argument)
      return false;
    *argument = *given;
    given->owns_data = false;
  }
  return step->run_block(step, block, out_terminator);
}

static void release(Step *step, MlirValue value) {
  Tensor *tensor = table_find(step->values, value.ptr);
  if (tensor)
    tensor_destroy(tensor);
}

void region_leave(Step *step, MlirBlock block) {
  for (intptr_t i = 0; i < mlirBlockGetNumArguments(block); i++)
    release(step, mlirBlockGetArgument(block, i));
  FOR_EACH_OP(op, block)
    for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++)
      release(step, mlirOperationGetResult(op, i));
}

// A borrowed result may show elements that the block is about to free, so it is copied. A borrowed
// argument came from outside, unless this terminator has already given its elements away.
static bool give(Step *step, MlirOperation terminator, intptr_t which, Tensor *given) {
  MlirValue value = ir_operand(terminator, which);
  MlirOperation producer = ir_producer(value);
  Tensor *tensor = table_find(step->values, value.ptr);
  bool is_local = mlirBlockEqual(mlirOperationGetBlock(terminator),
                                 producer.ptr ? mlirOperationGetBlock(producer)
                                              : mlirBlockArgumentGetOwner(value));
  bool is_given_away = false;
  for (intptr_t i = 0; i < which; i++)
    is_given_away |= given[i].owns_data && given[i].data == tensor->data;
  if (is_given_away || (is_local && producer.ptr && !tensor->owns_data))
    return tensor_create_dense_copy(tensor, &given[which], step->error);
  given[which] = is_local ? *tensor : tensor_borrow(tensor);
  tensor->owns_data &= !is_local;
  return true;
}

bool region_run(Step *step, MlirBlock block, const Points *points, Passed *passed) {
  MlirOperation terminator;
  if (!region_enter(step, block, points, passed, &terminator))
    return false;
  passed_destroy(passed);
  bool ok = allocate(step, mlirOperationGetNumOperands(terminator), passed);
  for (intptr_t i = 0; ok && i < passed->count; i++)
    ok = give(step, terminator, i, passed->at);
  region_leave(step, block);
  return ok;
}
