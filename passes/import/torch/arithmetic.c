// The plain ops that compute. PyTorch's type promotion is read from the result's type.
#include "dialect/types.h"
#include "passes/import/elementwise.h"
#include "passes/import/producers.h"
#include "passes/import/torch/arguments.h"

#include <string.h>

enum { MOST_OPERANDS = 3 };

// A narrow float is computed in f32.
static Element working_element(Builder *b, MlirType type) {
  Element element = element_of_type(type);
  return element_is_narrow_float(&element) && element.parts == 1
             ? element_of_type(mlirF32TypeGet(b->context))
             : element;
}

static bool compute_as_result(Import *import, const char *name, int count) {
  Value operands[MOST_OPERANDS];
  for (int i = 0; i < count; i++)
    if (!torch_read_number(import, i, &operands[i]))
      return false;
  return elementwise_import(import, name, count, operands,
                            working_element(&import->b, ir_element_type(import->declared)));
}

static bool binary(Import *import) {
  int64_t alpha = 1;
  if (!torch_read_integer(import, 2, "alpha", &alpha) || alpha != 1)
    return LEAVE(import, "it scales its second operand");
  return compute_as_result(import, import->row->meaning, 2);
}

static bool unary(Import *import) { return compute_as_result(import, import->row->meaning, 1); }
static bool where(Import *import) { return compute_as_result(import, "select", 3); }

static bool comparison(Import *import) {
  Value operands[] = {import->tensors[0], {0}};
  if (!torch_read_number(import, 1, &operands[1]))
    return false;
  Element left = element_of_value(operands[0]), right = element_of_value(operands[1]);
  if (element_is_integer(&left) && element_is_integer(&right) && left.bits < 64)
    left = element_of_type(int_type(&import->b, 64));
  // A scalar takes a float tensor's type.
  if (left.kind == ELEMENT_FLOAT ? rank_of(operands[1]) > 0 && !mlirTypeEqual(left.type, right.type)
                                 : right.kind == ELEMENT_FLOAT)
    return LEAVE(import, "it compares numbers of different kinds");
  return elementwise_import(import, import->row->meaning, COUNT_OF(operands), operands, left);
}

// (self, min, max), where either bound may be none.
static bool clamp(Import *import) {
  Element working = working_element(&import->b, ir_element_type(import->declared));
  bool has_low = !torch_is_none(import, 1), has_high = !torch_is_none(import, 2);
  Value self = import->tensors[0], low = self, high = self;
  if ((has_low && !torch_read_number(import, 1, &low)) ||
      (has_high && !torch_read_number(import, 2, &high)))
    return false;
  return has_high ? elementwise_import(import, "clamp", 3, (Value[]){low, self, high}, working)
                  : elementwise_import(import, "maximum", 2, (Value[]){self, low}, working);
}

// (self, other, rounding_mode)
static bool divide_rounding(Import *import) {
  MlirOperation mode = foreign_producer(ir_operand(import->source, 2), "torch.constant.str", 0);
  if (!mode.ptr ||
      strcmp(foreign_attribute_text(ir_attribute(mode, "value")).chars, "\"floor\"") != 0)
    return LEAVE(import, "it does not round down");
  return compute_as_result(import, "floor_divide", 2);
}

