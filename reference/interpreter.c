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

static bool evaluate_gather(Step *step) {
  GatherOp op;
  Evaluation evaluation = {0};
  op_decode(step->op, &op);
  evaluation_begin(step->op, &op, &evaluation);
  for (int role = 0; role < ROLE_COUNT; role++)
    if (op_has(&op, role))
      evaluation.operands[role] = *step_value(step, op.operands[role]);
  if (!evaluation_prepare(&evaluation, step->error))
    return false;
  if (step->options->observe)
    step->options->observe(step->options->context, &evaluation);
  if (step->options->fill_failures_with && !evaluation_check_indices(&evaluation, NULL))
    return fill_results(step, &evaluation);
  Tensor results[MAX_RESULTS];
  return evaluation_run(&evaluation, results, step->error) && step_define_results(step, results);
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
            step_define_results(step, tensors + inputs);
  free(tensors);
  return ok;
}

static Evaluator find_evaluator(MlirOperation op) {
  static Evaluator (*const FINDERS[])(MlirOperation) = {
      arith_ops_find, tensor_ops_find,  linalg_ops_find,   filling_ops_find,
      index_ops_find, control_ops_find, parallel_ops_find, dequantize_find};
  GatherOp gather;
  Evaluator found = op_decode(op, &gather)   ? evaluate_gather
                    : ir_is_constant(op)     ? evaluate_constant
                    : ir_is(op, "func.call") ? evaluate_call
                                             : NULL;
  for (int i = 0; !found && i < COUNT_OF(FINDERS); i++)
    found = FINDERS[i](op);
  return found;
}

// For an op and all that is inside it, so that a refusal does not depend on the inputs.
static bool check_supported(Step step) {
  Error *error = step.error;
  MlirOperation root = step.op;
  for (; step.op.ptr; step.op = ir_next_under(root, step.op))
    if (!support_check(step.op, ON_REFERENCE, error)) {
      error_set_as(error, error->kind, "'%s' op %s", ir_name_text(step.op).chars,
                   error->text.chars);
      return step_locate(&step);
    }
  return true;
}

static bool prepare(Step *step, bool is_outermost, Evaluator *out_evaluator) {
  if (is_outermost && !check_supported(*step))
    return false;
  for (intptr_t i = 0; i < mlirOperationGetNumResults(step->op); i++)
    if (!type_check_limits(mlirValueGetType(mlirOperationGetResult(step->op, i)), step->error))
      return false;
  *out_evaluator = find_evaluator(step->op);
  return *out_evaluator ||
         FAIL_AS(step->error, ERROR_UNSUPPORTED, "the reference interpreter does not know '%s'",
                 ir_name_text(step->op).chars);
}

// The first operand is left out, since an op may read little of it.
static void count_effort(const Step *step, Effort *effort) {
  enum { ELEMENTS_IN_A_UNIT = 8 };
  int64_t elements = 0;
  for (intptr_t i = 1; i < mlirOperationGetNumOperands(step->op); i++)
    elements += tensor_count(step_operand(step, i));
  for (intptr_t i = 0; i < mlirOperationGetNumResults(step->op); i++)
    elements += tensor_count(step_value(step, mlirOperationGetResult(step->op, i)));
  effort->spent += 1 + elements / ELEMENTS_IN_A_UNIT;
}

static bool run_op(Step *step, bool is_outermost) {
  Evaluator *evaluator = (Evaluator *)table_add(step->evaluators, step->op.ptr);
  if (!evaluator)
    return FAIL_FOR_MEMORY(step->error);
  if (!(*evaluator || prepare(step, is_outermost, evaluator)) || !(*evaluator)(step))
    return false;
  if (step->options->effort)
    count_effort(step, step->options->effort);
  return !is_outermost || lifetimes_pass(step->lifetimes, step->op, step->error);
}

static bool run_block(Step *step, MlirBlock block, MlirOperation *out_terminator) {
  bool is_function = ir_is(mlirBlockGetParentOperation(block), "func.func");
  FOR_EACH_OP(op, block) {
    *out_terminator = op;
    Step inner = *step;
    inner.op = op;
    if (ir_next(op).ptr && !support_passes_over(op) && !run_op(&inner, is_function))
      return step_locate(&inner);
  }
  return true;
}

static bool bind_arguments(Step *step, MlirBlock body, const Tensor *arguments) {
  for (intptr_t i = 0; i < mlirBlockGetNumArguments(body); i++) {
    MlirValue argument = mlirBlockGetArgument(body, i);
    Shape shape = tensor_shape(&arguments[i]), declared = value_shape(argument);
    if (!shape_meet(&shape, &declared))
      return FAIL(step->error, "argument %d of @%s has shape %s, but its type says %s", (int)i,
                  ir_symbol_label(step->op).chars, shape_text(&shape).chars,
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
  return ok || step_locate(&step);
}

bool interpreter_run(MlirOperation function, const InterpreterOptions *options,
                     const Tensor *arguments, Tensor *out_results, Error *error) {
  Calls calls = calls_create(mlirOperationGetParentOperation(function));
  Table evaluators = TABLE_OF(Evaluator);
  bool is_located = false;
  Step outside = {.options = options,
                  .run_block = run_block,
                  .calls = &calls,
                  .evaluators = &evaluators,
                  .error = error,
                  .is_located = &is_located};
  bool ok = calls_check(&calls, function, error) &&
            run_function(&outside, function, arguments, out_results);
  table_destroy(&evaluators, NULL);
  calls_destroy(&calls);
  return ok;
}

bool interpreter_run_ops(int count, const MlirOperation *ops, Tensor *out_result, Error *error) {
  Table values = TABLE_OF(Tensor), evaluators = TABLE_OF(Evaluator);
  Lifetimes lifetimes = lifetimes_create(&values);
  bool is_located = false, ok = true;
  Step step = {.options = &(InterpreterOptions){0},
               .run_block = run_block,
               .values = &values,
               .lifetimes = &lifetimes,
               .evaluators = &evaluators,
               .error = error,
               .is_located = &is_located};
  for (int i = 0; ok && i < count; i++) {
    step.op = ops[i];
    ok = check_supported(step) && run_op(&step, false);
  }
  ok = ok && tensor_create_dense_copy(step_value(&step, ir_result(step.op)), out_result, error);
  lifetimes_destroy(&lifetimes);
  table_destroy(&values, release_tensor);
  table_destroy(&evaluators, NULL);
  return ok;
}
