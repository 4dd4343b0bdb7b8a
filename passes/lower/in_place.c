// Any op with regions that we do not know may be isolated from what is around it. So each is a
// scope of its own, as a function is.
#include "passes/lower/in_place.h"

#include "dialect/into.h"
#include "dialect/shim.h"
#include "dialect/types.h"
#include "passes/linalg/to_linalg.h"
#include "passes/lower/dequantize.h"
#include "passes/lower/functions.h"
#include "passes/lower/gather_ops.h"
#include "passes/lower/host_frame.h"
#include "passes/lower/self_contained.h"
#include "passes/target/buffers.h"
#include "passes/target/c_library.h"
#include "passes/target/checks.h"
#include "passes/target/memrefs.h"

static bool is_scope(MlirOperation op) {
  return ir_first_block(op).ptr && !ir_in_dialect(op, "scf") && !ir_in_dialect(op, "affine") &&
         !ir_in_dialect(op, "linalg") && !ir_in_dialect(op, "tensor");
}

// The scope's own ops, and no inner scope's.
#define FOR_EACH_OWN_OP(op, scope)                                                                 \
  for (MlirOperation op = ir_next_under(scope, scope); (op).ptr;                                   \
       (op) = is_scope(op) ? ir_next_beyond(scope, op) : ir_next_under(scope, op))

// After a failure the host reads zeros, or the data that was to be added to, and not whatever the
// memory held.
static void finish_result(Lowering *l, const Buffer *result, bool holds_data) {
  EMIT_IF(l->b, bit_and(l->b, truth(l->b, !holds_data), logical_not(l->b, check_all_passed(l))))
    buffer_clear(l, result);
  // The runtime may have written it through its bare address, which is no use that upstream sees.
  prefetch(l->b, result->bytes, number(l->b, 0), PREFETCH_FAR);
}

static bool lower_gather(Lowering *l) {
  GatherOp op;
  bool has_destinations = into_decode(l->op, &op) || !op_decode(l->op, &op);
  if (!gather_ops_lower(l))
    return false;
  for (int i = 0; i < op_result_count(&op); i++) {
    const Buffer *result = has_destinations
                               ? &l->destinations[i].buffer
                               : table_find(&l->buffers, mlirOperationGetResult(l->op, i).ptr);
    if (result)
      finish_result(l, result, op.accumulates);
    if (has_destinations)
      memrefs_close_destination(l, i);
  }
  if (has_destinations && mlirOperationGetNumResults(l->op) > 0)
    mlirValueReplaceAllUsesOfWith(ir_result(l->op), l->destinations[0].buffer.sizes[0]);
  lowering_record(l, &l->replaced, l->op.ptr);
  return true;
}

static bool lower_dequantize(Lowering *l) {
  if (!dequantize_lower(l))
    return false;
  finish_result(l, table_find(&l->buffers, ir_result(l->op).ptr), false);
  return true;
}

// Upstream would print its message on standard output, and abort before that is flushed.
static void abort_for_assertion(Lowering *l) {
  EMIT_IF(l->b, logical_not(l->b, ir_operand(l->op, 0)))
    abort_with(l, lowering_string(l, mlirStringAttrGetValue(ir_attribute(l->op, "msg"))));
  lowering_record(l, &l->replaced, l->op.ptr);
}

static bool lower_op(Lowering *l) {
  if (l->options->aborts && l->names_symbols && ir_is(l->op, "cf.assert") &&
      ir_attribute(l->op, CHECKS_A_GATHER).ptr)
    abort_for_assertion(l);
  if (!ir_in_dialect(l->op, "gather"))
    return true;
  OpLowering lower = ir_is(l->op, "gather.dequantize") ? lower_dequantize : lower_gather;
  return l->names_symbols ? lower(l) : self_contained_lower(l, lower);
}

static bool lower_own_ops(Lowering *l) {
  FOR_EACH_BLOCK(block, l->function) {
    table_destroy(l->b->constants, NULL);
    l->b->constant_block = block;
    if (!function_lower_ops(l, mlirBlockGetFirstOperation(block), lower_op, is_scope))
      return false;
  }
  l->b->constants = NULL;
  function_erase_replaced(l);
  memory_release_all(l);
  erase_dead_ops(l->function);
  return true;
}

// Only the runtime can sort a sparse gradient's indices.
static bool lower_sorts_to_linalg(MlirOperation scope) {
  for (MlirOperation op = ir_next_under(scope, scope), next; op.ptr; op = next) {
    GatherOp gather;
    next = is_scope(op) ? ir_next_beyond(scope, op) : ir_next_under(scope, op);
    if (into_or_op_decode(op, &gather) && gather.kind->action == ACTION_SPARSE_GRADIENT &&
        !to_linalg_one(op))
      return false;
  }
  return true;
}

static bool holds_a_gather(MlirOperation scope) {
  FOR_EACH_OWN_OP(op, scope)
  if (ir_in_dialect(op, "gather"))
    return true;
  return false;
}

// A call inside such an op may mean a symbol of its own.
static bool may_hold_symbols(MlirOperation op) {
  if (!mlirContextIsRegisteredOperation(mlirOperationGetContext(op),
                                        mlirIdentifierStr(mlirOperationGetName(op))))
    return true;
  MlirSymbolTable symbols = mlirSymbolTableCreate(op);
  mlirSymbolTableDestroy(symbols);
  return symbols.ptr;
}

// `around` is the lowering of the module whose symbols can be named here, or else one without any.
static bool lower_scope(MlirOperation scope, Lowering *around) {
  bool is_module = ir_is(scope, "builtin.module"), is_apart = is_module || may_hold_symbols(scope);
  Lowering own = lowering_create(is_module ? scope : (MlirOperation){0}, around->options);
  own.frame = &IN_A_HOST;
  Lowering *l = is_apart ? &own : around;
  bool ok = (l->names_symbols || lower_sorts_to_linalg(scope)) &&
            (!holds_a_gather(scope) || function_lower(l, scope, lower_own_ops));
  FOR_EACH_OWN_OP(op, scope)
  ok = ok && (!is_scope(op) || lower_scope(op, l));
  lowering_destroy(&own);
  return ok;
}

bool lower_in_place(MlirOperation root, const LowerOptions *options) {
  Lowering outside = lowering_create((MlirOperation){0}, options);
  outside.frame = &IN_A_HOST;
  if (!functions_check_names(root) || !lower_scope(root, &outside))
    return false;
  shim_replace_types(root, type_without_bounds);
  return true;
}
