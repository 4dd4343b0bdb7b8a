// Walks each function and hands its ops to their lowerings.
#include "passes/lower/lower.h"
#include "dialect/calls.h"
#include "dialect/shim.h"
#include "dialect/types.h"
#include "passes/emit/scalars.h"
#include "passes/lower/entry.h"
#include "passes/lower/gather_ops.h"
#include "passes/ops/inline_calls.h"
#include "passes/target/buffers.h"
#include "passes/target/target.h"
#include "passes/target/values.h"
#include "passes/upstream/elementwise_ops.h"
#include "passes/upstream/fusion.h"
#include "passes/upstream/tensor_ops.h"

#include <mlir-c/Diagnostics.h>

static bool touches_tensors(MlirOperation op) {
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++)
    if (mlirTypeIsATensor(type_of(ir_operand(op, i))))
      return true;
  for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++)
    if (mlirTypeIsATensor(type_of(mlirOperationGetResult(op, i))))
      return true;
  return false;
}

// Upstream crashes on a resource of rank 0, and reads past the end of a short one.
static bool hold_resources(Lowering *l) {
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(l->op); i++) {
    Value operand = ir_operand(l->op, i);
    MlirAttribute constant = ir_constant_value(operand);
    Buffer buffer;
    if (!constant.ptr || !mlirAttributeIsADenseResourceElements(constant))
      continue;
    if (!values_get(l, operand, &buffer))
      return false;
    mlirOperationSetOperand(l->op, i, values_as_tensor(l, &buffer, type_of(operand)));
  }
  return true;
}

// An entry's op that has no lowering here stays for upstream's passes, if they can finish it.
static bool leave_to_upstream(Lowering *l) {
  static const char *const DIALECTS[] = {"arith",  "math",   "complex", "index",
                                         "affine", "linalg", "scf",     "tensor"};
  if (ir_is(l->op, "func.return") || ir_is_constant(l->op))
    return true;
  bool is_known_dialect = false;
  for (int i = 0; i < COUNT_OF(DIALECTS); i++)
    is_known_dialect |= ir_in_dialect(l->op, DIALECTS[i]);
  if (!is_known_dialect)
    return FAIL(&l->error, "cannot be compiled: it is neither a gather op nor one that we lower");
  if (scalar_may_trap(l->op) && !mlirTypeIsAShaped(type_of(ir_result(l->op)))) {
    Value operands[] = {ir_operand(l->op, 0), ir_operand(l->op, 1)};
    mlirValueReplaceAllUsesOfWith(ir_result(l->op), scalar_emit(l->b, l->op, operands));
  }
  if (!touches_tensors(l->op)) {
    lowering_mark_module(l, HAS_SCALAR_OPS);
    return true;
  }
  if (l->target->is_device)
    return FAIL(&l->error, "cannot be compiled for a GPU; use the cpu back end");
  lowering_mark_module(l, HAS_TENSOR_OPS);
  l->shapes_need_data = true;
  return elementwise_ops_check_shapes(l) && hold_resources(l);
}

static bool lower_op(Lowering *l) {
  OpLowering lower = gather_ops_lowering(l->op);
  if (!l->is_entry)
    return !lower || lower(l);
  for (intptr_t i = 0; i < mlirOperationGetNumResults(l->op); i++)
    if (!type_check_limits(type_of(mlirOperationGetResult(l->op, i)), &l->error))
      return false;
  if (fusion_defer(l->op))
    return true;
  lower = lower ? lower : tensor_ops_lowering(l->op);
  lower = lower ? lower : elementwise_ops_lowering(l->op);
  return lower ? lower(l) : leave_to_upstream(l);
}

static bool lower_from(Lowering *l, MlirOperation first) {
  for (MlirOperation op = first, next; op.ptr; op = next) {
    next = ir_next(op);
    l->op = op;
    l->b->location = mlirOperationGetLocation(op);
    builder_move_before(l->b, op);
    if (!lower_op(l))
      return false;
    if (!table_find(&l->replaced, op.ptr))
      FOR_EACH_BLOCK(block, op)
        if (!lower_from(l, mlirBlockGetFirstOperation(block)))
          return false;
  }
  return true;
}

static void give_tensor_if_used(Lowering *l, Value value) {
  const Buffer *buffer = table_find(&l->buffers, value.ptr);
  if (buffer && buffer->bytes.ptr && ir_is_used(value))
    mlirValueReplaceAllUsesOfWith(value, values_as_tensor(l, buffer, type_of(value)));
}

