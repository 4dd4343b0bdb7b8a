#include "passes/lower/entries.h"

#include "dialect/shim.h"
#include "dialect/types.h"
#include "passes/fusion/choose.h"
#include "passes/fusion/structured_ops.h"
#include "passes/lower/batches.h"
#include "passes/lower/boundary.h"
#include "passes/lower/dequantize.h"
#include "passes/lower/functions.h"
#include "passes/lower/gather_ops.h"
#include "passes/ops/inline_calls.h"
#include "passes/target/buffers.h"
#include "passes/target/values.h"
#include "passes/target/walk.h"
#include "passes/upstream/admit.h"
#include "passes/upstream/control_flow.h"
#include "passes/upstream/stock.h"
#include "passes/upstream/tensor_ops.h"

// A failure does not return.
static Value all_passed(Lowering *l) { return truth(l->b, true); }

static bool fill_from_constant(Lowering *l, MlirAttribute constant, Buffer *buffer) {
  Buffer stored;
  if (!buffer_of_constant(l, constant, &stored))
    return false;
  if (stored.rank == buffer->rank) {
    *buffer = stored;
  } else {
    *buffer = buffer_create(l, buffer->element, buffer->rank, buffer->sizes);
    walk_fill(l, buffer, &stored);
  }
  return true;
}

// Constants, empty tensors and deferred tables get memory only when someone reads it.
static bool read_tensor(Lowering *l, Value tensor, Buffer *buffer) {
  MlirOperation producer = ir_producer(tensor);
  if (ir_is_constant(producer)) {
    if (!fill_from_constant(l, ir_constant_value(tensor), buffer))
      return false;
  } else if (lowering_deferral(l, producer)) {
    if (!structured_ops_store(l, tensor, buffer))
      return false;
  } else if (ir_is(producer, "tensor.empty")) {
    *buffer = buffer_create(l, buffer->element, buffer->rank, buffer->sizes);
    buffer_clear(l, buffer);
  } else {
    values_borrow(l, tensor, buffer);
    return true;
  }
  if (mlirBlockEqual(mlirOperationGetBlock(producer), l->b->block))
    *(Buffer *)lowering_record(l, &l->buffers, tensor.ptr) = *buffer;
  return true;
}

static bool place_tensor(Lowering *l, Value tensor, const Buffer *shape, Placement *out_placement) {
  (void)shape;
  const Placement *placement = table_find(&l->placements, tensor.ptr);
  if (placement)
    *out_placement = *placement;
  return placement;
}

static const Frame IN_AN_ENTRY = {.all_passed = all_passed,
                                  .read_tensor = read_tensor,
                                  .place_tensor = place_tensor,
                                  .release = memory_release_to_runtime,
                                  .is_entry = true};

static bool lower_op(Lowering *l) {
  batches_prepare(l);
  if (ir_is(l->op, "gather.dequantize"))
    return dequantize_lower(l);
  if (ir_in_dialect(l->op, "gather"))
    return gather_ops_lower(l);
  OpLowering lower = tensor_ops_lowering(l->op);
  lower = lower ? lower : structured_ops_lowering(l->op);
  lower = lower ? lower : control_flow_lowering(l->op);
  return lower ? lower(l) : stock_leave(l);
}

static bool lower_body(Lowering *l) {
  MlirBlock body = ir_first_block(l->function);
  MlirOperation first = mlirBlockGetFirstOperation(body);
  choose_deferred_ops(l);
  if (!boundary_read_arguments(l))
    return false;
  // It only holds a place, since the first op may be replaced.
  MlirOperation arguments_end = CREATE(l->b, "arith.constant", .type = int_type(l->b, 32),
                                       .attributes = {{"value", i32_attribute(l->b, 0)}});
  if (!function_lower_ops(l, first, lower_op, NULL) || !boundary_write_results(l))
    return false;
  function_erase_replaced(l);
  builder_move_before(l->b, arguments_end);
  for (intptr_t i = 0; i < mlirBlockGetNumArguments(body); i++)
    function_give_tensor_if_used(l, mlirBlockGetArgument(body, i));
  boundary_finish(l);
  return true;
}

// They would reach LLVM, as another linkage or data layout, or pass for our own marks.
static void remove_discardable_attributes(MlirOperation op) {
  for (intptr_t i = mlirOperationGetNumDiscardableAttributes(op); i-- > 0;)
    mlirOperationRemoveDiscardableAttributeByName(
        op, mlirIdentifierStr(mlirOperationGetDiscardableAttribute(op, i).name));
}

static void drop(MlirOperation op) {
  bool holds_a_gather = false;
  for (MlirOperation inner = op; inner.ptr && !ir_is(op, "func.func");
       inner = ir_next_under(op, inner))
    holds_a_gather |= ir_in_dialect(inner, "gather");
  if (holds_a_gather)
    shim_emit_warning(mlirOperationGetLocation(op),
                      "this is dropped with its gather ops: only the public 'func.func' ops of the "
                      "outer module become entries");
  mlirOperationDestroy(op);
}

static bool lower_functions(MlirOperation module, const LowerOptions *options) {
  Lowering l = lowering_create(module, options);
  l.frame = &IN_AN_ENTRY;
  bool ok = true;
  FOR_EACH_OP(op, ir_first_block(module))
    ok = ok && function_lower(&l, op, lower_body);
  lowering_destroy(&l);
  return ok;
}

bool lower_to_entries(MlirOperation module, const LowerOptions *options) {
  if (!inline_into_public_functions(module))
    return false;
  for (MlirOperation op = shim_last_op(ir_first_block(module)), previous; op.ptr; op = previous) {
    previous = shim_previous_op(op);
    if (ir_is_public_function(op))
      remove_discardable_attributes(op);
    else
      drop(op);
  }
  remove_discardable_attributes(module);
  mlirOperationSetAttributeByName(module, ir_string(HAS_ENTRIES),
                                  mlirUnitAttrGet(mlirOperationGetContext(module)));
  if (!admit_ops(module, options->backend) ||
      (options->target->has_own_memory && !control_flow_unpack_tensors(module)) ||
      !functions_check_names(module) || !lower_functions(module, options))
    return false;
  shim_replace_types(module, type_without_bounds);
  return true;
}
