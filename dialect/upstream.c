#include "dialect/upstream.h"

static Mixed mixed(MlirOperation op, int64_t constant, intptr_t *next_operand) {
  return mlirShapedTypeIsDynamicSize(constant) ? (Mixed){0, ir_operand(op, (*next_operand)++)}
                                               : (Mixed){constant, {0}};
}

int upstream_read_list(MlirOperation op, const char *name, intptr_t *next_operand,
                       Mixed *out_list) {
  MlirAttribute list = ir_attribute(op, name);
  int count = (int)mlirDenseArrayGetNumElements(list);
  for (int d = 0; d < count; d++)
    out_list[d] = mixed(op, mlirDenseI64ArrayGetElement(list, d), next_operand);
  return count;
}

void upstream_read_slice(MlirOperation op, Slice *out_slice) {
  bool inserts = !ir_is(op, "tensor.extract_slice");
  intptr_t next = inserts ? 2 : 1;
  out_slice->rank = upstream_read_list(op, "static_offsets", &next, out_slice->offsets);
  upstream_read_list(op, "static_sizes", &next, out_slice->sizes);
  upstream_read_list(op, "static_strides", &next, out_slice->strides);
  MlirType small = mlirValueGetType(inserts ? ir_operand(op, 0) : ir_result(op));
  int64_t kept = 0;
  for (int d = 0; d < out_slice->rank; d++) {
    Mixed size = out_slice->sizes[d];
    bool may_be_dropped = !size.value.ptr && size.constant == 1;
    out_slice->is_kept[d] = kept < mlirShapedTypeGetRank(small) &&
                            (!may_be_dropped || mlirShapedTypeGetDimSize(small, kept) == 1);
    kept += out_slice->is_kept[d];
  }
}

int upstream_read_result_sizes(MlirOperation op, Mixed *out_sizes) {
  intptr_t next = ir_is(op, "tensor.splat") || ir_is(op, "tensor.expand_shape");
  if (ir_is(op, "tensor.expand_shape"))
    return upstream_read_list(op, "static_output_shape", &next, out_sizes);
  MlirType type = mlirValueGetType(ir_result(op));
  int rank = (int)mlirShapedTypeGetRank(type);
  for (int d = 0; d < rank; d++)
    out_sizes[d] = mixed(op, mlirShapedTypeGetDimSize(type, d), &next);
  return rank;
}

void upstream_read_padding(MlirOperation op, Mixed *out_low, Mixed *out_high) {
  intptr_t next = 1;
  upstream_read_list(op, "static_low", &next, out_low);
  upstream_read_list(op, "static_high", &next, out_high);
}

int upstream_read_groups(MlirOperation op, int *out_ends) {
  MlirAttribute groups = ir_attribute(op, "reassociation");
  int count = (int)mlirArrayAttrGetNumElements(groups), end = 0;
  for (int d = 0; d < count; d++) {
    end += (int)mlirArrayAttrGetNumElements(mlirArrayAttrGetElement(groups, d));
    out_ends[d] = end;
  }
  return count;
}

int64_t upstream_integer(MlirOperation op, const char *attribute) {
  return mlirIntegerAttrGetValueInt(ir_attribute(op, attribute));
}
