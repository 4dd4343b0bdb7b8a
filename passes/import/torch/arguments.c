#include "passes/import/torch/arguments.h"

#include "dialect/shim.h"
#include "passes/import/types.h"

#include <inttypes.h>

bool torch_is_none(const Import *import, int which) {
  return which >= mlirOperationGetNumOperands(import->source) ||
         foreign_is(ir_producer(ir_operand(import->source, which)), "torch.constant.none");
}

static bool read_constant(Value value, int64_t *out_integer) {
  MlirOperation op = ir_producer(value);
  return (foreign_is(op, "torch.constant.int") || foreign_is(op, "torch.constant.bool")) &&
         shim_integer_read(ir_attribute(op, "value"), out_integer);
}

bool torch_read_integer(Import *import, int which, const char *name, int64_t *value) {
  return torch_is_none(import, which) || read_constant(ir_operand(import->source, which), value) ||
         LEAVE(import, "its %s is not a constant", name);
}

static bool count_from_front(Import *import, int64_t written, int rank, int *out_dimension) {
  rank = (int)max64(rank, 1);
  *out_dimension = (int)(written < 0 ? written + rank : written);
  return (written >= -rank && written < rank) ||
         FAIL(&import->error, "dim %" PRId64 " is not in [%d, %d]", written, -rank, rank - 1);
}

bool torch_read_dimension(Import *import, int which, int rank, int *out_dimension) {
  int64_t written = 0;
  return torch_read_integer(import, which, "dim", &written) &&
         count_from_front(import, written, rank, out_dimension);
}

static bool read_own_size(Import *import, MlirOperation size, Value *out_size) {
  int64_t written;
  Value tensor;
  int dimension;
  if (!read_constant(ir_operand(size, 1), &written))
    return LEAVE(import, "the dimension of a size is not a constant");
  if (!import_read_tensor(import, ir_operand(size, 0), &tensor) ||
      !count_from_front(import, written, rank_of(tensor), &dimension))
    return false;
  *out_size = rank_of(tensor) ? build_dim(&import->b, tensor, dimension) : number(&import->b, 1);
  return true;
}

static bool read_item(Import *import, MlirOperation item, Value *out_integer) {
  Value tensor;
  if (!import_read_tensor(import, ir_operand(item, 0), &tensor))
    return false;
  MlirType element = ir_element_type(type_of(tensor));
  if (rank_of(tensor) != 0 || !mlirTypeIsAInteger(element) ||
      mlirIntegerTypeGetWidth(element) < 16 || !mlirIntegerTypeIsSignless(element))
    return LEAVE(import, "an int comes from a tensor that is not one signed integer");
  *out_integer = as_index(&import->b, build_extract(&import->b, tensor, NULL));
  return true;
}

static Value is_less(Builder *b, Value x, Value y) {
  return choose(b, compare(b, x, LESS, y), number(b, 1), number(b, 0));
}

static bool read_int(Import *import, Value value, int *steps_left, Value *out_integer) {
  static const struct {
    const char *name;
    Binary *apply;
  } OPS[] = {{"torch.aten.add.int", add_values},
             {"torch.aten.sub.int", subtract_values},
             {"torch.aten.mul.int", multiply_values},
             {"torch.aten.lt.int", is_less}};
  MlirOperation op = ir_producer(value);
  int64_t written;
  if (read_constant(value, &written)) {
    *out_integer = number(&import->b, written);
    return true;
  }
  if (foreign_producer(value, "torch.aten.size.int", 2).ptr)
    return read_own_size(import, op, out_integer);
  if (foreign_producer(value, "torch.aten.Int.Tensor", 1).ptr)
    return read_item(import, op, out_integer);
  if (--*steps_left >= 0 && foreign_producer(value, "torch.aten.Int.bool", 1).ptr)
    return read_int(import, ir_operand(op, 0), steps_left, out_integer);
  for (int i = 0; *steps_left >= 0 && i < COUNT_OF(OPS); i++) {
    Value x, y;
    if (!foreign_producer(value, OPS[i].name, 2).ptr)
      continue;
    if (!read_int(import, ir_operand(op, 0), steps_left, &x) ||
        !read_int(import, ir_operand(op, 1), steps_left, &y))
      return false;
    *out_integer = OPS[i].apply(&import->b, x, y);
    return true;
  }
  return LEAVE(import, "an int is not made of constants and sizes by a few sums and products");
}

