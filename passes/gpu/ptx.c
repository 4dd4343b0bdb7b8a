#include "passes/gpu/ptx.h"

#include <mlir-c/Dialect/LLVM.h>

void ptx_allow_more_registers(Builder *b, MlirOperation function) {
  enum { BLOCKS_ON_A_MULTIPROCESSOR = 2 };
  mlirOperationSetAttributeByName(function, ir_string("nvvm.minctasm"),
                                  i32_attribute(b, BLOCKS_ON_A_MULTIPROCESSOR));
}

// LLVM drops the hint of a nontemporal store on this target.
void ptx_store_streaming(Builder *b, Value words, Value memref, Value position) {
  enum { GLOBAL_SPACE = 1, MOST_WORDS = 4 };
  static const char *const TEXTS[] = {[1] = "st.global.cs.b32 [$0], $1;",
                                      [2] = "st.global.cs.v2.b32 [$0], {$1, $2};",
                                      [4] = "st.global.cs.v4.b32 [$0], {$1, $2, $3, $4};"};
  static const char *const CONSTRAINTS[] = {[1] = "l,r", [2] = "l,r,r", [4] = "l,r,r,r,r"};
  int64_t lanes = lanes_of(type_of(words)), count = lanes ? lanes : 1;
  Value address = add(b, address_of(b, memref), multiply(b, position, count * sizeof(int32_t)));
  Value generic =
      BUILD(b, "llvm.inttoptr", .operands = {resize(b, address, int_type(b, 64), false)},
            .type = mlirLLVMPointerTypeGet(b->context, 0));
  Value operands[1 + MOST_WORDS] = {BUILD(b, "llvm.addrspacecast", .operands = {generic},
                                          .type = mlirLLVMPointerTypeGet(b->context, GLOBAL_SPACE)),
                                    words};
  for (int i = 0; i < lanes; i++)
    operands[1 + i] = lane_of(b, words, i);
  CREATE(b, "llvm.inline_asm", .more = operands, .more_count = 1 + count,
         .attributes = {{"asm_string", string_attribute(b, TEXTS[count])},
                        {"constraints", string_attribute(b, CONSTRAINTS[count])},
                        {"has_side_effects", unit_attribute(b, true)}});
}

Value ptx_shuffle(Builder *b, Value value, int source, int team, Value thread) {
  MlirType i32 = int_type(b, 32);
  Value first = resize(b, bit_and(b, thread, WARP - team), i32, false);
  Value members = team == WARP ? constant(b, i32, -1)
                               : apply(b, "arith.shli", constant(b, i32, (1 << team) - 1), first);
  // The bits of a lane's number that stay, above the highest lane that may be read.
  Value bounds = constant(b, i32, (WARP - team) << 8 | (WARP - 1));
  return BUILD(b, "llvm.call_intrinsic",
               .operands = {members, value, constant(b, i32, source), bounds}, .type = i32,
               .attributes = {{"intrin", string_attribute(b, "llvm.nvvm.shfl.sync.idx.i32")},
                              {"op_bundle_sizes", mlirDenseI32ArrayGet(b->context, 0, NULL)},
                              SEGMENTS(b, 4, 0)});
}

Value ptx_widen_half(Builder *b, Value bits) {
  Value half = convert(b, "arith.bitcast", bits, mlirF16TypeGet(b->context));
  return convert(b, "arith.extf", half, mlirF32TypeGet(b->context));
}
