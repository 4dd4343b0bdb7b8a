// Frees each allocation right after its last use.
#include "passes/target/buffers.h"

static bool passes_memory_on(MlirOperation op) {
  return ir_is(op, "memref.view") || ir_is(op, "arith.select") ||
         ir_is(op, "memref.extract_aligned_pointer_as_index");
}

// Moves `last` to the last op of its block that uses the memory. False if the memory becomes a
// tensor, whose life upstream's passes or the end of the call see to.
static bool find_last_use(Value memory, MlirOperation *last) {
  MlirBlock block = mlirOperationGetBlock(*last);
  FOR_EACH_USE(use, memory) {
    MlirOperation user = mlirOpOperandGetOwner(use);
    if (ir_is(user, "bufferization.to_tensor") ||
        (passes_memory_on(user) && !find_last_use(ir_result(user), last)))
      return false;
    while (!mlirBlockEqual(mlirOperationGetBlock(user), block))
      user = mlirOperationGetParentOperation(user);
    if (!mlirOperationEqual(user, *last) && mlirOperationIsBeforeInBlock(*last, user))
      *last = user;
  }
  return true;
}

static bool is_used_in_another_block(Value memory, MlirBlock block) {
  FOR_EACH_USE(use, memory) {
    MlirOperation user = mlirOpOperandGetOwner(use);
    if (passes_memory_on(user) && is_used_in_another_block(ir_result(user), block))
      return true;
    while (user.ptr && !mlirBlockEqual(mlirOperationGetBlock(user), block))
      user = mlirOperationGetParentOperation(user);
    if (!user.ptr)
      return true;
  }
  return false;
}

static void release(Lowering *l, MlirOperation allocation) {
  Builder *b = l->b;
  Value memory = ir_result(allocation);
  MlirOperation last = allocation;
  if (is_used_in_another_block(memory, mlirOperationGetBlock(allocation)) ||
      !find_last_use(memory, &last))
    return;
  builder_move_after(b, last);
  b->location = mlirOperationGetLocation(allocation);
  l->frame->release(l, allocation);
}

static void release_under(Lowering *l, MlirOperation root) {
  FOR_EACH_BLOCK(block, root)
    FOR_EACH_OP(op, block) {
      release_under(l, op);
      if (table_find(&l->allocations, op.ptr) && !table_find(&l->claimed, op.ptr))
        release(l, op);
    }
}

void memory_release_all(Lowering *l) { release_under(l, l->function); }
