// quant.dcast, where it stands beside a gather, or anywhere in a whole program.
#include "dialect/types.h"
#include "passes/import/codes.h"
#include "passes/import/maps.h"
#include "passes/import/producers.h"

#include <mlir-c/Dialect/Quant.h>
#include <stdlib.h>

static bool is_gather(MlirOperation op) {
  return op.ptr && (ir_in_dialect(op, "gather") || foreign_is_named_as_gather(op));
}

static bool is_beside_a_gather(MlirOperation cast) {
  if (mlirOperationGetNumOperands(cast) != 1 || mlirOperationGetNumResults(cast) != 1)
    return false;
  FOR_EACH_USE(use, ir_result(cast))
    if (is_gather(mlirOpOperandGetOwner(use)))
      return true;
  return is_gather(ir_producer(ir_operand(cast, 0)));
}

static MlirAttribute scale_at(const Element *quantised, int64_t channel) {
  MlirType type = quantised->type;
  return mlirFloatAttrDoubleGet(mlirTypeGetContext(type), mlirQuantizedTypeGetExpressedType(type),
                                element_quantised_dimension(quantised) < 0
                                    ? mlirUniformQuantizedTypeGetScale(type)
                                    : mlirUniformQuantizedPerAxisTypeGetScale(type, channel));
}

static MlirAttribute zero_point_at(const Element *quantised, int64_t channel) {
  return mlirIntegerAttrGet(mlirIntegerTypeGet(mlirTypeGetContext(quantised->type), 8),
                            (int8_t)element_zero_point(quantised, channel));
}

// One for each row of the codes, or for each element if the channels run along the rows.
static Value spread(Import *import, const Element *quantised, Value codes,
                    MlirAttribute (*at)(const Element *, int64_t)) {
  Builder *b = &import->b;
  Value sizes[MAX_RANK];
  int rank = build_sizes(b, codes, sizes), dimension = element_quantised_dimension(quantised);
  int64_t count = element_zero_point_count(quantised);
  MlirAttribute *each = calloc(count, sizeof *each);
  if (!each)
    return (Value){0};
  for (int64_t channel = 0; channel < count; channel++)
    each[channel] = at(quantised, channel);
  MlirType type = type_of_sizes(1, (Value[]){number(b, count)}, mlirAttributeGetType(each[0]));
  GenericInput input = {.tensor = constant_of(b, mlirDenseElementsAttrGet(type, count, each)),
                        .follows = {dimension}};
  free(each);
  if (dimension != rank - 1)
    sizes[rank - 1] = number(b, 1);
  return map_broadcast(b, &input, rank, sizes);
}

static bool zero_points_fit(const Element *quantised, bool are_signed_bytes) {
  int64_t lowest = are_signed_bytes ? INT8_MIN : 0;
  for (int64_t i = 0; i < element_zero_point_count(quantised); i++)
    if (element_zero_point(quantised, i) < lowest ||
        element_zero_point(quantised, i) > lowest + UINT8_MAX)
      return false;
  return true;
}

static bool dcast(Import *import) {
  Builder *b = &import->b;
  Value source = ir_operand(import->source, 0);
  Element quantised = element_of_value(source);
  MlirType expressed = ir_element_type(import->declared);
  if (quantised.kind != ELEMENT_QUANTISED || quantised.bits > 8 || rank_of(source) == 0 ||
      mlirFloatTypeGetWidth(expressed) > 32)
    return LEAVE(import, "gather.dequantize takes rows of uniform codes of up to 8 bits, with "
                         "scales of up to 32");
  bool is_signed = mlirQuantizedTypeIsSigned(quantised.type);
  if (!zero_points_fit(&quantised, is_signed || quantised.bits < 8))
    return LEAVE(import, "a zero point does not fit a byte");
  Shape shape = type_shape(type_of(source));
  Value stored = BUILD(b, "quant.scast", .operands = {source},
                       .type = type_of_shape(&shape, int_type(b, quantised.bits)));
  Dequantize op = {.bits = 8, .operands[CODES] = codes_in_bytes(b, stored, is_signed)};
  Value zero_points = spread(import, &quantised, stored, zero_point_at);
  op.operands[SCALES] = spread(import, &quantised, stored, scale_at);
  if (!zero_points.ptr || !op.operands[SCALES].ptr)
    return FAIL_FOR_MEMORY(&import->error);
  op.operands[ZERO_POINTS] =
      map_bitcast(b, zero_points, ir_element_type(type_of(op.operands[CODES])));
  import->results[0] = codes_build_dequantize(import, &op, expressed);
  return true;
}

static bool is_of_a_table(MlirOperation cast) {
  return touches_tensors(cast) && is_beside_a_gather(cast);
}

const ImportRow QUANT_OPS[] = {
    {"quant.dcast", "t", PLAIN(dcast), .applies = touches_tensors},
    {"quant.dcast", "t", .rewrite = dcast, .applies = is_of_a_table},
    {0},
};