// Of (self, dim, keepdim, dtype), in the working type. Also gives how many terms each has.
static bool build_sums(Import *import, Element working, Value *out_sums, Value *out_terms) {
  Builder *b = &import->b;
  Value self = elementwise_convert(b, import->tensors[0], working.type), sizes[MAX_RANK];
  int rank = rank_of(import->tensors[0]);
  Dims listed = {0}, all = labels_from(0, rank);
  if (!self.ptr || working.bits == 1 || working.kind == ELEMENT_UNSIGNED)
    return LEAVE(import, "it sums in %s", ir_type_text(working.type).chars);
  if (!torch_is_none(import, 1) && !torch_read_dimensions(import, 1, rank, &listed))
    return false;
  Dims kept = dims_other_than(rank, listed.count ? &listed : &all, &(Dims){0});
  Dims summed = dims_other_than(rank, &kept, &(Dims){0});
  for (int d = 0; d < kept.count; d++)
    sizes[d] = build_dim(b, self, (int)kept.at[d]);
  *out_terms = number(b, 1);
  for (int d = 0; d < summed.count; d++)
    *out_terms = multiply(b, *out_terms, build_dim(b, self, (int)summed.at[d]));
  Value start = elementwise_zeros(b, kept.count, sizes, working.type);
  MlirOperation reduce = map_open_reduction(b, 1, (Value[]){self, start}, &summed);
  Value pair[] = {mlirBlockGetArgument(b->block, 0), mlirBlockGetArgument(b->block, 1)};
  Value sums = generic_close(b, reduce, elementwise_apply(b, "add", &working, pair));
  *out_sums =
      labels_arrange(b, sums, &kept, type_shape(import->declared).rank == rank ? &all : &kept);
  return true;
}

static bool sum(Import *import) {
  Element working = working_element(&import->b, ir_element_type(import->declared));
  Value terms;
  return build_sums(import, working, &import->tensors[0], &terms) &&
         elementwise_import_conversion(import);
}

static bool mean(Import *import) {
  Builder *b = &import->b;
  Element working = working_element(b, ir_element_type(import->declared));
  Value sums, terms;
  if (!build_sums(import, working, &sums, &terms))
    return false;
  terms = resize(b, terms, int_type(b, 64), true);
  Value operands[] = {sums, build_list(b, &terms, 1, type_of_sizes(0, NULL, type_of(terms)))};
  return elementwise_import(import, "divide", COUNT_OF(operands), operands, working);
}

#define BINARY_OP(name, its_meaning)                                                               \
  {"torch.aten." name, "t-/-", PLAIN(binary), .meaning = (its_meaning)}
#define COMPARISON(name, its_meaning)                                                              \
  {"torch.aten." name, "t-", PLAIN(comparison), .meaning = (its_meaning)}
#define WITH_EITHER(ROW, name, meaning) ROW(name ".Tensor", meaning), ROW(name ".Scalar", meaning)

const ImportRow TORCH_ARITHMETIC[] = {
    WITH_EITHER(BINARY_OP, "add", "add"),
    WITH_EITHER(BINARY_OP, "sub", "subtract"),
    WITH_EITHER(BINARY_OP, "mul", "multiply"),
    WITH_EITHER(BINARY_OP, "div", "divide"),
    WITH_EITHER(BINARY_OP, "remainder", "floor_remainder"),
    WITH_EITHER(BINARY_OP, "bitwise_and", "and"),
    WITH_EITHER(BINARY_OP, "bitwise_or", "or"),
    WITH_EITHER(COMPARISON, "eq", "EQ"),
    WITH_EITHER(COMPARISON, "ne", "NE"),
    WITH_EITHER(COMPARISON, "lt", "LT"),
    WITH_EITHER(COMPARISON, "le", "LE"),
    WITH_EITHER(COMPARISON, "gt", "GT"),
    WITH_EITHER(COMPARISON, "ge", "GE"),
    {"torch.aten.neg", "t", PLAIN(unary), .meaning = "negate"},
    {"torch.aten.bitwise_not", "t", PLAIN(unary), .meaning = "not"},
    {"torch.aten.where.self", "ttt", PLAIN(where)},
    {"torch.aten.clamp", "t--", PLAIN(clamp)},
    {"torch.aten.to.dtype", "t-*", PLAIN(elementwise_import_conversion)},
    {"torch.aten._to_copy", "t-*", PLAIN(elementwise_import_conversion)},
    {"torch.prims.convert_element_type", "t-", PLAIN(elementwise_import_conversion)},
    {"torch.aten.div.Tensor_mode", "t--", PLAIN(divide_rounding)},
    {"torch.aten.mean.dim", "t---", PLAIN(mean)},
    {"torch.aten.sum.dim_IntList", "t---", PLAIN(sum)},
    {0},
};
