#include "passes/target/abort.h"

#include <mlir-c/Dialect/LLVM.h>

// As an llvm.func, which is what upstream's lowering of cf.assert looks for too.
static void declare(Lowering *l, const char *name, MlirType type) {
  MlirAttribute symbol = string_attribute(l->b, name);
  MlirAttribute *declared = lowering_record(l, &l->globals, symbol.ptr);
  if (declared->ptr)
    return;
  *declared = symbol;
  MlirOperation found = ir_lookup(l->module, ir_string(name));
  Builder outside = lowering_module_builder(l);
  if (!found.ptr)
    erase_block(ir_first_block(
        CREATE(&outside, "llvm.func", .regions = 1,
               .attributes = {{"sym_name", symbol}, {"function_type", mlirTypeAttrGet(type)}})));
  else if (!ir_is(found, "llvm.func") || !mlirTypeEqual(ir_function_type(found), type))
    error_set(&l->late_error, "cannot abort, since the module has another @%s than the C library's",
              name);
}

static void call(Lowering *l, const char *name, MlirType type, MlirType result, int count,
                 const Value *arguments) {
  Builder *b = l->b;
  declare(l, name, type);
  CREATE(b, "llvm.call", .more = arguments, .more_count = count, .type = result,
         .attributes = {{"callee", symbol_attribute(b, name)},
                        {"var_callee_type", count ? mlirTypeAttrGet(type) : mlirAttributeGetNull()},
                        SEGMENTS(b, count, 0),
                        {"op_bundle_sizes", mlirDenseI32ArrayGet(b->context, 0, NULL)}});
}

void abort_with_failure(Lowering *l) {
  enum { STANDARD_ERROR = 2 };
  Builder *b = l->b;
  MlirType i32 = int_type(b, 32), pointer = mlirLLVMPointerTypeGet(b->context, 0);
  Value arguments[] = {constant(b, i32, STANDARD_ERROR), lowering_string(l, ir_string("%s\n")),
                       lowering_call(l, HOOK_PREFIX "failure", pointer, 0, NULL)};
  call(l, "dprintf", mlirLLVMFunctionTypeGet(i32, 2, (MlirType[]){i32, pointer}, true), i32,
       COUNT_OF(arguments), arguments);
  call(l, "abort", mlirLLVMFunctionTypeGet(mlirLLVMVoidTypeGet(b->context), 0, NULL, false), VOID,
       0, NULL);
}