// From the last to the first, so that only the ops which stay count as users.
static void erase_replaced(Lowering *l, MlirOperation root, Table *erased) {
  FOR_EACH_BLOCK(block, root)
    for (MlirOperation op = shim_last_op(block), previous; op.ptr; op = previous) {
      previous = shim_previous_op(op);
      bool *is_erased = table_find(erased, op.ptr);
      if (!table_find(&l->replaced, op.ptr) || is_erased) {
        erase_replaced(l, op, erased);
        continue;
      }
      builder_move_before(l->b, op);
      l->b->location = mlirOperationGetLocation(op);
      for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++)
        give_tensor_if_used(l, mlirOperationGetResult(op, i));
      // A new op may get this one's address.
      lowering_record(l, erased, op.ptr);
      mlirOperationDestroy(op);
    }
}

static bool lower_body(Lowering *l) {
  MlirBlock body = ir_first_block(l->function);
  MlirOperation first = mlirBlockGetFirstOperation(body), arguments_end = {0};
  builder_move_before(l->b, first);
  if (l->is_entry) {
    if (!entry_read_arguments(l))
      return false;
    arguments_end = ir_producer(BUILD(l->b, "arith.constant", .type = int_type(l->b, 32),
                                      .attributes = {{"value", i32_attribute(l->b, 0)}}));
  }
  if (!lower_from(l, first))
    return false;
  for (MlirBlock block = ir_next_block(body); block.ptr; block = ir_next_block(block))
    if (!lower_from(l, mlirBlockGetFirstOperation(block)))
      return false;
  if (l->is_entry && !entry_write_results(l))
    return false;
  Table erased = TABLE_OF(bool);
  erase_replaced(l, l->function, &erased);
  table_destroy(&erased, NULL);
  if (l->is_entry) {
    builder_move_before(l->b, arguments_end);
    for (intptr_t i = 0; i < mlirBlockGetNumArguments(body); i++)
      give_tensor_if_used(l, mlirBlockGetArgument(body, i));
    entry_finish(l);
  } else if (l->replaced.count) {
    memory_release_all(l);
    erase_dead_ops(l->function);
  }
  return !l->is_out_of_memory || FAIL(&l->error, "ran out of memory or of kernel arguments");
}

static bool lower_function(Lowering *l, MlirOperation function) {
  Table constants = TABLE_OF(Value);
  Builder b = builder_before(function);
  b.constants = &constants;
  b.constant_block = ir_first_block(function);
  l->b = &b;
  l->op = l->function = function;
  l->shapes_need_data = false;
  bool ok = lower_body(l) || ir_report(l->op, &l->error);
  Table *tables[] = {&constants, &l->buffers, &l->allocations, &l->replaced, &l->claimed};
  for (int i = 0; i < COUNT_OF(tables); i++)
    table_destroy(tables[i], NULL);
  l->b = NULL;
  return ok;
}

static bool lower_module(MlirOperation module, const LowerOptions *options, bool to_entries) {
  Lowering l = lowering_create(module, options);
  l.is_entry = to_entries;
  bool ok = true;
  FOR_EACH_OP(op, ir_first_block(module)) {
    if (ok && ir_is(op, "builtin.module"))
      ok = lower_module(op, options, to_entries);
    else if (ok && ir_attribute(op, "function_type").ptr && ir_first_block(op).ptr)
      ok = lower_function(&l, op);
  }
  lowering_destroy(&l);
  return ok;
}

static bool lower_and_strip(MlirOperation module, const LowerOptions *options, bool to_entries) {
  if (!lower_module(module, options, to_entries))
    return false;
  shim_replace_types(module, type_without_bounds);
  return true;
}

bool lower_in_place(MlirOperation module, const LowerOptions *options) {
  return lower_and_strip(module, options, false);
}

bool lower_to_entries(MlirOperation module, const LowerOptions *options) {
  if (!inline_into_public_functions(module))
    return false;
  FOR_EACH_OP(op, ir_first_block(module))
    if (!ir_is_public_function(op))
      mlirOperationDestroy(op);
  mlirOperationSetAttributeByName(module, ir_string(HAS_ENTRIES),
                                  mlirUnitAttrGet(mlirOperationGetContext(module)));
  return lower_and_strip(module, options, true);
}
