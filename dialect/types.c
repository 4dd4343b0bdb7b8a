#include "dialect/types.h"

#include "dialect/element.h"
#include "dialect/shim.h"

static bool read_bounds(MlirType type, intptr_t *out_rank, const int64_t **out_limits) {
  return mlirTypeIsARankedTensor(type) &&
         shim_bounds_read(mlirRankedTensorTypeGetEncoding(type), out_rank, out_limits);
}

static bool has_bounds(MlirType type) {
  intptr_t rank;
  const int64_t *limits;
  return read_bounds(type, &rank, &limits);
}

bool type_check_rank(MlirType type, Error *error) {
  if (ir_is_array(type) && mlirShapedTypeHasRank(type) && mlirShapedTypeGetRank(type) > MAX_RANK)
    return FAIL(error, "rule G1: rank %d is past the limit of %d", (int)mlirShapedTypeGetRank(type),
                MAX_RANK);
  return true;
}

bool type_check_limits(MlirType type, Error *error) {
  if (!mlirTypeIsARankedTensor(type))
    return true;
  Shape shape = type_shape(type);
  int64_t least = shape_product(&shape, 0, shape.rank).low;
  if (least == UNBOUNDED ||
      __builtin_mul_overflow(least, element_of_type(ir_element_type(type)).bytes, &least))
    return FAIL_AS(error, ERROR_TOO_LARGE, "the size of a tensor of shape %s overflows",
                   shape_text(&shape).chars);
  return type_check_rank(type, error);
}

bool type_check_bounds(MlirType type, Error *error) {
  intptr_t entries;
  const int64_t *limits;
  if (read_bounds(type, &entries, &limits) && entries != mlirShapedTypeGetRank(type))
    return FAIL(error, "rule P2: bounds need one entry a dimension, but %s has %d for rank %d",
                ir_type_text(type).chars, (int)entries, (int)mlirShapedTypeGetRank(type));
  return true;
}

Shape type_shape(MlirType type) {
  if (!ir_is_array(type))
    return shape_of_rank(0);
  if (!mlirShapedTypeHasRank(type) || !type_check_rank(type, NULL))
    return shape_of_rank(UNRANKED);
  Shape shape = shape_of_rank((int)mlirShapedTypeGetRank(type));
  for (int d = 0; d < shape.rank; d++)
    if (!mlirShapedTypeIsDynamicDim(type, d))
      shape.dims[d] = interval_exactly(mlirShapedTypeGetDimSize(type, d));
  return shape;
}

Shape type_shape_with_bounds(MlirType type) {
  Shape shape = type_shape(type);
  intptr_t entries;
  const int64_t *limits;
  if (read_bounds(type, &entries, &limits) && entries == shape.rank)
    for (intptr_t d = 0; d < entries; d++)
      if (!interval_is_exact(shape.dims[d]))
        shape.dims[d] = (Interval){limits[2 * d], limits[2 * d + 1]};
  return shape;
}

bool value_has_believed_bounds(MlirValue value) {
  if (mlirValueIsAOpResult(value))
    return ir_in_dialect(mlirOpResultGetOwner(value), "gather");
  MlirBlock block = mlirBlockArgumentGetOwner(value);
  MlirOperation parent = mlirBlockGetParentOperation(block);
  return ir_is(parent, "func.func") && mlirBlockEqual(block, ir_first_block(parent));
}

Shape value_shape(MlirValue value) {
  MlirType type = mlirValueGetType(value);
  return value_has_believed_bounds(value) ? type_shape_with_bounds(type) : type_shape(type);
}

static MlirType tensor_type(const Shape *shape, MlirType element, MlirAttribute encoding) {
  if (shape->rank == UNRANKED)
    return mlirUnrankedTensorTypeGet(element);
  int64_t sizes[MAX_RANK];
  for (int d = 0; d < shape->rank; d++)
    sizes[d] =
        interval_is_exact(shape->dims[d]) ? shape->dims[d].low : mlirShapedTypeGetDynamicSize();
  return mlirRankedTensorTypeGet(shape->rank, sizes, element, encoding);
}

MlirType type_of_shape(const Shape *shape, MlirType element) {
  return tensor_type(shape, element, mlirAttributeGetNull());
}

MlirType type_of_shape_with_bounds(const Shape *shape, MlirType element) {
  int64_t limits[MAX_RANK][2];
  bool informative = false;
  for (int d = 0; d < shape->rank; d++) {
    Interval dim = interval_is_exact(shape->dims[d]) ? (Interval){0, UNBOUNDED} : shape->dims[d];
    limits[d][0] = dim.low;
    limits[d][1] = dim.high;
    informative |= dim.low > 0 || dim.high != UNBOUNDED;
  }
  if (!informative)
    return type_of_shape(shape, element);
  return tensor_type(shape, element,
                     shim_bounds_get(mlirTypeGetContext(element), shape->rank, limits[0]));
}

MlirType type_without_bounds(MlirType type) {
  return has_bounds(type) ? shim_without_encoding(type) : type;
}

bool type_has_foreign_encoding(MlirType type) {
  return mlirTypeIsARankedTensor(type) && mlirRankedTensorTypeGetEncoding(type).ptr &&
         !has_bounds(type);
}
