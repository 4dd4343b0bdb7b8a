#include "passes/lower/in_place.h"

#include "passes/emit/scalars.h"
#include "passes/lower/functions.h"
#include "passes/lower/gather_ops.h"
#include "passes/target/buffers.h"
#include "passes/target/values.h"

// 1 or 0. The host's code runs on after a failure.
static Value is_ok(Lowering *l) {
  return lowering_call(l, HOOK_PREFIX "ok", int_type(l->b, 32), 0, NULL);
}

static Value all_passed(Lowering *l) { return compare(l->b, is_ok(l), UNEQUAL, 0); }

// Upstream's passes cannot follow the elements into a kernel, so they could free or overwrite them
// too soon. This shows them a later use of both the tensor and its memory, in code that never runs.
static void keep_until_done(Lowering *l, Loan loan) {
  Builder *b = l->b, before = *b;
  builder_move_after(b, l->op);
  Value unknown = as_index(b, is_ok(l)), coordinates[MAX_RANK];
  for (int d = 0; d < rank_of(loan.tensor); d++)
    coordinates[d] = unknown;
  EMIT_IF(b, compare(b, unknown, GREATER, 1)) {
    Scalar element = scalar_of_native(b, build_extract(b, loan.tensor, coordinates));
    Value bits =
        convert(b, "arith.bitcast", element.parts[0], int_type(b, 8 * element.element.part_bytes));
    prefetch(b, loan.memref, as_index(b, bits), PREFETCH_FAR);
  }
  *b = before;
}

static bool read_tensor(Lowering *l, Value tensor, Buffer *buffer) {
  Loan loan = values_borrow(l, tensor, buffer);
  if (!ir_is_constant(ir_producer(tensor)))
    keep_until_done(l, loan);
  return true;
}

static bool place_tensor(Lowering *l, Value tensor, const Buffer *shape, Placement *out_placement) {
  (void)l, (void)tensor, (void)shape, (void)out_placement;
  return false;
}

static void release(Lowering *l, MlirOperation allocation) {
  CREATE(l->b, "memref.dealloc", .operands = {ir_result(allocation)},
         .attributes = {{IS_RELEASED, unit_attribute(l->b, true)}});
}

static const Frame IN_A_HOST = {.all_passed = all_passed,
                                .read_tensor = read_tensor,
                                .place_tensor = place_tensor,
                                .release = release,
                                .alignment = CACHE_LINE};

static bool lower_op(Lowering *l) {
  if (!ir_in_dialect(l->op, "gather"))
    return true;
  if (!gather_ops_lower(l))
    return false;
  // The runtime may have written a result through its bare address, which is no use that they see.
  for (intptr_t i = 0; i < mlirOperationGetNumResults(l->op); i++) {
    const Buffer *result = table_find(&l->buffers, mlirOperationGetResult(l->op, i).ptr);
    if (result)
      prefetch(l->b, result->bytes, number(l->b, 0), PREFETCH_FAR);
  }
  return true;
}

static bool lower_body(Lowering *l) {
  FOR_EACH_BLOCK(block, l->function)
    if (!function_lower_ops(l, mlirBlockGetFirstOperation(block), lower_op))
      return false;
  if (!l->replaced.count)
    return true;
  function_erase_replaced(l);
  memory_release_all(l);
  erase_dead_ops(l->function);
  return true;
}

bool lower_in_place(MlirOperation module, const LowerOptions *options) {
  return functions_lower(module, options, &IN_A_HOST, lower_body);
}
