#include "passes/target/lowering.h"

#include <mlir-c/Dialect/LLVM.h>
#include <stdlib.h>
#include <string.h>

Lowering lowering_create(MlirOperation module, const LowerOptions *options) {
  Lowering l = {.options = options,
                .target = options ? options->target : NULL,
                .module = module,
                .names_symbols = module.ptr != NULL,
                .buffers = TABLE_OF(Buffer),
                .allocations = TABLE_OF(bool),
                .replaced = TABLE_OF(bool),
                .deferred = TABLE_OF(Deferral),
                .placements = TABLE_OF(Placement),
                .claimed = TABLE_OF(int),
                .batch = TABLE_OF(bool),
                .symbols = TABLE_OF(bool),
                .globals = TABLE_OF(Global)};
  if (!module.ptr)
    return l;
  FOR_EACH_OP(op, ir_first_block(module))
    if (ir_attribute(op, "sym_name").ptr)
      lowering_record(&l, &l.symbols, ir_attribute(op, "sym_name").ptr);
  return l;
}

void lowering_destroy(Lowering *l) {
  table_destroy(&l->symbols, NULL);
  table_destroy(&l->globals, NULL);
}

void *lowering_record(Lowering *l, Table *table, const void *key) {
  void *record = table_add(table, key);
  if (record)
    return record;
  (void)FAIL_FOR_MEMORY(&l->late_error);
  return memset(&l->spare, 0, sizeof l->spare);
}

MlirAttribute lowering_new_symbol(Lowering *l, const char *stem) {
  for (;;) {
    Text name = {0};
    text_append(&name, "gather_%s_%d", stem, l->symbol_count++);
    MlirAttribute symbol = string_attribute(l->b, name.chars);
    if (!table_find(&l->symbols, symbol.ptr))
      return symbol;
  }
}

Builder lowering_module_builder(Lowering *l) {
  Builder outside = {.context = l->b->context,
                     .location = l->b->location,
                     .block = ir_first_block(l->module),
                     .before = mlirOperationEqual(l->function, l->module) ? l->op : l->function};
  while (outside.before.ptr &&
         !mlirBlockEqual(mlirOperationGetBlock(outside.before), outside.block))
    outside.before = mlirOperationGetParentOperation(outside.before);
  return outside;
}

Value lowering_call(Lowering *l, const char *name, MlirType result, int count,
                    const Value *arguments) {
  Builder *b = l->b;
  MlirAttribute symbol = string_attribute(b, name);
  if (!table_find(&l->symbols, symbol.ptr)) {
    MlirType parameters[MAX_HOOK_ARGUMENTS];
    for (int i = 0; i < count; i++)
      parameters[i] = type_of(arguments[i]);
    MlirType type = mlirFunctionTypeGet(b->context, count, parameters, result.ptr != NULL, &result);
    Builder outside = lowering_module_builder(l);
    MlirOperation declaration =
        CREATE(&outside, "func.func", .regions = 1,
               .attributes = {{"sym_name", symbol},
                              {"function_type", mlirTypeAttrGet(type)},
                              {"sym_visibility", string_attribute(b, "private")},
                              {"llvm.emit_c_interface",
                               unit_attribute(b, result.ptr && mlirTypeIsAMemRef(result))}});
    erase_block(ir_first_block(declaration));
    lowering_record(l, &l->symbols, symbol.ptr);
  }
  MlirOperation call =
      CREATE(b, "func.call", .more = arguments, .more_count = count, .type = result,
             .attributes = {{"callee", symbol_attribute(b, name)}});
  return result.ptr ? ir_result(call) : (Value){0};
}

Value lowering_string(Lowering *l, MlirStringRef text) {
  Builder outside = lowering_module_builder(l), *b = l->b;
  MlirAttribute symbol = lowering_new_symbol(l, "text");
  build_string_global(&outside, symbol, text);
  return BUILD(b, "llvm.mlir.addressof", .type = mlirLLVMPointerTypeGet(b->context, 0),
               .attributes = {{"global_name", reference_to(symbol)}});
}

void lowering_mark_module(Lowering *l, const char *name) {
  mlirOperationSetAttributeByName(l->module, ir_string(name), unit_attribute(l->b, true));
}
