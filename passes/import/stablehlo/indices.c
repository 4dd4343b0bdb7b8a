#include "passes/import/stablehlo/indices.h"

#include "dialect/shim.h"
#include "dialect/types.h"
#include "passes/import/names.h"
#include "reference/number.h"

#include <string.h>

// The ops read here may not have been verified.
static bool is_static(Value value) {
  MlirType type = type_of(value);
  return mlirTypeIsARankedTensor(type) && mlirShapedTypeHasStaticShape(type) &&
         rank_of(value) <= MAX_RANK;
}

static int64_t count_of(Value tensor) {
  Shape shape = type_shape(type_of(tensor));
  return shape_product(&shape, 0, shape.rank).low;
}

static bool holds_integers(Value tensor) {
  Element element = element_of_value(tensor);
  return element_is_integer(&element) && element_is_summable(&element) && element.bits > 1;
}

static bool widens(Value from, Value to) {
  Element narrow = element_of_value(from), wide = element_of_value(to);
  return mlirTypeEqual(narrow.type, wide.type) ||
         (holds_integers(from) && holds_integers(to) && narrow.bits < wide.bits &&
          (wide.kind == ELEMENT_SIGNED || narrow.kind == ELEMENT_UNSIGNED));
}

static bool keeps_order(MlirOperation op) {
  if (foreign_is(op, "stablehlo.reshape") || foreign_is(op, "stablehlo.convert"))
    return true;
  Dims dims;
  if (!foreign_is(op, "stablehlo.broadcast_in_dim") ||
      !dims_read(ir_attribute(op, "broadcast_dimensions"), &dims))
    return false;
  for (int d = 1; d < dims.count; d++)
    if (dims.at[d] <= dims.at[d - 1])
      return false;
  return true;
}

Value indices_before_reshapes(Value tensor) {
  for (int steps = 0; steps < LONGEST_LOOK_BACK && is_static(tensor); steps++) {
    MlirOperation op = ir_producer(tensor);
    if (!keeps_order(op) || mlirOperationGetNumOperands(op) != 1)
      break;
    Value source = ir_operand(op, 0);
    if (!is_static(source) || count_of(source) != count_of(tensor) || !widens(source, tensor))
      break;
    tensor = source;
  }
  return tensor;
}

// Gives the operand of a concatenation that holds the position, which then counts within that.
static Value find_in_parts(Value tensor, int dimension, int64_t *position) {
  MlirOperation op = foreign_producer(tensor, "stablehlo.concatenate", 1);
  int64_t along;
  if (!op.ptr || !shim_integer_read(ir_attribute(op, "dimension"), &along) || along != dimension ||
      dimension < 0)
    return (Value){0};
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++) {
    Value part = ir_operand(op, i);
    if (rank_of(part) != rank_of(tensor) || mlirShapedTypeIsDynamicDim(type_of(part), dimension))
      break;
    if (*position < mlirShapedTypeGetDimSize(type_of(part), dimension))
      return part;
    *position -= mlirShapedTypeGetDimSize(type_of(part), dimension);
  }
  return (Value){0};
}

Value indices_part(Value tensor, int dimension, int64_t position) {
  Value part = is_static(tensor) ? find_in_parts(tensor, dimension, &position) : (Value){0};
  bool is_alone =
      part.ptr && is_static(part) && widens(part, tensor) &&
      count_of(part) == count_of(tensor) / mlirShapedTypeGetDimSize(type_of(tensor), dimension);
  return is_alone ? indices_before_reshapes(part) : (Value){0};
}

static bool find_in_constant(const Tensor *all, int dimension, int64_t position, Known *known) {
  enum { MOST_SCANNED = 4096 };
  int64_t count = all->layout == LAYOUT_SPLAT ? min64(tensor_count(all), 1) : tensor_count(all);
  bool is_found = false;
  for (int64_t i = 0; i < count && count <= MOST_SCANNED; i++) {
    if (dimension != EVERYWHERE && all->layout != LAYOUT_SPLAT &&
        i / tensor_product(all, dimension + 1, all->rank) % all->sizes[dimension] != position)
      continue;
    if (is_found && known->number != number_index_at(all, i))
      return false;
    *known = (Known){.number = number_index_at(all, i)};
    is_found = true;
  }
  return is_found;
}

