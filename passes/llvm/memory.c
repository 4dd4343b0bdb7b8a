// Memory that stays in its block is released after its last use. What a loop's turn passes on has
// no last use that the code can name, so each turn ends by freeing all that the loop has allocated,
// but for what it passes on. Nothing else can be live, since no memory holds an address.
#include "passes/llvm/memory.h"

#include "passes/target/buffers.h"
#include "passes/target/lifetimes.h"
#include "passes/upstream/control_flow.h"

static bool is_unreleased(const Lowering *l, MlirOperation op) {
  (void)l;
  return ir_is(op, "memref.alloc") && !ir_attribute(op, IS_RELEASED).ptr;
}

static void sweep_each_turn(Lowering *l, MlirOperation loop) {
  Builder *b = l->b;
  builder_move_before(b, loop);
  b->location = mlirOperationGetLocation(loop);
  Value mark = lowering_call(l, HOOK_PREFIX "mark", int_type(b, 64), 0, NULL);
  MlirRegion last = mlirOperationGetRegion(loop, mlirOperationGetNumRegions(loop) - 1);
  MlirOperation end = mlirBlockGetTerminator(mlirRegionGetFirstBlock(last));
  builder_move_before(b, end);
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(end); i++) {
    MlirType type = type_of(ir_operand(end, i));
    if (mlirTypeIsAMemRef(type) || mlirTypeIsAUnrankedMemRef(type))
      HOOK(l, "keep", VOID, address_of(b, ir_operand(end, i)));
  }
  HOOK(l, "sweep", VOID, mark);
}

static bool is_loop(MlirOperation op) {
  return ir_is(op, "scf.for") || ir_is(op, "scf.while") || ir_is(op, "scf.forall") ||
         ir_is(op, "scf.parallel");
}

// Gives whether any memory is left unreleased under `root`.
static bool sweep_under(Lowering *l, MlirOperation root) {
  bool leaves_memory = is_unreleased(l, root) || ir_attribute(root, PASSES_MEMORY).ptr;
  FOR_EACH_BLOCK(block, root)
    FOR_EACH_OP(op, block)
      leaves_memory |= sweep_under(l, op);
  if (leaves_memory && is_loop(root))
    sweep_each_turn(l, root);
  return leaves_memory;
}

void memory_free_tensors(Lowering *l) {
  lifetimes_release(l, is_unreleased, memory_release_to_runtime);
  sweep_under(l, l->function);
}
