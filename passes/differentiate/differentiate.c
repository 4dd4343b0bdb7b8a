// Copies the function, and walks its ops backwards.
#include "passes/differentiate/differentiate.h"
#include "dialect/calls.h"
#include "dialect/shim.h"
#include "dialect/types.h"
#include "passes/differentiate/activity.h"
#include "passes/differentiate/adjoints.h"
#include "passes/ops/inline_calls.h"

#include <stdlib.h>
#include <string.h>

static bool walk_backwards(Tape *tape, MlirBlock body, MlirOperation end) {
  MlirOperation last = shim_previous_op(end);
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(end); i++) {
    Value result = ir_operand(end, i);
    if (activity_is_real(result))
      tape_add(tape, result,
               mlirBlockAddArgument(body, type_without_bounds(type_of(result)), tape->b.location));
  }
  for (MlirOperation op = last; op.ptr; op = shim_previous_op(op))
    for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++) {
      const Adjoint *adjoint = tape_adjoint(tape, mlirOperationGetResult(op, i));
      tape->op = op;
      tape->b.location = mlirOperationGetLocation(op);
      if (adjoint && adjoint->dense.ptr && !adjoints_pass_on(tape, adjoint->dense))
        return false;
    }
  return true;
}

// Gives how many results it wrote, or 0 on failure.
static int collect_gradient(Tape *tape, Value argument, Value *out_results) {
  const Adjoint *adjoint = tape_adjoint(tape, argument);
  if (adjoint->rows.ptr && !adjoint->dense.ptr) {
    out_results[0] = adjoint->rows;
    out_results[1] = adjoint->values;
    return 2;
  }
  if (tape->wants_sparse && !adjoint->is_of_weights)
    return FAIL(&tape->error,
                "has no sparse gradient for argument %d: it needs a ranked argument that only "
                "takes and bags read",
                (int)mlirBlockArgumentGetArgNumber(argument));
  if (adjoint->rows.ptr)
    tape_add(tape, argument, tape_densify(tape, argument, adjoint->rows, adjoint->values));
  out_results[0] = adjoint->dense;
  return 1;
}

static bool finish(Tape *tape, MlirOperation function, int arguments, const bool *is_data) {
  MlirBlock body = ir_first_block(function);
  MlirOperation end = mlirBlockGetTerminator(body);
  intptr_t inputs = mlirBlockGetNumArguments(body), count = 0;
  Value *results = calloc(2 * inputs + 1, sizeof *results);
  MlirType *types = calloc(3 * inputs + 1, sizeof *types);
  bool ok = (results && types) || FAIL_FOR_MEMORY(&tape->error);
  tape->op = function;
  for (int i = 0; ok && i < arguments; i++) {
    int added =
        is_data[i] ? collect_gradient(tape, mlirBlockGetArgument(body, i), results + count) : 0;
    ok = added || !is_data[i];
    count += added;
  }
  if (ok) {
    for (intptr_t i = 0; i < inputs + count; i++)
      types[i] = type_of(i < inputs ? mlirBlockGetArgument(body, i) : results[i - inputs]);
    mlirOperationSetOperands(end, count, results);
    mlirOperationSetAttributeByName(function, ir_string("function_type"),
                                    mlirTypeAttrGet(mlirFunctionTypeGet(
                                        tape->b.context, inputs, types, count, types + inputs)));
    mlirOperationRemoveAttributeByName(function, ir_string("arg_attrs"));
    mlirOperationRemoveAttributeByName(function, ir_string("res_attrs"));
    erase_dead_ops(function);
  }
  free(results);
  free(types);
  return ok;
}

// Null if memory ran out.
static MlirAttribute gradient_name(MlirOperation function) {
  static const char SUFFIX[] = "_grad";
  MlirStringRef own = mlirStringAttrGetValue(ir_attribute(function, "sym_name"));
  char *bytes = malloc(own.length + sizeof SUFFIX);
  if (!bytes)
    return mlirAttributeGetNull();
  memcpy(mempcpy(bytes, own.data, own.length), SUFFIX, sizeof SUFFIX);
  MlirAttribute name = mlirStringAttrGet(mlirOperationGetContext(function),
                                         mlirStringRefCreate(bytes, own.length + strlen(SUFFIX)));
  free(bytes);
  return name;
}

static bool name_copy(Tape *tape, MlirOperation copy, MlirAttribute name, MlirOperation namesake) {
  if (!name.ptr)
    return FAIL_FOR_MEMORY(&tape->error);
  if (namesake.ptr)
    return FAIL(&tape->error, "cannot be differentiated: @%s exists already",
                ir_symbol_label(namesake).chars);
  mlirOperationSetAttributeByName(copy, ir_string("sym_name"), name);
  return true;
}

static bool differentiate_function(Calls *calls, MlirOperation function,
                                   const DifferentiateOptions *options) {
  Tape tape = {.wants_sparse = options->is_sparse,
               .wants_weights = options->has_weights,
               .b = builder_before(function),
               .adjoints = TABLE_OF(Adjoint)};
  MlirAttribute name = gradient_name(function);
  MlirOperation namesake = name.ptr ? calls_find(calls, name) : (MlirOperation){0};
  MlirOperation copy = tape.op = mlirOperationClone(function);
  inline_calls(calls, copy, false);
  MlirBlock body = ir_first_block(copy);
  builder_move_before(&tape.b, shim_last_op(body));
  int arguments = (int)mlirBlockGetNumArguments(body);
  bool *is_data = calloc(arguments + 1, sizeof *is_data);
  int count = is_data ? activity_find_data_arguments(&tape, body, is_data) : -1;
  if (count < 0)
    (void)FAIL_FOR_MEMORY(&tape.error);
  if (count == 0)
    error_set(&tape.error, "has no float argument that reaches a result as data");
  bool is_made = count > 0 && name_copy(&tape, copy, name, namesake) &&
                 walk_backwards(&tape, body, tape.b.before) &&
                 finish(&tape, copy, arguments, is_data);
  bool ok = is_made || (count == 0 && !*options->function) || ir_report(tape.op, &tape.error);
  if (is_made)
    mlirBlockInsertOwnedOperationAfter(mlirOperationGetBlock(function), function, copy);
  else
    mlirOperationDestroy(copy);
  free(is_data);
  table_destroy(&tape.adjoints, NULL);
  return ok;
}

static bool is_chosen(MlirOperation op, MlirOperation named) {
  return named.ptr ? mlirOperationEqual(op, named) : ir_is_public_function(op);
}

bool differentiate(MlirOperation module, const DifferentiateOptions *options) {
  Error error = {0};
  MlirOperation named = {0};
  if (*options->function) {
    named = ir_lookup(module, ir_string(options->function));
    error_set(&error, "has no function @%s", options->function);
    if (!ir_is(named, "func.func"))
      return ir_report(module, &error);
  }
  Calls calls = calls_create(module);
  bool is_within_limits = true, ok = true;
  FOR_EACH_OP(op, ir_first_block(module))
    is_within_limits =
        is_within_limits && (!is_chosen(op, named) || calls_check(&calls, op, &error));
  FOR_EACH_OP(op, ir_first_block(module))
    if (is_within_limits && is_chosen(op, named))
      ok &= differentiate_function(&calls, op, options);
  calls_destroy(&calls);
  return is_within_limits ? ok : ir_report_located(mlirOperationGetContext(module), &error);
}