bool torch_read_size(Import *import, Value size, Value *out_size) {
  return read_int(import, size, &(int){LONGEST_LOOK_BACK}, out_size);
}

bool torch_read_optional_size(Import *import, int which, int64_t absent, Value *out_size) {
  *out_size = number(&import->b, absent);
  return torch_is_none(import, which) ||
         torch_read_size(import, ir_operand(import->source, which), out_size);
}

bool torch_read_list(Import *import, int which, MlirOperation *out_list) {
  *out_list = foreign_producer(ir_operand(import->source, which), "torch.prim.ListConstruct", 0);
  if (!out_list->ptr)
    return LEAVE(import, "a list is not made by torch.prim.ListConstruct");
  return mlirOperationGetNumOperands(*out_list) <= MAX_RANK ||
         FAIL(&import->error, "a list is longer than the limit of %d on ranks", MAX_RANK);
}

bool torch_read_sizes(Import *import, int which, int *out_count, Value *out_sizes) {
  MlirOperation list;
  if (!torch_read_list(import, which, &list))
    return false;
  *out_count = (int)mlirOperationGetNumOperands(list);
  for (int d = 0; d < *out_count; d++)
    if (!torch_read_size(import, ir_operand(list, d), &out_sizes[d]))
      return false;
  return true;
}

bool torch_read_number(Import *import, int which, Value *out_tensor) {
  Builder *b = &import->b;
  Value operand = ir_operand(import->source, which);
  MlirOperation op = ir_producer(operand);
  MlirAttribute real =
      foreign_is(op, "torch.constant.float") ? ir_attribute(op, "value") : mlirAttributeGetNull();
  int64_t integer;
  if (real.ptr && mlirAttributeIsAFloat(real))
    *out_tensor = float_constant(b, type_of_sizes(0, NULL, mlirF64TypeGet(b->context)),
                                 mlirFloatAttrGetValueDouble(real));
  else if (read_constant(operand, &integer))
    *out_tensor = constant(
        b, type_of_sizes(0, NULL, int_type(b, foreign_is(op, "torch.constant.bool") ? 1 : 64)),
        integer);
  else if (mlirTypeIsATensor(foreign_type_as_builtin(type_of(operand))))
    return import_read_tensor(import, operand, out_tensor);
  else if (torch_read_size(import, operand, out_tensor))
    *out_tensor = build_list(b, (Value[]){resize(b, *out_tensor, int_type(b, 64), true)}, 1,
                             type_of_sizes(0, NULL, int_type(b, 64)));
  else
    return false;
  return true;
}

Value torch_at_least_a_vector(Builder *b, Value tensor) {
  return rank_of(tensor) ? tensor : reshape_by_ones(b, tensor, 1, (Value[]){number(b, 1)});
}

bool torch_read_dimensions(Import *import, int which, int rank, Dims *out_dims) {
  MlirOperation list;
  out_dims->count = 0;
  if (!torch_read_list(import, which, &list))
    return false;
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(list); i++) {
    int64_t written;
    int dimension;
    if (!read_constant(ir_operand(list, i), &written))
      return LEAVE(import, "a dimension is not a constant");
    if (!count_from_front(import, written, rank, &dimension))
      return false;
    if (dims_have(out_dims, dimension))
      return FAIL(&import->error, "lists dimension %d twice", dimension);
    dims_add(out_dims, dimension);
  }
  return true;
}