static bool find_scalar(Value scalar, Known *known) {
  if (ir_is(ir_producer(scalar), "arith.index_cast") && element_of_value(scalar).bits >= 32)
    scalar = ir_operand(ir_producer(scalar), 0);
  MlirOperation dim = ir_producer(scalar);
  int64_t number;
  if (ir_is(dim, "tensor.dim") && is_known(ir_operand(dim, 1), &number))
    *known = (Known){.sized = ir_operand(dim, 0), .dimension = (int)min64(number, MAX_RANK)};
  else if (is_known(scalar, &number))
    *known = (Known){.number = number};
  else
    return false;
  return true;
}

static bool find_at_source(Value tensor, int dimension, int64_t position, Known *known) {
  MlirOperation op = ir_producer(tensor);
  Tensor all;
  int64_t of;
  if (tensor_of_value(tensor, &all))
    return find_in_constant(&all, dimension, position, known);
  if (foreign_producer(tensor, "stablehlo.get_dimension_size", 1).ptr &&
      shim_integer_read(ir_attribute(op, "dimension"), &of)) {
    *known = (Known){.sized = ir_operand(op, 0), .dimension = (int)min64(of, MAX_RANK)};
    return true;
  }
  if (dimension != 0 || rank_of(tensor) != 1)
    return false;
  *known = (Known){.sized = op.ptr && ir_is(op, "shape.shape_of") ? ir_operand(op, 0) : (Value){0},
                   .dimension = (int)position};
  return known->sized.ptr ||
         (ir_is(op, "tensor.from_elements") && position < mlirOperationGetNumOperands(op) &&
          find_scalar(ir_operand(op, position), known));
}

// One step back: the tensor that holds the same elements, and where. Null if there is none.
static Value step_back(Value tensor, int *dimension, int64_t *position) {
  MlirOperation op = ir_producer(tensor);
  Value part = find_in_parts(tensor, *dimension, position);
  if (part.ptr || !op.ptr || mlirOperationGetNumOperands(op) == 0)
    return part;
  Value source = ir_operand(op, 0);
  Dims dims;
  if (foreign_is(op, "stablehlo.broadcast_in_dim") &&
      dims_read(ir_attribute(op, "broadcast_dimensions"), &dims) && dims.count == rank_of(source))
    *dimension = *dimension == EVERYWHERE ? EVERYWHERE : dims_find(&dims, *dimension);
  else if (foreign_is(op, "stablehlo.reshape"))
    *dimension = EVERYWHERE;
  else if (!foreign_is(op, "stablehlo.convert") && !ir_is(op, "arith.index_cast"))
    return (Value){0};
  return source;
}

bool indices_find_known(Value tensor, int dimension, int64_t position, Known *out_known) {
  // A number that fits the narrowest type on the way has come through every conversion unchanged.
  int bits = 64;
  for (int steps = 0; tensor.ptr && steps < LONGEST_LOOK_BACK; steps++) {
    if (rank_of(tensor) == UNRANKED || rank_of(tensor) > MAX_RANK || dimension >= rank_of(tensor) ||
        !holds_integers(tensor))
      return false;
    if (dimension != EVERYWHERE && mlirShapedTypeGetDimSize(type_of(tensor), dimension) == 1)
      position = 0;
    bits = (int)min64(bits, element_of_value(tensor).bits);
    if (find_at_source(tensor, dimension, position, out_known))
      return out_known->sized.ptr ? bits >= 32
                                  : out_known->number >= 0 && out_known->number >> (bits - 1) == 0;
    tensor = step_back(tensor, &dimension, &position);
  }
  return false;
}

bool indices_are(Value tensor, int dimension, int64_t position, int64_t number) {
  Known known;
  return indices_find_known(tensor, dimension, position, &known) && !known.sized.ptr &&
         known.number == number;
}

