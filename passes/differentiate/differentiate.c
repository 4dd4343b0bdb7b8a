// Copies the function, and walks its ops backwards.
#include "passes/differentiate/differentiate.h"
#include "dialect/calls.h"
#include "dialect/shim.h"
#include "dialect/types.h"
#include "passes/differentiate/adjoints.h"
#include "passes/ops/inline_calls.h"

#include <mlir-c/Diagnostics.h>
#include <stdlib.h>

static bool is_float(Value value) { return mlirTypeIsAFloat(ir_element_type(type_of(value))); }

// Whether the operand's elements flow into the op's results. Indices and weights do not count.
static bool carries_gradient(MlirOperation op, intptr_t operand) {
  if (ir_in_dialect(op, "gather"))
    return operand == 0;
  bool is_destination = (ir_is(op, "linalg.transpose") || ir_is(op, "linalg.add")) &&
                        operand == mlirOperationGetNumOperands(op) - 1;
  return !is_destination && is_float(ir_operand(op, operand));
}

// Ops with regions may use values from outside them.
static bool uses_varying(const Tape *tape, MlirOperation op) {
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++)
    if (carries_gradient(op, i) && tape_varies(tape, ir_operand(op, i)))
      return true;
  FOR_EACH_BLOCK(block, op)
    FOR_EACH_OP(inner, block)
      if (uses_varying(tape, inner))
        return true;
  return false;
}

static bool start_tracking(Tape *tape, Value value) {
  return !is_float(value) || table_add(&tape->adjoints, value.ptr) || FAIL_FOR_MEMORY(&tape->error);
}

static bool track_ops(Tape *tape, MlirBlock body) {
  FOR_EACH_OP(op, body)
    for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++)
      if (uses_varying(tape, op) && !start_tracking(tape, mlirOperationGetResult(op, i)))
        return false;
  return true;
}

static void mark_operands_needed(Tape *tape, MlirOperation op) {
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++)
    if (carries_gradient(op, i) && tape_varies(tape, ir_operand(op, i)))
      tape_adjoint(tape, ir_operand(op, i))->is_needed = true;
  FOR_EACH_BLOCK(block, op)
    FOR_EACH_OP(inner, block)
      mark_operands_needed(tape, inner);
}

static bool has_needed_result(const Tape *tape, MlirOperation op) {
  for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++) {
    const Adjoint *adjoint = tape_adjoint(tape, mlirOperationGetResult(op, i));
    if (adjoint && adjoint->is_needed)
      return true;
  }
  return false;
}

// Afterwards only what is computed from a data argument varies. Gives how many those are, or -1.
static int find_data_arguments(Tape *tape, MlirBlock body, bool *out_is_data) {
  int count = 0, arguments = (int)mlirBlockGetNumArguments(body);
  bool ok = true;
  for (int i = 0; i < arguments; i++)
    ok = ok && (!mlirTypeIsATensor(type_of(mlirBlockGetArgument(body, i))) ||
                start_tracking(tape, mlirBlockGetArgument(body, i)));
  ok = ok && track_ops(tape, body);
  for (MlirOperation op = shim_last_op(body); op.ptr; op = shim_previous_op(op))
    if (!ir_next(op).ptr || has_needed_result(tape, op))
      mark_operands_needed(tape, op);
  for (int i = 0; i < arguments; i++) {
    const Adjoint *adjoint = tape_adjoint(tape, mlirBlockGetArgument(body, i));
    count += out_is_data[i] = adjoint && adjoint->is_needed;
  }
  table_destroy(&tape->adjoints, NULL);
  for (int i = 0; i < arguments; i++)
    ok = ok && (!out_is_data[i] || start_tracking(tape, mlirBlockGetArgument(body, i)));
  return ok && track_ops(tape, body) ? count : -1;
}

static bool walk_backwards(Tape *tape, MlirBlock body, MlirOperation end) {
  MlirOperation last = shim_previous_op(end);
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(end); i++) {
    Value result = ir_operand(end, i);
    if (is_float(result))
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
  if (tape->wants_sparse)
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

static bool name_copy(Tape *tape, MlirOperation copy) {
  Text name = ir_symbol_text(copy);
  text_append(&name, "_grad");
  if (ir_lookup(mlirOperationGetParentOperation(copy), ir_string(name.chars)).ptr)
    return FAIL(&tape->error, "cannot be differentiated: @%s exists already", name.chars);
  mlirOperationSetAttributeByName(copy, ir_string("sym_name"),
                                  string_attribute(&tape->b, name.chars));
  return true;
}

static bool differentiate_function(MlirOperation function, const DifferentiateOptions *options) {
  Tape tape = {.wants_sparse = options->is_sparse,
               .b = builder_before(function),
               .adjoints = TABLE_OF(Adjoint)};
  if (!calls_check(function, &tape.error)) {
    mlirEmitError(mlirLocationUnknownGet(tape.b.context), tape.error.text.chars);
    return false;
  }
  MlirOperation copy = tape.op = mlirOperationClone(function);
  mlirBlockInsertOwnedOperationAfter(mlirOperationGetBlock(function), function, copy);
  inline_calls(copy);
  MlirBlock body = ir_first_block(copy);
  builder_move_before(&tape.b, shim_last_op(body));
  int arguments = (int)mlirBlockGetNumArguments(body);
  bool *is_data = calloc(arguments + 1, sizeof *is_data);
  int count = is_data ? find_data_arguments(&tape, body, is_data) : -1;
  if (count <= 0)
    error_set(&tape.error,
              count ? "ran out of memory" : "has no float argument that reaches a result as data");
  bool is_made = count > 0 && name_copy(&tape, copy) &&
                 walk_backwards(&tape, body, tape.b.before) &&
                 finish(&tape, copy, arguments, is_data);
  bool ok = is_made || (count == 0 && !*options->function) || ir_report(tape.op, &tape.error);
  if (!is_made)
    mlirOperationDestroy(copy);
  free(is_data);
  table_destroy(&tape.adjoints, NULL);
  return ok;
}

bool differentiate(MlirOperation module, const DifferentiateOptions *options) {
  if (*options->function) {
    MlirOperation function = ir_lookup(module, ir_string(options->function));
    Error error = {0};
    error_set(&error, "has no function @%s", options->function);
    return ir_is(function, "func.func") ? differentiate_function(function, options)
                                        : ir_report(module, &error);
  }
  bool ok = true;
  FOR_EACH_OP(op, ir_first_block(module))
    if (ir_is_public_function(op))
      ok &= differentiate_function(op, options);
  return ok;
}
