#include "passes/gpu/embed.h"

#include "passes/gpu/images.h"
#include "passes/target/lowering.h"

enum { BLOCKS_X, BLOCKS_Y, LAUNCH_SIZES = 6 };

static bool replace_launch(Lowering *l, MlirOperation launch, Table *modules, GpuKind kind) {
  Builder b = builder_before(launch);
  MlirStringRef name = mlirSymbolRefAttrGetRootReference(ir_attribute(launch, "kernel")), image;
  const MlirOperation *kernel_module = table_find(modules, mlirStringAttrGet(b.context, name).ptr);
  if (!kernel_module || !image_compile(*kernel_module, kind, &image))
    return false;
  l->b = &b;
  for (intptr_t i = LAUNCH_SIZES; i < mlirOperationGetNumOperands(launch); i++) {
    Value argument = ir_operand(launch, i);
    if (mlirTypeIsAMemRef(type_of(argument)))
      HOOK(l, "pass_buffer", VOID, address_of(&b, argument));
    else
      HOOK(l, "pass_number", VOID, argument);
  }
  HOOK(l, "launch", VOID, lowering_string(l, image), number(&b, (int64_t)image.length),
       lowering_string(l, name),
       multiply(&b, ir_operand(launch, BLOCKS_X), ir_operand(launch, BLOCKS_Y)));
  l->b = NULL;
  mlirOperationDestroy(launch);
  return true;
}

static bool replace_launches(Lowering *l, MlirOperation root, Table *modules, GpuKind kind) {
  FOR_EACH_BLOCK(block, root)
    FOR_EACH_OP(op, block)
      if (!(ir_is(op, "gpu.launch_func") ? replace_launch : replace_launches)(l, op, modules, kind))
        return false;
  return true;
}

// A kernel comes before the function that launches it, once.
bool embed_kernels(MlirOperation module, GpuKind kind) {
  Lowering l = lowering_create(module, NULL);
  Table modules = TABLE_OF(MlirOperation);
  bool ok = true;
  FOR_EACH_OP(op, ir_first_block(module)) {
    l.function = op;
    if (ir_is(op, "gpu.module"))
      *(MlirOperation *)lowering_record(&l, &modules, ir_attribute(op, "sym_name").ptr) = op;
    else
      ok = ok && replace_launches(&l, op, &modules, kind);
  }
  mlirOperationRemoveAttributeByName(module, ir_string("gpu.container_module"));
  table_destroy(&modules, NULL);
  lowering_destroy(&l);
  return ok;
}
