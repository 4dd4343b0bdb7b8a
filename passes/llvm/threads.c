// Packs a kernel's captures into a struct, and hands the runtime a function that unpacks them.
#include "passes/emit/builder.h"
#include "passes/llvm/to_llvm.h"
#include "passes/ops/marks.h"

#include <mlir-c/Dialect/LLVM.h>
#include <stdlib.h>

enum { BEGIN, ITEMS, GRAIN, RANGE_OPERANDS };
#define RUNTIME_FUNCTION "gather_runtime_parallel"

static MlirType pointer_type(Builder *b) { return mlirLLVMPointerTypeGet(b->context, 0); }

static MlirOperation declare(Builder *b, MlirAttribute name, int count,
                             const MlirType *parameters) {
  MlirType type = mlirLLVMFunctionTypeGet(int_type(b, 32), count, parameters, false);
  return CREATE(b, "llvm.func", .regions = 1,
                .attributes = {{"sym_name", name}, {"function_type", mlirTypeAttrGet(type)}});
}

static Value call(Builder *b, MlirAttribute callee, int count, const Value *arguments) {
  return BUILD(b, "llvm.call", .more = arguments, .more_count = count, .type = int_type(b, 32),
               .attributes = {{"callee", callee},
                              SEGMENTS(b, count, 0),
                              {"op_bundle_sizes", mlirDenseI32ArrayGet(b->context, 0, NULL)}});
}

static Value integer(Builder *b, int64_t value) {
  return BUILD(b, "llvm.mlir.constant", .type = int_type(b, 64),
               .attributes = {{"value", i64_attribute(b, value)}});
}

// Every capture has a slot of this many bytes, which holds any scalar.
enum { SLOT_BYTES = 16 };

static MlirType slot_type(Builder *b) {
  return mlirLLVMArrayTypeGet(int_type(b, 64), SLOT_BYTES / sizeof(int64_t));
}

static Value slot(Builder *b, Value captures, int32_t which) {
  return BUILD(b, "llvm.getelementptr", .operands = {captures}, .type = pointer_type(b),
               .attributes = {{"elem_type", mlirTypeAttrGet(slot_type(b))},
                              {"rawConstantIndices", mlirDenseI32ArrayGet(b->context, 1, &which)}});
}

static Named aligned(Builder *b) { return (Named){"alignment", i64_attribute(b, SLOT_BYTES)}; }

// `arguments` is scratch with room for the kernel's.
static MlirAttribute build_unpacker(Builder b, MlirOperation serial, Value *arguments) {
  MlirAttribute kernel = ir_attribute(serial, "callee");
  Text name = {0};
  ir_append_to_text(mlirFlatSymbolRefAttrGetValue(kernel), &name);
  text_append(&name, ".task");
  MlirType i64 = int_type(&b, 64), parameters[] = {pointer_type(&b), i64, i64};
  MlirOperation function =
      declare(&b, string_attribute(&b, name.chars), COUNT_OF(parameters), parameters);
  mlirOperationSetAttributeByName(function, ir_string("linkage"),
                                  mlirLLVMLinkageAttrGet(b.context, MlirLLVMLinkageInternal));
  builder_move_to_end(&b, ir_first_block(function));
  Value captures = mlirBlockAddArgument(b.block, parameters[0], b.location);
  arguments[BEGIN] = mlirBlockAddArgument(b.block, i64, b.location);
  arguments[ITEMS] = arguments[GRAIN] = mlirBlockAddArgument(b.block, i64, b.location);
  int count = (int)mlirOperationGetNumOperands(serial);
  for (int i = RANGE_OPERANDS; i < count; i++)
    arguments[i] = BUILD(&b, "llvm.load", .operands = {slot(&b, captures, i - RANGE_OPERANDS)},
                         .type = type_of(ir_operand(serial, i)), .attributes = {aligned(&b)});
  CREATE(&b, "llvm.return", .operands = {call(&b, kernel, count, arguments)});
  return symbol_attribute(&b, name.chars);
}

