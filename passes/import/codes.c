#include "passes/import/codes.h"

#include "passes/import/maps.h"

Value codes_build_dequantize(Import *import, const Dequantize *op, MlirType element) {
  Builder *b = &import->b;
  Value operands[QUANTISED_PARTS], sizes[MAX_RANK];
  int32_t is_present[QUANTISED_PARTS];
  int count = 0, rank = build_sizes(b, op->operands[CODES], sizes);
  for (int part = 0; part < QUANTISED_PARTS; part++)
    if ((is_present[part] = op->operands[part].ptr != NULL))
      operands[count++] = op->operands[part];
  sizes[rank - 1] = multiply(b, sizes[rank - 1], dequantize_codes_in_a_byte(op));
  return BUILD(b, "gather.dequantize", .more = operands, .more_count = count,
               .type = type_of_sizes(rank, sizes, element),
               .attributes = {{"bits", i64_attribute(b, op->bits)},
                              {"operandSegmentSizes",
                               mlirDenseI32ArrayGet(b->context, QUANTISED_PARTS, is_present)}});
}

Value codes_in_bytes(Builder *b, Value tensor, bool is_signed) {
  if (element_of_value(tensor).bits == 8)
    return map_bitcast(b, tensor,
                       is_signed ? int_type(b, 8) : mlirIntegerTypeUnsignedGet(b->context, 8));
  Value sizes[MAX_RANK];
  int rank = build_sizes(b, tensor, sizes);
  GenericInput input = map_align(tensor, rank, sizes);
  Map map = map_begin(b, rank, sizes, int_type(b, 8), 1, &input);
  return map_end(b, &map, resize(b, map.elements[0], map.element, is_signed));
}
