#include "passes/import/torch/arguments.h"

#include "dialect/shim.h"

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

bool torch_read_size(Import *import, Value size, Value *out_size) {
  MlirOperation op = foreign_producer(size, "torch.aten.size.int", 2);
  int64_t written;
  Value tensor;
  int dimension;
  if (read_constant(size, &written)) {
    *out_size = number(&import->b, written);
    return true;
  }
  if (!op.ptr || !read_constant(ir_operand(op, 1), &written))
    return LEAVE(import, "a size is neither a constant nor that of a tensor");
  if (!import_read_tensor(import, ir_operand(op, 0), &tensor) ||
      !count_from_front(import, written, rank_of(tensor), &dimension))
    return false;
  *out_size = rank_of(tensor) ? build_dim(&import->b, tensor, dimension) : number(&import->b, 1);
  return true;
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
  else
    return import_read_tensor(import, operand, out_tensor);
  return true;
}

Value torch_at_least_a_vector(Builder *b, Value tensor) {
  return rank_of(tensor) ? tensor : build_reshape(b, tensor, 1, (Value[]){number(b, 1)});
}
