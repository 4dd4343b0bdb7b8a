#include "passes/ops/scaling.h"

static bool is_splat(Value value) {
  MlirAttribute all = ir_constant_value(value);
  return ir_is(ir_producer(value), "tensor.splat") ||
         (all.ptr && mlirAttributeIsADenseElements(all) && mlirDenseElementsAttrIsSplat(all));
}

bool scaling_decode(MlirOperation op, Scaling *out_scaling) {
  if (!ir_is(op, "arith.mulf"))
    return false;
  MlirType element = ir_element_type(type_of(ir_result(op)));
  int splat = is_splat(ir_operand(op, 1));
  *out_scaling = (Scaling){.tensor = ir_operand(op, 1 - splat), .splat = ir_operand(op, splat)};
  return (mlirTypeIsAF32(element) || mlirTypeIsAF64(element)) && is_splat(out_scaling->splat);
}

Value scaling_factor(Builder *b, const Scaling *scaling) {
  MlirAttribute all = ir_constant_value(scaling->splat);
  return all.ptr ? constant_of(b, mlirDenseElementsAttrGetSplatValue(all))
                 : ir_operand(ir_producer(scaling->splat), 0);
}
