#include "reference/interpreter.h"

#include "dialect/calls.h"
#include "dialect/shim.h"
#include "dialect/support.h"
#include "dialect/types.h"
#include "reference/lifetimes.h"
#include "reference/number.h"
#include "reference/step.h"

#include <stdlib.h>
#include <string.h>

static bool fill_results(Step *step, const Evaluation *evaluation) {
  for (int i = 0; i < op_result_count(evaluation->op); i++) {
    int64_t sizes[MAX_RANK];
    shape_lowest_sizes(&evaluation->results[i], sizes);
    Tensor *result = step_create_result(step, i, evaluation->results[i].rank, sizes);
    if (!result)
      return false;
    memset(result->data, step->options->fill_failures_with,
           tensor_count(result) * result->element.bytes);
  }
  return true;
}

// Takes over the tensors, also on failure.
static bool define_results(Step *step, Tensor *tensors) {
  bool ok = true;
  for (intptr_t i = 0; i < mlirOperationGetNumResults(step->op); i++) {
    Tensor *result = step_define(step, mlirOperationGetResult(step->op, i));
    ok &= result != NULL;
    if (result)
      *result = tensors[i];
    else
      tensor_destroy(&tensors[i]);
  }
  return ok;
}

static bool evaluate_gather(Step *step, const GatherOp *op) {
  Evaluation evaluation = {0};
  evaluation_begin(step->op, op, &evaluation);
  for (int role = 0; role < ROLE_COUNT; role++)
    if (op_has(op, role))
      evaluation.operands[role] = *step_value(step, op->operands[role]);
  if (!evaluation_prepare(&evaluation, step->error))
    return false;
  if (step->options->observe)
    step->options->observe(step->options->context, &evaluation);
  if (step->options->fill_failures_with && !evaluation_check_indices(&evaluation, NULL))
    return fill_results(step, &evaluation);
  Tensor results[MAX_RESULTS];
  return evaluation_run(&evaluation, results, step->error) && define_results(step, results);
}

static bool evaluate_constant(Step *step) {
  Tensor *result = step_define(step, ir_result(step->op));
  return result && tensor_of_constant(ir_constant_value(ir_result(step->op)), result, step->error);
}

static bool run_function(const Step *caller, MlirOperation function, const Tensor *arguments,
                         Tensor *out_results);

static bool evaluate_call(Step *step) {
  intptr_t inputs = mlirOperationGetNumOperands(step->op);
  Tensor *tensors = calloc(inputs + mlirOperationGetNumResults(step->op) + 1, sizeof *tensors);
  if (!tensors)
    return FAIL_FOR_MEMORY(step->error);
  for (intptr_t i = 0; i < inputs; i++)
    tensors[i] = *step_operand(step, i);
  bool ok = run_function(step, calls_callee(step->calls, step->op), tensors, tensors + inputs) &&
            define_results(step, tensors + inputs);
  free(tensors);
  return ok;
}

static bool evaluate(Step *step) {
  for (intptr_t i = 0; i < mlirOperationGetNumResults(step->op); i++)
    if (!type_check_limits(mlirValueGetType(mlirOperationGetResult(step->op, i)), step->error))
      return false;
  GatherOp op;
  if (op_decode(step->op, &op))
    return evaluate_gather(step, &op);
  if (ir_is_constant(step->op))
    return evaluate_constant(step);
  static Evaluator (*const FINDERS[])(MlirOperation) = {arith_ops_find, tensor_ops_find,
                                                        linalg_ops_find};
  for (int i = 0; i < COUNT_OF(FINDERS); i++) {
    Evaluator evaluator = FINDERS[i](step->op);
    if (evaluator)
      return evaluator(step);
  }
  return FAIL_AS(step->error, ERROR_UNSUPPORTED, "the reference interpreter does not know '%s'",
                 ir_name_text(step->op).chars);
}

// Once for an op and all that is inside it, not for each element.
static bool check_supported(MlirOperation op, Error *error) {
  if (!support_check(op, ON_REFERENCE, error)) {
    error_set_as(error, error->kind, "'%s' op %s", ir_name_text(op).chars, error->text.chars);
    ir_locate(op, error);
    return false;
  }
  FOR_EACH_BLOCK(block, op)
    FOR_EACH_OP(inner, block)
      if (!check_supported(inner, error))
        return false;
  return true;
}

static bool run_block(Step *step, MlirBlock block, MlirOperation *out_terminator) {
  bool is_function = ir_is(mlirBlockGetParentOperation(block), "func.func");
  FOR_EACH_OP(op, block) {
    *out_terminator = op;
    Step inner = *step;
    inner.op = op;
    if (!ir_next(op).ptr)
      break;
    if (is_function && !check_supported(op, step->error))
      return false;
    if (ir_is(op, "func.call")) {
      if (!evaluate_call(&inner))
        return false;
    } else if (!evaluate(&inner)) {
      if (is_function)
        ir_locate(op, step->error);
      return false;
    }
    if (is_function && !lifetimes_pass(step->lifetimes, op, step->error))
      return false;
  }
  return true;
}

static bool bind_arguments(Step *step, MlirBlock body, const Tensor *arguments) {
  for (intptr_t i = 0; i < mlirBlockGetNumArguments(body); i++) {
    MlirValue argument = mlirBlockGetArgument(body, i);
    Shape shape = tensor_shape(&arguments[i]), declared = value_shape(argument);
    if (!shape_meet(&shape, &declared))
      return FAIL_AT(step->error, step->op, "argument %d of @%s has shape %s, but its type says %s",
                     (int)i, ir_symbol_label(step->op).chars, shape_text(&shape).chars,
                     shape_text(&declared).chars);
    Tensor *tensor = step_define(step, argument);
    if (!tensor)
      return false;
    *tensor = tensor_borrow(&arguments[i]);
  }
  return true;
}

// A result takes its tensor's data if it can, and a copy otherwise.
static bool hand_over(Step *step, MlirOperation terminator, Tensor *out_results) {
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(terminator); i++) {
    Tensor *tensor = table_find(step->values, ir_operand(terminator, i).ptr);
    if (tensor->owns_data) {
      out_results[i] = *tensor;
      tensor->owns_data = false;
    } else if (!tensor_create_dense_copy(tensor, &out_results[i], step->error)) {
      while (i-- > 0)
        tensor_destroy(&out_results[i]);
      return false;
    }
  }
  return true;
}

static void release_tensor(void *tensor) { tensor_destroy(tensor); }

static bool run_function(const Step *caller, MlirOperation function, const Tensor *arguments,
                         Tensor *out_results) {
  Table values = TABLE_OF(Tensor);
  Lifetimes lifetimes = lifetimes_create(&values);
  Step step = *caller;
  step.values = &values;
  step.lifetimes = &lifetimes;
  step.op = function;
  MlirBlock body = ir_first_block(function);
  MlirOperation terminator = {0};
  bool ok = bind_arguments(&step, body, arguments) && run_block(&step, body, &terminator) &&
            hand_over(&step, terminator, out_results);
  lifetimes_destroy(&lifetimes);
  table_destroy(&values, release_tensor);
  return ok;
}

bool interpreter_run(MlirOperation function, const InterpreterOptions *options,
                     const Tensor *arguments, Tensor *out_results, Error *error) {
  Calls calls = calls_create(mlirOperationGetParentOperation(function));
  Step outside = {.options = options, .run_block = run_block, .calls = &calls, .error = error};
  bool ok = calls_check(&calls, function, error) &&
            run_function(&outside, function, arguments, out_results);
  calls_destroy(&calls);
  return ok;
}
