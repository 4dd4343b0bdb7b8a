#include "passes/gpu/images.h"

#include "dialect/element.h"
#include "passes/emit/control.h"
#include "passes/emit/stock_passes.h"
#include "passes/gpu/workarounds.h"
#include "passes/target/target.h"

#include <mlir-c/Diagnostics.h>
#include <mlir-c/Dialect/GPU.h>

static MlirOperation first_op(MlirOperation parent) {
  return mlirBlockGetFirstOperation(ir_first_block(parent));
}

// No buffer that a kernel writes is passed twice. Saying so lets loads use the read-only cache, and
// the conversion would drop the attribute if it came earlier.
static void mark_unaliased(MlirOperation kernel_module) {
  FOR_EACH_OP(function, ir_first_block(kernel_module)) {
    MlirBlock body = ir_first_block(function);
    if (!ir_is(function, "llvm.func") || !body.ptr)
      continue;
    Builder b = builder_before(function);
    MlirNamedAttribute noalias = {mlirIdentifierGet(b.context, ir_string("llvm.noalias")),
                                  unit_attribute(&b, true)};
    enum { FIELDS_OF_A_MEMREF = 5 };
    MlirAttribute all[FIELDS_OF_A_MEMREF * MAX_CAPTURES];
    for (intptr_t i = 0; i < mlirBlockGetNumArguments(body); i++)
      all[i] = mlirDictionaryAttrGet(
          b.context, !mlirTypeIsAInteger(type_of(mlirBlockGetArgument(body, i))), &noalias);
    mlirOperationSetAttributeByName(
        function, ir_string("arg_attrs"),
        mlirArrayAttrGet(b.context, mlirBlockGetNumArguments(body), all));
  }
}

// LLVM assumes that an i64 is aligned to 4 bytes, and would move it in halves.
static void align_long_integers(MlirOperation kernel_module) {
  FOR_EACH_OP_UNDER(op, kernel_module) {
    if (!ir_is(op, "llvm.load") && !ir_is(op, "llvm.store"))
      continue;
    Builder b = builder_before(op);
    Value moved = ir_is(op, "llvm.load") ? ir_result(op) : ir_operand(op, 0);
    if (mlirTypeEqual(type_of(moved), int_type(&b, 64)))
      mlirOperationSetAttributeByName(op, ir_string("alignment"),
                                      i64_attribute(&b, sizeof(int64_t)));
  }
}

// The conversion takes shared memory only in this form.
static void allocate_shared_memory(MlirOperation function) {
  MlirBlock body = ir_first_block(function);
  MlirAttribute count = ir_attribute(function, SHARED_ARRAY_COUNT);
  Builder b = builder_before(first_op(function));
  for (int64_t i = 0; count.ptr && i < mlirIntegerAttrGetValueInt(count); i++) {
    intptr_t last = mlirBlockGetNumArguments(body) - 1;
    Value array = mlirBlockGetArgument(body, last);
    mlirValueReplaceAllUsesOfWith(array, BUILD(&b, "memref.alloc", .type = type_of(array),
                                               .attributes = {SEGMENTS(&b, 0, 0)}));
    mlirBlockEraseArgument(body, last);
  }
  mlirOperationRemoveAttributeByName(function, ir_string(SHARED_ARRAY_COUNT));
}

// Each scalar argument would take a binding of its own, and devices have few.
static void pack_numbers(MlirOperation function) {
  MlirBlock body = ir_first_block(function);
  Builder b = builder_before(first_op(function));
  intptr_t buffers = 0, count = mlirBlockGetNumArguments(body);
  while (buffers < count && mlirTypeIsAMemRef(type_of(mlirBlockGetArgument(body, buffers))))
    buffers++;
  Value numbers = mlirBlockAddArgument(body, memref_type(int_type(&b, 64)), b.location);
  for (intptr_t i = buffers; i < count; i++) {
    mlirValueReplaceAllUsesOfWith(mlirBlockGetArgument(body, buffers),
                                  as_index(&b, load(&b, numbers, number(&b, i - buffers), 0)));
    mlirBlockEraseArgument(body, buffers);
  }
  kernel_set_type(&(Kernel){function}, VOID);
  Text abi = {0};
  text_append(&abi, "#spirv.entry_point_abi<workgroup_size = [%d, 1, 1]>", THREADS_IN_A_BLOCK);
  mlirOperationSetAttributeByName(function, ir_string("spirv.entry_point_abi"),
                                  mlirAttributeParseGet(b.context, ir_string(abi.chars)));
}

// The conversion would silently widen any other type.
static bool has_spirv_types(MlirOperation op, Error *error) {
  for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++) {
    Element element = element_of_type(ir_element_type(type_of(mlirOperationGetResult(op, i))));
    bool is_whole = element.bits == 8 * element.bytes && element.bits <= 64;
    if (element_is_integer(&element) ? is_whole || element.bits == 1
                                     : is_whole && element.parts == 1 && element.bits >= 32)
      continue;
    return FAIL(error, "a linalg body cannot be compiled for Vulkan, which has no arithmetic on %s",
                ir_type_text(element.type).chars);
  }
  return true;
}

static bool convert_to_spirv(MlirOperation holder, MlirOperation kernel_module) {
  allocate_shared_memory(first_op(kernel_module));
  pack_numbers(first_op(kernel_module));
  Error error = {0};
  // The op is one of ours, but it stands where the user's did.
  FOR_EACH_OP_UNDER(op, kernel_module)
  if (!has_spirv_types(op, &error)) {
    mlirEmitError(mlirOperationGetLocation(op), error.text.chars);
    return false;
  }
  workarounds_before_spirv(first_op(kernel_module));
  if (!run_stock_passes(holder, TO_SPIRV))
    return false;
  // The serialiser looks for it inside the gpu.module.
  FOR_EACH_OP(op, ir_first_block(holder))
    if (ir_is(op, "spirv.module")) {
      workarounds_in_spirv(op);
      mlirOperationMoveBefore(op, first_op(kernel_module));
    }
  return true;
}

bool image_compile(MlirOperation kernel_module, GpuKind kind, MlirStringRef *out_image) {
  MlirOperation holder =
      mlirModuleGetOperation(mlirModuleCreateEmpty(mlirOperationGetLocation(kernel_module)));
  mlirOperationRemoveFromParent(kernel_module);
  mlirBlockAppendOwnedOperation(ir_first_block(holder), kernel_module);
  bool ok = run_stock_passes(holder, SIMPLIFY) &&
            (kind == GPU_VULKAN ? convert_to_spirv(holder, kernel_module)
                                : run_stock_passes(holder, kind == GPU_CUDA ? TO_NVVM : TO_ROCDL));
  if (ok) {
    mark_unaliased(kernel_module);
    align_long_integers(kernel_module);
  }
  ok = ok && run_stock_passes(holder, SERIALISE);
  if (ok)
    *out_image = mlirGPUObjectAttrGetObject(
        mlirArrayAttrGetElement(ir_attribute(first_op(holder), "objects"), 0));
  mlirOperationDestroy(holder);
  return ok;
}
