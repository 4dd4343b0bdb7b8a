#include "passes/ops/scratch.h"

#include "passes/emit/arithmetic.h"
#include "passes/ops/marks.h"

// Canonicalization rebuilds an allocation whose size becomes a constant, without its mark.
static void hide_sizes(MlirOperation allocation) {
  Builder b = builder_before(allocation);
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(allocation); i++) {
    Value size = resize(&b, ir_operand(allocation, i), int_type(&b, 64), true);
    Value hidden = BUILD(&b, "llvm.freeze", .operands = {size}, .type = type_of(size));
    mlirOperationSetOperand(allocation, i, as_index(&b, hidden));
  }
}

void scratch_release(Builder *b, MlirOperation allocation) {
  MlirAttribute mark = unit_attribute(b, true);
  hide_sizes(allocation);
  mlirOperationSetAttributeByName(allocation, ir_string(IS_RELEASED), mark);
  CREATE(b, "memref.dealloc", .operands = {ir_result(allocation)},
         .attributes = {{IS_RELEASED, mark}});
}
