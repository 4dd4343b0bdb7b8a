#include "passes/target/c_library.h"

#include <mlir-c/Dialect/LLVM.h>

// As an llvm.func, which is what upstream's lowering of cf.assert looks for too.
static void declare(Lowering *l, const char *name, MlirType type) {
  MlirAttribute symbol = string_attribute(l->b, name);
  MlirAttribute *declared = &((Global *)lowering_record(l, &l->globals, symbol.ptr))->symbol;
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
    error_set(&l->late_error, "needs the C library's @%s, but the module has another", name);
}

static MlirOperation call(Lowering *l, const char *name, MlirType type, bool is_variadic,
                          MlirType result, int count, const Value *arguments) {
  Builder *b = l->b;
  declare(l, name, type);
  return CREATE(b, "llvm.call", .more = arguments, .more_count = count, .type = result,
                .attributes = {{"callee", symbol_attribute(b, name)},
                               {"var_callee_type",
                                is_variadic ? mlirTypeAttrGet(type) : mlirAttributeGetNull()},
                               SEGMENTS(b, count, 0),
                               {"op_bundle_sizes", mlirDenseI32ArrayGet(b->context, 0, NULL)}});
}

Value call_intrinsic(Lowering *l, const char *name, MlirType result, int count,
                     const Value *arguments) {
  MlirType parameters[MAX_HOOK_ARGUMENTS];
  for (int i = 0; i < count; i++)
    parameters[i] = type_of(arguments[i]);
  MlirType type = mlirLLVMFunctionTypeGet(result, count, parameters, false);
  return ir_result(call(l, name, type, false, result, count, arguments));
}

void abort_with(Lowering *l, Value message) {
  enum { STANDARD_ERROR = 2 };
  Builder *b = l->b;
  MlirType i32 = int_type(b, 32), parameters[] = {i32, type_of(message)};
  Value arguments[] = {constant(b, i32, STANDARD_ERROR), lowering_string(l, ir_string("%s\n")),
                       message};
  call(l, "dprintf", mlirLLVMFunctionTypeGet(i32, COUNT_OF(parameters), parameters, true), true,
       i32, COUNT_OF(arguments), arguments);
  call(l, "abort", mlirLLVMFunctionTypeGet(mlirLLVMVoidTypeGet(b->context), 0, NULL, false), false,
       VOID, 0, NULL);
}
