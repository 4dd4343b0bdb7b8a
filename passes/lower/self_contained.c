#include "passes/lower/self_contained.h"

#include "dialect/shim.h"

#include <mlir-c/Dialect/LLVM.h>

static MlirOperation symbol_of(const Lowering *l, MlirOperation user, const char *attribute) {
  return ir_lookup(l->module, mlirFlatSymbolRefAttrGetValue(ir_attribute(user, attribute)));
}

// The host may be in a loop, where the stack would only grow.
static void move_off_the_stack(MlirOperation alloca, MlirOperation end) {
  Builder b = builder_before(alloca);
  Named is_released = {IS_RELEASED, unit_attribute(&b, true)};
  Value memory =
      BUILD(&b, "memref.alloc", .type = type_of(ir_result(alloca)),
            .attributes = {
                SEGMENTS(&b, 0, 0), {"alignment", ir_attribute(alloca, "alignment")}, is_released});
  mlirValueReplaceAllUsesOfWith(ir_result(alloca), memory);
  mlirOperationDestroy(alloca);
  builder_move_before(&b, end);
  CREATE(&b, "memref.dealloc", .operands = {memory}, .attributes = {is_released});
}

// Each kernel is called once.
static void inline_kernel(MlirOperation call, MlirOperation kernel) {
  MlirBlock body = ir_first_block(kernel);
  MlirOperation end = shim_last_op(body);
  for (intptr_t i = 0; i < mlirBlockGetNumArguments(body); i++)
    mlirValueReplaceAllUsesOfWith(mlirBlockGetArgument(body, i), ir_operand(call, i));
  FOR_EACH_OP(op, body)
    if (ir_is(op, "memref.alloca"))
      move_off_the_stack(op, end);
  mlirValueReplaceAllUsesOfWith(ir_result(call), ir_operand(end, 0));
  mlirOperationDestroy(end);
  MlirOperation last = call;
  FOR_EACH_OP(op, body) {
    mlirOperationMoveAfter(op, last);
    last = op;
  }
}

// An assertion's message is fixed, so each number that only the run tells is a question mark.
static void assert_failure(const Lowering *l, Builder *b, Value format) {
  MlirOperation global = symbol_of(l, ir_producer(format), "global_name");
  Text text = {0};
  for (const char *at = mlirStringAttrGetValue(ir_attribute(global, "value")).data; *at; at++) {
    bool is_conversion = *at == '%' && at[1] && *++at != '%';
    text_append(&text, "%c", is_conversion ? '?' : *at);
  }
  CREATE(b, "cf.assert", .operands = {truth(b, false)},
         .attributes = {{"msg", string_attribute(b, text.chars)}});
  mlirOperationSetOperand(b->before, 0, number(b, 0));
  mlirOperationDestroy(ir_producer(format));
}

static void clear_memory(Builder *b, Value address, Value size) {
  MlirType i64 = int_type(b, 64);
  Value pointer = BUILD(b, "llvm.inttoptr", .operands = {resize(b, address, i64, false)},
                        .type = mlirLLVMPointerTypeGet(b->context, 0));
  CREATE(b, "llvm.intr.memset",
         .operands = {pointer, constant(b, int_type(b, 8), 0), resize(b, size, i64, false)},
         .attributes = {{"isVolatile", mlirBoolAttrGet(b->context, false)}});
}

static bool calls(MlirOperation call, const char *name) {
  return mlirStringRefEqual(mlirFlatSymbolRefAttrGetValue(ir_attribute(call, "callee")),
                            ir_string(name));
}

static bool write_out_call(Lowering *l, MlirOperation call) {
  Builder b = builder_before(call);
  MlirOperation callee = symbol_of(l, call, "callee");
  if (ir_first_block(callee).ptr)
    inline_kernel(call, callee);
  else if (calls(call, HOOK_PREFIX "ok"))
    mlirValueReplaceAllUsesOfWith(ir_result(call), constant_like(&b, ir_result(call), 1));
  else if (calls(call, HOOK_PREFIX "fail"))
    assert_failure(l, &b, ir_operand(call, 0));
  else if (calls(call, HOOK_PREFIX "clear"))
    clear_memory(&b, ir_operand(call, 0), ir_operand(call, 1));
  else if (!calls(call, HOOK_PREFIX "note"))
    return FAIL(&l->error, "needs the runtime, which cannot be named here");
  return true;
}

static void write_out_constant(const Lowering *l, MlirOperation get) {
  Builder b = builder_before(get);
  Value bytes = constant_of(&b, ir_attribute(symbol_of(l, get, "name"), "initial_value"));
  mlirValueReplaceAllUsesOfWith(ir_result(get),
                                BUILD(&b, "bufferization.to_buffer", .operands = {bytes},
                                      .type = type_of(ir_result(get)),
                                      .attributes = {{"read_only", unit_attribute(&b, true)}}));
}

static bool write_out(Lowering *l, MlirOperation first, MlirOperation end) {
  for (MlirOperation op = first, next; op.ptr != end.ptr; op = next) {
    bool is_call = ir_is(op, "func.call"), is_constant = ir_is(op, "memref.get_global");
    if (is_call && !write_out_call(l, op))
      return false;
    if (is_constant)
      write_out_constant(l, op);
    FOR_EACH_BLOCK(block, op)
      if (!write_out(l, mlirBlockGetFirstOperation(block), (MlirOperation){0}))
        return false;
    next = ir_next(op);
    if (is_call || is_constant)
      mlirOperationDestroy(op);
  }
  return true;
}

bool self_contained_lower(Lowering *l, OpLowering lower) {
  MlirOperation earlier = shim_previous_op(l->op);
  l->module = mlirModuleGetOperation(mlirModuleCreateEmpty(l->b->location));
  bool ok =
      lower(l) && write_out(l,
                            earlier.ptr ? ir_next(earlier)
                                        : mlirBlockGetFirstOperation(mlirOperationGetBlock(l->op)),
                            l->op);
  lowering_destroy(l);
  mlirOperationDestroy(l->module);
  l->module.ptr = NULL;
  return ok;
}
