#include "passes/lower/in_place.h"

#include "passes/lower/functions.h"
#include "passes/lower/gather_ops.h"
#include "passes/target/buffers.h"
#include "passes/target/values.h"

// The host's code runs on after a failure.
static Value all_passed(Lowering *l) {
  return compare(l->b, lowering_call(l, "gather_runtime_ok", int_type(l->b, 32), 0, NULL), UNEQUAL,
                 0);
}

static bool read_tensor(Lowering *l, Value tensor, Buffer *buffer) {
  values_bufferize(l, tensor, buffer);
  return true;
}

static void release(Lowering *l, MlirOperation allocation) {
  CREATE(l->b, "memref.dealloc", .operands = {ir_result(allocation)},
         .attributes = {{IS_RELEASED, unit_attribute(l->b, true)}});
  mlirOperationSetAttributeByName(allocation, ir_string(IS_RELEASED), unit_attribute(l->b, true));
}

static const Frame IN_A_HOST = {.all_passed = all_passed,
                                .read_tensor = read_tensor,
                                .release = release,
                                .alignment = CACHE_LINE};

static bool lower_op(Lowering *l) { return !ir_in_dialect(l->op, "gather") || gather_ops_lower(l); }

static bool lower_body(Lowering *l) {
  FOR_EACH_BLOCK(block, l->function)
    if (!function_lower_ops(l, mlirBlockGetFirstOperation(block), lower_op))
      return false;
  if (!l->replaced.count)
    return true;
  function_erase_replaced(l);
  memory_release_all(l);
  erase_dead_ops(l->function);
  return true;
}

bool lower_in_place(MlirOperation module, const LowerOptions *options) {
  return functions_lower(module, options, &IN_A_HOST, lower_body);
}
