#include "passes/llvm/long_blocks.h"

#include "passes/emit/builder.h"

#include <stdlib.h>

enum { MOST_REGION_OPS = 16 };

static bool is_long(MlirBlock block) {
  int region_ops = 0;
  FOR_EACH_OP(op, block)
    region_ops += mlirOperationGetNumRegions(op) > 0;
  return region_ops > MOST_REGION_OPS;
}

static void move_to_end(MlirOperation op, MlirBlock block) {
  mlirOperationRemoveFromParent(op);
  mlirBlockAppendOwnedOperation(block, op);
}

static void branch(MlirBlock from, MlirBlock to, MlirLocation location) {
  MlirOperationState state = mlirOperationStateGet(ir_string("cf.br"), location);
  mlirOperationStateAddSuccessors(&state, 1, &to);
  mlirBlockAppendOwnedOperation(from, mlirOperationCreate(&state));
}

// Each link of the chain dominates those after it, so no value has to be passed along.
static void split(MlirBlock block) {
  MlirRegion region = mlirBlockGetParentRegion(block);
  MlirBlock link = block, second = {0};
  MlirLocation location = mlirOperationGetLocation(mlirBlockGetParentOperation(block));
  int region_ops = 0;
  FOR_EACH_OP(op, block) {
    region_ops += mlirOperationGetNumRegions(op) > 0;
    if (region_ops > MOST_REGION_OPS) {
      MlirBlock next = mlirBlockCreate(0, NULL, NULL);
      mlirRegionInsertOwnedBlockAfter(region, link, next);
      if (second.ptr)
        branch(link, next, location);
      else
        second = next;
      link = next;
      region_ops = 1;
    }
    if (second.ptr)
      move_to_end(op, link);
  }
  // The first link is the block that was being read.
  branch(block, second, location);
}

// A loop or a branch may have only one block, so its ops go into an op that may have many.
// Gives null, with nothing changed, if memory runs short.
static MlirBlock move_into_own_region(MlirBlock block) {
  MlirOperation terminator = mlirBlockGetTerminator(block);
  intptr_t count = mlirOperationGetNumOperands(terminator);
  Value *yielded = calloc(count + 1, sizeof *yielded);
  MlirType *types = calloc(count + 1, sizeof *types);
  if (!yielded || !types) {
    free(types);
    free(yielded);
    return (MlirBlock){0};
  }
  for (intptr_t i = 0; i < count; i++) {
    yielded[i] = ir_operand(terminator, i);
    types[i] = type_of(yielded[i]);
  }
  Builder b = builder_before(terminator);
  MlirOperation holder =
      CREATE(&b, "scf.execute_region", .types = types, .type_count = count, .regions = 1);
  MlirBlock inner = ir_first_block(holder);
  FOR_EACH_OP(op, block) {
    if (mlirOperationEqual(op, holder))
      break;
    move_to_end(op, inner);
  }
  builder_move_to_end(&b, inner);
  CREATE(&b, "scf.yield", .more = yielded, .more_count = count);
  for (intptr_t i = 0; i < count; i++)
    mlirOperationSetOperand(terminator, i, mlirOperationGetResult(holder, i));
  free(types);
  free(yielded);
  return inner;
}

void split_long_blocks(MlirOperation module) {
  // The walk goes on into the blocks and ops made here, and finds them short.
  FOR_EACH_OP_UNDER(op, module) {
    bool may_have_many = ir_is(op, "func.func") || ir_is(op, "scf.execute_region");
    if (!may_have_many && !ir_in_dialect(op, "scf"))
      continue;
    FOR_EACH_BLOCK(block, op) {
      if (!is_long(block))
        continue;
      // The regions of scf.reduce may read any value of the block, so that one stays whole.
      if (mlirOperationGetNumRegions(mlirBlockGetTerminator(block)) > 0)
        continue;
      MlirBlock long_block = may_have_many ? block : move_into_own_region(block);
      if (long_block.ptr)
        split(long_block);
    }
  }
}
