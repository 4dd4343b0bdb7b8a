#include "passes/differentiate/activity.h"

#include "dialect/shim.h"

bool activity_is_real(Value value) { return mlirTypeIsAFloat(ir_element_type(type_of(value))); }

// Complex numbers, like memory, are followed so that a path through them is refused.
// It would otherwise be missing from the gradient.
static bool may_vary(Value value) {
  return activity_is_real(value) || mlirTypeIsAComplex(ir_element_type(type_of(value)));
}

typedef enum { AS_DATA, AS_DATA_OR_WEIGHTS, IN_ANY_WAY } Ways;

// Whether the operand's elements flow into the op's results in one of those ways.
static bool carries_gradient(MlirOperation op, intptr_t operand, Ways ways) {
  GatherOp gather;
  if (op_decode(op, &gather))
    return operand == 0 || (operand == ROLE_DATA && gather.accumulates) ||
           (ways != AS_DATA && op_has(&gather, ROLE_WEIGHTS) &&
            operand == mlirOperationGetNumOperands(op) - 1);
  if (ir_is(op, "gather.dequantize"))
    return ways == IN_ANY_WAY && may_vary(ir_operand(op, operand));
  bool is_destination = (ir_is(op, "linalg.transpose") || ir_is(op, "linalg.add")) &&
                        operand == mlirOperationGetNumOperands(op) - 1;
  return !is_destination && may_vary(ir_operand(op, operand));
}

// Ops with regions may use values from outside them.
static bool uses_varying(const Tape *tape, MlirOperation root) {
  for (MlirOperation op = root; op.ptr; op = ir_next_under(root, op))
    for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++)
      if (carries_gradient(op, i, IN_ANY_WAY) && tape_varies(tape, ir_operand(op, i)))
        return true;
  return false;
}

static bool track(Tape *tape, Value value) {
  return !may_vary(value) || table_add(&tape->adjoints, value.ptr);
}

static bool track_outputs(Tape *tape, MlirOperation root) {
  bool ok = true;
  for (intptr_t i = 0; i < mlirOperationGetNumResults(root); i++)
    ok = ok && track(tape, mlirOperationGetResult(root, i));
  for (MlirOperation op = root; op.ptr; op = ir_next_under(root, op))
    for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++)
      ok = ok && (!mlirTypeIsAMemRef(type_of(ir_operand(op, i))) || track(tape, ir_operand(op, i)));
  return ok;
}

static bool track_from_arguments(Tape *tape, MlirBlock body, const bool *is_chosen) {
  bool ok = true;
  for (intptr_t i = 0; i < mlirBlockGetNumArguments(body); i++)
    ok = ok && (!is_chosen[i] || track(tape, mlirBlockGetArgument(body, i)));
  FOR_EACH_OP(op, body)
    ok = ok && (!uses_varying(tape, op) || track_outputs(tape, op));
  return ok;
}

static void mark_operands_needed(Tape *tape, MlirOperation root) {
  for (MlirOperation op = root; op.ptr; op = ir_next_under(root, op))
    for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++)
      if (carries_gradient(op, i, tape->wants_weights ? AS_DATA_OR_WEIGHTS : AS_DATA) &&
          tape_varies(tape, ir_operand(op, i)))
        tape_adjoint(tape, ir_operand(op, i))->is_needed = true;
}

static bool is_needed(const Tape *tape, Value value) {
  const Adjoint *adjoint = tape_adjoint(tape, value);
  return adjoint && adjoint->is_needed;
}

static bool has_needed_result(const Tape *tape, MlirOperation op) {
  for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++)
    if (is_needed(tape, mlirOperationGetResult(op, i)))
      return true;
  return false;
}

int activity_find_data_arguments(Tape *tape, MlirBlock body, bool *out_is_data) {
  int count = 0, arguments = (int)mlirBlockGetNumArguments(body);
  for (int i = 0; i < arguments; i++) {
    Value argument = mlirBlockGetArgument(body, i);
    out_is_data[i] = mlirTypeIsATensor(type_of(argument)) && activity_is_real(argument);
  }
  if (!track_from_arguments(tape, body, out_is_data))
    return -1;
  MlirOperation end = shim_last_op(body);
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(end); i++)
    if (activity_is_real(ir_operand(end, i)) && tape_varies(tape, ir_operand(end, i)))
      tape_adjoint(tape, ir_operand(end, i))->is_needed = true;
  for (MlirOperation op = end; op.ptr; op = shim_previous_op(op))
    if (has_needed_result(tape, op))
      mark_operands_needed(tape, op);
  for (int i = 0; i < arguments; i++) {
    out_is_data[i] &= is_needed(tape, mlirBlockGetArgument(body, i));
    count += out_is_data[i];
  }
  table_destroy(&tape->adjoints, NULL);
  return track_from_arguments(tape, body, out_is_data) ? count : -1;
}
