#include "passes/import/maps.h"

#include "dialect/types.h"

MlirType map_signless(MlirType element) {
  return mlirTypeIsAInteger(element)
             ? mlirIntegerTypeGet(mlirTypeGetContext(element), mlirIntegerTypeGetWidth(element))
             : element;
}

Value map_bitcast(Builder *b, Value tensor, MlirType element) {
  if (ir_is(ir_producer(tensor), "tensor.bitcast") &&
      mlirTypeEqual(ir_element_type(type_of(ir_operand(ir_producer(tensor), 0))), element))
    return ir_operand(ir_producer(tensor), 0);
  if (mlirTypeEqual(ir_element_type(type_of(tensor)), element))
    return tensor;
  Shape shape = type_shape(type_of(tensor));
  return BUILD(b, "tensor.bitcast", .operands = {tensor}, .type = type_of_shape(&shape, element));
}

Map map_begin(Builder *b, int rank, const Value *sizes, MlirType element, int count,
              const GenericInput *inputs) {
  GenericInput signless[MAX_RANK];
  for (int i = 0; i < count; i++) {
    Value tensor = build_without_bounds(b, inputs[i].tensor);
    signless[i] = inputs[i];
    signless[i].tensor = map_bitcast(b, tensor, map_signless(ir_element_type(type_of(tensor))));
  }
  Value destination = build_empty(b, rank, sizes, map_signless(element));
  Map map = {.op = generic_open(b, count, signless, destination, 0), .element = element};
  for (int i = 0; i < count; i++)
    map.elements[i] = mlirBlockGetArgument(b->block, i);
  return map;
}

Value map_end(Builder *b, const Map *map, Value element) {
  return map_bitcast(b, generic_close(b, map->op, element), map->element);
}

MlirOperation map_open_reduction(Builder *b, int count, const Value *operands,
                                 const Dims *reduced) {
  Value signless[MAX_RANK];
  MlirType types[MAX_RANK];
  for (int i = 0; i < 2 * count; i++) {
    signless[i] = map_bitcast(b, operands[i], map_signless(ir_element_type(type_of(operands[i]))));
    types[i] = type_of(signless[i]);
  }
  MlirOperation op =
      CREATE(b, "linalg.reduce", .more = signless, .more_count = 2 * (intptr_t)count,
             .types = types + count, .type_count = count, .regions = 1,
             .attributes = {
                 {"dimensions", mlirDenseI64ArrayGet(b->context, reduced->count, reduced->at)}});
  builder_move_to_end(b, ir_first_block(op));
  for (int i = 0; i < 2 * count; i++)
    mlirBlockAddArgument(b->block, ir_element_type(types[i]), b->location);
  return op;
}

static bool has_size_one(Value tensor, int dimension) {
  return mlirShapedTypeGetDimSize(type_of(tensor), dimension) == 1;
}

GenericInput map_align(Value tensor, int rank, const Value *sizes) {
  GenericInput input = {.tensor = tensor};
  for (int d = 0, loop = rank - rank_of(tensor); d < rank_of(tensor); d++, loop++)
    input.follows[d] =
        loop < 0 || (has_size_one(tensor, d) && !is_exactly(sizes[loop], 1)) ? -1 : loop;
  return input;
}

void map_widen(Builder *b, Value tensor, int *rank, Value *sizes) {
  int own = rank_of(tensor), added = (int)max64(own - *rank, 0);
  for (int d = *rank + added - 1; d >= 0; d--)
    sizes[d] = d < added ? number(b, 1) : sizes[d - added];
  *rank += added;
  for (int d = 0; d < own; d++) {
    Value *size = &sizes[*rank - own + d];
    int64_t known;
    bool tells_more = !is_known(*size, &known) && !mlirShapedTypeIsDynamicDim(type_of(tensor), d);
    if (is_exactly(*size, 1) || (tells_more && !has_size_one(tensor, d)))
      *size = build_dim(b, tensor, d);
  }
}

Value map_broadcast(Builder *b, const GenericInput *input, int rank, const Value *sizes) {
  MlirType element = ir_element_type(type_of(input->tensor));
  MlirType type = type_of_sizes(rank, sizes, element);
  bool is_in_place = rank_of(input->tensor) == rank;
  for (int d = 0; is_in_place && d < rank; d++)
    is_in_place = input->follows[d] == d && is_size_of(sizes[d], input->tensor, d);
  if (is_in_place)
    return input->tensor;
  MlirAttribute all = ir_constant_value(input->tensor);
  if (all.ptr && mlirAttributeIsADenseElements(all) && mlirDenseElementsAttrIsSplat(all) &&
      mlirShapedTypeHasStaticShape(type) &&
      (mlirTypeIsAInteger(element) || mlirTypeIsAFloat(element)))
    return constant_of(
        b, mlirDenseElementsAttrSplatGet(type, mlirDenseElementsAttrGetSplatValue(all)));
  Map map = map_begin(b, rank, sizes, element, 1, input);
  return map_end(b, &map, map.elements[0]);
}