static void parallelise(MlirOperation serial, MlirOperation function, Table *unpackers) {
  int count = (int)mlirOperationGetNumOperands(serial);
  MlirAttribute *unpacker = table_add(unpackers, ir_attribute(serial, "callee").ptr);
  Value *scratch = calloc(count, sizeof *scratch);
  if (unpacker && scratch && !unpacker->ptr)
    *unpacker = build_unpacker(builder_before(function), serial, scratch);
  free(scratch);
  if (!unpacker || !unpacker->ptr) // without memory, the call stays right, on one thread
    return;
  Builder start = builder_before(mlirBlockGetFirstOperation(ir_first_block(function))),
          b = builder_before(serial);
  Value captures =
      BUILD(&start, "llvm.alloca", .operands = {integer(&start, count)}, .type = pointer_type(&b),
            .attributes = {{"elem_type", mlirTypeAttrGet(slot_type(&b))}, aligned(&b)});
  for (int i = RANGE_OPERANDS; i < count; i++)
    CREATE(&b, "llvm.store",
           .operands = {ir_operand(serial, i), slot(&b, captures, i - RANGE_OPERANDS)},
           .attributes = {aligned(&b)});
  bool rescans =
      mlirAttributeEqual(ir_attribute(serial, PARALLEL), string_attribute(&b, "rescans"));
  Value arguments[] = {BUILD(&b, "llvm.mlir.addressof", .type = pointer_type(&b),
                             .attributes = {{"global_name", *unpacker}}),
                       captures, ir_operand(serial, ITEMS), ir_operand(serial, GRAIN),
                       integer(&b, rescans)};
  mlirValueReplaceAllUsesOfWith(ir_result(serial), call(&b, symbol_attribute(&b, RUNTIME_FUNCTION),
                                                        COUNT_OF(arguments), arguments));
  mlirOperationDestroy(serial);
}

static bool fits_a_slot(MlirType type) {
  return mlirTypeIsALLVMPointerType(type) || mlirTypeIsAF32(type) || mlirTypeIsAF64(type) ||
         (mlirTypeIsAInteger(type) && mlirIntegerTypeGetWidth(type) <= 8 * SLOT_BYTES);
}

static bool is_kernel_call(MlirOperation op) {
  if (!ir_is(op, "llvm.call") || !ir_attribute(op, PARALLEL).ptr ||
      !ir_attribute(op, "callee").ptr || mlirOperationGetNumResults(op) != 1)
    return false;
  Builder b = builder_before(op);
  intptr_t count = mlirOperationGetNumOperands(op);
  for (intptr_t i = 0; i < count; i++)
    if (i < RANGE_OPERANDS ? !mlirTypeEqual(type_of(ir_operand(op, i)), int_type(&b, 64))
                           : !fits_a_slot(type_of(ir_operand(op, i))))
      return false;
  return count >= RANGE_OPERANDS && mlirTypeEqual(type_of(ir_result(op)), int_type(&b, 32));
}

void attach_threads(MlirOperation module) {
  Table unpackers = TABLE_OF(MlirAttribute);
  FOR_EACH_OP(function, ir_first_block(module)) {
    if (ir_is(function, "builtin.module"))
      attach_threads(function);
    FOR_EACH_BLOCK(block, function)
      FOR_EACH_OP(op, block)
        if (is_kernel_call(op))
          parallelise(op, function, &unpackers);
  }
  if (unpackers.count && !ir_lookup(module, ir_string(RUNTIME_FUNCTION)).ptr) {
    Builder b = builder_before(mlirBlockGetFirstOperation(ir_first_block(module)));
    MlirType i64 = int_type(&b, 64),
             parameters[] = {pointer_type(&b), pointer_type(&b), i64, i64, i64};
    erase_block(ir_first_block(
        declare(&b, string_attribute(&b, RUNTIME_FUNCTION), COUNT_OF(parameters), parameters)));
  }
  table_destroy(&unpackers, NULL);
}
