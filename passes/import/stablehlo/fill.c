#include "passes/import/stablehlo/fill.h"

#include "passes/import/stablehlo/indices.h"

#include <string.h>

static bool lists(MlirOperation op, const char *attribute, const Dims *wanted) {
  Dims found;
  return dims_read(ir_attribute(op, attribute), &found) && found.count == wanted->count &&
         memcmp(found.at, wanted->at, found.count * sizeof *found.at) == 0;
}

// 0 <= starts && starts <= the last starts at which a slice fits
static bool tests_each_start(Value tests, Value starts, const Slicing *s) {
  const DimensionNumbers *n = &s->numbers;
  MlirOperation both = foreign_producer(tests, "stablehlo.and", 2);
  if (!both.ptr)
    return false;
  MlirOperation lower = indices_comparison(ir_operand(both, 0), "GE"),
                upper = indices_comparison(ir_operand(both, 1), "LE");
  if (!lower.ptr || !upper.ptr || !mlirValueEqual(ir_operand(lower, 0), starts) ||
      !mlirValueEqual(ir_operand(upper, 0), starts) ||
      !indices_are(ir_operand(lower, 1), EVERYWHERE, 0, 0))
    return false;
  for (int t = 0; t < n->start_index_map.count; t++) {
    Interval size = s->operand.dims[n->start_index_map.at[t]];
    int64_t slice;
    if (!interval_is_exact(size) || !is_known(s->slice_sizes[n->start_index_map.at[t]], &slice) ||
        !indices_are(ir_operand(upper, 1), (int)n->index_vector_dim, t, size.low - slice))
      return false;
  }
  return true;
}

static bool starts_as_true(MlirOperation reduce) {
  Tensor start;
  return tensor_of_value(ir_operand(reduce, 1), &start) && tensor_count(&start) == 1 &&
         *tensor_at(&start, 0) & 1;
}

static bool masks_slices(Value mask, Value starts, const Slicing *s) {
  const DimensionNumbers *n = &s->numbers;
  Dims batch = dims_other_than(slicing_result_labels(s).count, &n->offset_dims, &(Dims){0});
  MlirOperation spread = foreign_producer(mask, "stablehlo.broadcast_in_dim", 1);
  if (spread.ptr ? !lists(spread, "broadcast_dimensions", &batch) : n->offset_dims.count > 0)
    return false;
  MlirOperation all =
      foreign_producer(spread.ptr ? ir_operand(spread, 0) : mask, "stablehlo.reduce", 2);
  return all.ptr && indices_region_applies(all, "stablehlo.and") && starts_as_true(all) &&
         lists(all, "dimensions", &(Dims){1, {n->index_vector_dim}}) &&
         tests_each_start(ir_operand(all, 0), starts, s);
}

MlirOperation fill_find_zeros(MlirOperation gather, const Slicing *s) {
  Value result = ir_result(gather);
  if (!ir_has_one_use(result))
    return (MlirOperation){0};
  MlirOperation select = mlirOpOperandGetOwner(mlirValueGetFirstUse(result));
  bool fills = foreign_is(select, "stablehlo.select") && mlirOperationGetNumOperands(select) == 3 &&
               mlirOperationGetNumResults(select) == 1 &&
               mlirTypeEqual(type_of(ir_result(select)), type_of(result)) &&
               mlirValueEqual(ir_operand(select, 1), result) &&
               indices_hold_zeros(ir_operand(select, 2)) &&
               masks_slices(ir_operand(select, 0), ir_operand(gather, 1), s);
  return fills ? select : (MlirOperation){0};
}
