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

// Broadcasts the operands, and applies the op to them as `working`. A select's condition stays.
static bool compute(Import *import, const char *name, int count, const Value *operands,
                    Element working) {
  Builder *b = &import->b;
  Element result = element_of_type(ir_element_type(import->declared));
  Value sizes[MAX_RANK];
  GenericInput inputs[MOST_OPERANDS];
  int rank = 0;
  for (int i = 0; i < count; i++)
    map_widen(b, operands[i], &rank, sizes);
  for (int i = 0; i < count; i++)
    inputs[i] = map_align(operands[i], rank, sizes);
  Map map = map_begin(b, rank, sizes, result.type, count, inputs);
  bool ok = true;
  for (int i = strcmp(name, "select") == 0; i < count; i++) {
    Element own = element_of_value(operands[i]);
    map.elements[i] = elementwise_cast(b, map.elements[i], &own, &working);
    ok &= map.elements[i].ptr != NULL;
  }
  Value made = ok ? elementwise_apply(b, name, &working, map.elements) : (Value){0};
  if (made.ptr && result.bits > 1)
    made = elementwise_cast(b, made, &working, &result);
  import->results[0] = map_end(b, &map, made);
  return made.ptr || LEAVE(import, "on %s it has no equal in upstream's arithmetic",
                           ir_type_text(working.type).chars);
}

static bool compute_as_result(Import *import, const char *name, int count) {
  Value operands[MOST_OPERANDS];
  for (int i = 0; i < count; i++)
    if (!torch_read_number(import, i, &operands[i]))
      return false;
  return compute(import, name, count, operands,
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
  return compute(import, import->row->meaning, COUNT_OF(operands), operands, left);
}

// (self, min, max), where either bound may be none.
static bool clamp(Import *import) {
  Element working = working_element(&import->b, ir_element_type(import->declared));
  bool has_low = !torch_is_none(import, 1), has_high = !torch_is_none(import, 2);
  Value self = import->tensors[0], low = self, high = self;
  if ((has_low && !torch_read_number(import, 1, &low)) ||
      (has_high && !torch_read_number(import, 2, &high)))
    return false;
  return has_high ? compute(import, "clamp", 3, (Value[]){low, self, high}, working)
                  : compute(import, "maximum", 2, (Value[]){self, low}, working);
}

// (self, dim, keepdim, dtype)
static bool sum(Import *import) {
  Builder *b = &import->b;
  Element working = working_element(b, ir_element_type(import->declared));
  Value self = elementwise_convert(b, import->tensors[0], working.type), written[MAX_RANK],
        sizes[MAX_RANK];
  int count = 0, rank = rank_of(import->tensors[0]);
  if (!self.ptr || working.bits == 1 || working.kind == ELEMENT_UNSIGNED)
    return LEAVE(import, "it sums in %s", ir_type_text(working.type).chars);
  if (!torch_is_none(import, 1) && !torch_read_sizes(import, 1, &count, written))
    return false;
  Dims listed = {0}, all = labels_from(0, rank);
  for (int64_t d; listed.count < count && is_known(written[listed.count], &d);)
    dims_add(&listed, d < 0 ? d + rank : d);
  Dims kept = dims_other_than(rank, count ? &listed : &all, &(Dims){0});
  Dims summed = dims_other_than(rank, &kept, &(Dims){0});
  if (count && rank && summed.count != count)
    return FAIL(&import->error, "must list distinct dimensions");
  for (int d = 0; d < kept.count; d++)
    sizes[d] = build_dim(b, self, (int)kept.at[d]);
  Value start = elementwise_zeros(b, kept.count, sizes, working.type);
  MlirOperation reduce = map_open_reduction(b, 1, (Value[]){self, start}, &summed);
  Value terms[] = {mlirBlockGetArgument(b->block, 0), mlirBlockGetArgument(b->block, 1)};
  Value sums = generic_close(b, reduce, elementwise_apply(b, "add", &working, terms));
  sums = elementwise_convert(b, sums, ir_element_type(import->declared));
  import->results[0] =
      labels_arrange(b, sums, &kept, type_shape(import->declared).rank == rank ? &all : &kept);
  return true;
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
    {"torch.aten.sum.dim_IntList", "t---", PLAIN(sum)},
    {0},
};