bool indices_hold_zeros(Value tensor) {
  int dimension = EVERYWHERE;
  int64_t position = 0;
  Tensor all;
  for (int steps = 0; tensor.ptr && steps < LONGEST_LOOK_BACK; steps++) {
    Element element = element_of_value(tensor);
    if (rank_of(tensor) == UNRANKED || !element_is_summable(&element))
      return false;
    if (tensor_of_value(tensor, &all)) {
      static const unsigned char ZEROS[2 * sizeof(double)];
      return all.layout == LAYOUT_SPLAT && memcmp(all.data, ZEROS, all.element.bytes) == 0;
    }
    tensor = step_back(tensor, &dimension, &position);
  }
  return false;
}

// The attribute is a string in older versions, and one of two spellings of an enumeration since.
static bool names(MlirAttribute attribute, const char *word) {
  Text text = foreign_attribute_text(attribute);
  const char *found = strstr(text.chars, word);
  return found && found > text.chars && strchr(" \"<", found[-1]) &&
         strchr("\">", found[strlen(word)]);
}

const char *indices_direction(MlirOperation compare) {
  static const char *const DIRECTIONS[] = {"EQ", "NE", "LT", "LE", "GT", "GE"};
  MlirAttribute type = ir_attribute(compare, "compare_type");
  ElementKind kind = element_of_value(ir_operand(compare, 0)).kind;
  bool is_truth = element_of_value(ir_operand(compare, 0)).bits == 1;
  const char *usual = kind == ELEMENT_FLOAT                 ? "FLOAT"
                      : kind == ELEMENT_SIGNED && !is_truth ? "SIGNED"
                                                            : "UNSIGNED";
  for (int i = 0; i < COUNT_OF(DIRECTIONS); i++)
    if (names(ir_attribute(compare, "comparison_direction"), DIRECTIONS[i]) &&
        (!type.ptr || names(type, usual) || names(type, "NOTYPE")))
      return DIRECTIONS[i];
  return "";
}

MlirOperation indices_comparison(Value value, const char *direction) {
  MlirOperation op = foreign_producer(value, "stablehlo.compare", 2);
  return op.ptr && strcmp(indices_direction(op), direction) == 0 ? op : (MlirOperation){0};
}

Value indices_before_wrapping(Value tensor, int64_t size) {
  MlirOperation select = foreign_producer(tensor, "stablehlo.select", 3);
  if (!select.ptr)
    return (Value){0};
  Value x = ir_operand(select, 2);
  MlirOperation test = indices_comparison(ir_operand(select, 0), "LT"),
                sum = foreign_producer(ir_operand(select, 1), "stablehlo.add", 2);
  bool wraps = test.ptr && sum.ptr && mlirTypeEqual(type_of(x), type_of(tensor)) &&
               mlirValueEqual(ir_operand(test, 0), x) && mlirValueEqual(ir_operand(sum, 0), x) &&
               indices_are(ir_operand(test, 1), EVERYWHERE, 0, 0) &&
               indices_are(ir_operand(sum, 1), EVERYWHERE, 0, size);
  return wraps ? indices_before_reshapes(x) : (Value){0};
}

bool indices_region_applies(MlirOperation op, const char *name) {
  MlirBlock body = ir_first_block(op);
  if (!body.ptr || ir_next_block(body).ptr || mlirBlockGetNumArguments(body) != 2)
    return false;
  MlirOperation first = mlirBlockGetFirstOperation(body), end = ir_next(first);
  if (!foreign_is(first, name) || mlirOperationGetNumOperands(first) != 2 ||
      !foreign_is(end, "stablehlo.return") || mlirOperationGetNumOperands(end) != 1 ||
      ir_producer(ir_operand(end, 0)).ptr != first.ptr)
    return false;
  bool is_swapped = !mlirValueEqual(ir_operand(first, 0), mlirBlockGetArgument(body, 0));
  return mlirValueEqual(ir_operand(first, is_swapped), mlirBlockGetArgument(body, 0)) &&
         mlirValueEqual(ir_operand(first, !is_swapped), mlirBlockGetArgument(body, 1));
}
