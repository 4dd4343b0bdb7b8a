// Each pass costs compile time, so the marks that the lowering left choose which ones run.
#include "passes/llvm/to_llvm.h"

#include "passes/emit/stock_passes.h"
#include "passes/emit/tensors.h"
#include "passes/llvm/bf16_as_bits.h"
#include "passes/llvm/long_blocks.h"
#include "passes/llvm/memory.h"
#include "passes/llvm/switches.h"
#include "passes/ops/marks.h"
#include "passes/upstream/control_flow.h"

#include <mlir-c/Dialect/Linalg.h>

// A strided memref.copy would call a library that deployments do not have.
static void replace_copies(MlirOperation root) {
  FOR_EACH_BLOCK(block, root)
    FOR_EACH_OP(op, block) {
      replace_copies(op);
      if (!ir_is(op, "memref.copy"))
        continue;
      Builder b = builder_before(op);
      MlirOperation copy =
          CREATE(&b, "linalg.copy", .operands = {ir_operand(op, 0), ir_operand(op, 1)},
                 .regions = 1, .attributes = {SEGMENTS(&b, 1, 1)});
      builder_move_to_end(&b, ir_first_block(copy));
      MlirType element = ir_element_type(type_of(ir_operand(op, 0)));
      Value moved = mlirBlockAddArgument(b.block, element, b.location);
      mlirBlockAddArgument(b.block, element, b.location);
      CREATE(&b, "linalg.yield", .operands = {moved});
      mlirOperationDestroy(op);
    }
}

// Of the C library's functions on that type, or null.
static const char *library_suffix(MlirType type) {
  unsigned bits = mlirTypeIsAFloat(type) ? mlirFloatTypeGetWidth(type) : 0;
  return bits == 32 ? "f" : bits == 64 ? "" : bits == 80 ? "l" : bits == 128 ? "f128" : NULL;
}

// Upstream would compute exp(x) - 1 and log(1 + x), which lose all digits of a small x.
static void call_library(Lowering *l, MlirOperation root) {
  FOR_EACH_BLOCK(block, root)
    FOR_EACH_OP(op, block) {
      call_library(l, op);
      if (!ir_is(op, "math.expm1") && !ir_is(op, "math.log1p"))
        continue;
      Value x = ir_operand(op, 0);
      const char *suffix = library_suffix(type_of(x));
      if (!suffix)
        continue;
      Text name = {0};
      text_append(&name, "%s%s", ir_is(op, "math.expm1") ? "expm1" : "log1p", suffix);
      builder_move_before(l->b, op);
      mlirValueReplaceAllUsesOfWith(ir_result(op), lowering_call(l, name.chars, type_of(x), 1, &x));
      mlirOperationDestroy(op);
    }
}

static bool finish_entries(MlirOperation module, bool has_tensors) {
  Lowering l = lowering_create(module, NULL);
  FOR_EACH_OP(function, ir_first_block(module)) {
    Builder b = builder_before(function);
    l.b = &b;
    l.function = function;
    if (has_tensors || ir_attribute(module, PASSES_MEMORY).ptr)
      memory_free_tensors(&l);
    call_library(&l, function);
  }
  lowering_destroy(&l);
  return !l.late_error.text.length || ir_report(module, &l.late_error);
}

// The runtime frees what an entry allocated, however the call ends.
static bool allocate_through_runtime(MlirOperation module) {
  MlirStringRef from = ir_string("malloc"), to = ir_string("gather_runtime_allocate");
  MlirOperation declaration = ir_lookup(module, from);
  if (!declaration.ptr)
    return true;
  mlirOperationSetAttributeByName(declaration, ir_string("sym_name"),
                                  mlirStringAttrGet(mlirOperationGetContext(module), to));
  return mlirLogicalResultIsSuccess(mlirSymbolTableReplaceAllSymbolUses(from, to, module));
}

// Otherwise the translation would blame a cast, somewhere else.
static bool is_converted(MlirOperation op, Error *error) {
  return ir_in_dialect(op, "llvm") || ir_in_dialect(op, "builtin") ||
         FAIL(error, "cannot be compiled: upstream's passes do not lower it");
}

bool to_llvm(MlirOperation module) {
  bool has_entries = ir_attribute(module, HAS_ENTRIES).ptr;
  bool has_tensors = !has_entries || ir_attribute(module, HAS_TENSOR_OPS).ptr;
  bool has_upstreams_ops = has_tensors || ir_attribute(module, HAS_SCALAR_OPS).ptr;
  if (has_tensors) {
    if (!switches_replace_by_ifs(module) || !run_stock_passes(module, BUFFERIZE))
      return false;
    replace_copies(module);
    if (!run_stock_passes(module, TO_LOOPS))
      return false;
  }
  if (has_upstreams_ops) {
    if ((has_entries && !finish_entries(module, has_tensors)) ||
        !run_stock_passes(module, EXPAND_SCALARS))
      return false;
  }
  split_long_blocks(module);
  if (!run_stock_passes(module, CONVERT))
    return false;
  if (has_upstreams_ops)
    hold_bf16_as_bits(module);
  attach_threads(module);
  return !has_entries || (ir_check_all(module, is_converted) && allocate_through_runtime(module));
}
