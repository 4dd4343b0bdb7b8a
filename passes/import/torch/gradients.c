// torch-mlir's backward ops, and the adding ones that PyTorch decomposes them into.
#include "dialect/types.h"
#include "passes/import/maps.h"
#include "passes/import/producers.h"
#include "passes/import/torch/arguments.h"
#include "passes/import/torch/indexing.h"
#include "reference/number.h"

#include <math.h>

static bool require_false(Import *import, int which, const char *name) {
  int64_t is_set = 0;
  return torch_read_integer(import, which, name, &is_set) &&
         (!is_set || LEAVE(import, "it has %s", name));
}

static void set_data_sizes(Import *import, int rank, const Value *sizes) {
  import->op.operands[ROLE_DATA] = build_empty(
      &import->b, rank, sizes, ir_element_type(type_of(import->op.operands[ROLE_GRAD])));
}

// It has `rows` rows, each as long as the grad's.
static bool read_table(Import *import, int rows) {
  Value grad = import->op.operands[ROLE_GRAD], sizes[2];
  if (rank_of(grad) == 0)
    return FAIL(&import->error, "grad must have rank 1 or more");
  sizes[1] = build_dim(&import->b, grad, rank_of(grad) - 1);
  if (!torch_read_size(import, ir_operand(import->source, rows), &sizes[0]))
    return false;
  set_data_sizes(import, COUNT_OF(sizes), sizes);
  return true;
}

// (grad, indices, num_weights, padding_idx, scale_grad_by_freq, sparse). It ignores a bad index.
static bool embedding_backward(Import *import) {
  int64_t padding = -1;
  if (!read_table(import, 2) || !torch_read_integer(import, 3, "padding_idx", &padding) ||
      !require_false(import, 4, "scale_grad_by_freq") || !require_false(import, 5, "sparse"))
    return false;
  import->op.kind = op_kind("gather.take_grad");
  import->op.out_of_range = RANGE_ZERO;
  torch_set_padding(import, padding);
  return true;
}

// Padding does not count in a mean, and gather.bag_spread reads no index. So the grad is divided by
// each bag's sum of a table of ones.
static bool divide_by_lengths(Import *import) {
  Builder *b = &import->b;
  GatherOp *op = &import->op, count = *op;
  Value *grad = &op->operands[ROLE_GRAD], sizes[MAX_RANK];
  Element element = element_of_value(*grad);
  if (element.kind != ELEMENT_FLOAT || element.parts != 1 || rank_of(*grad) != 2)
    return FAIL(&import->error, "grad must be a matrix of floats");
  count.kind = op_kind("gather.bag");
  count.reduction = op->reduction = REDUCE_SUM;
  count.out_of_range = RANGE_CLAMP;
  count.operands[ROLE_GRAD] = (Value){0};
  count.operands[ROLE_DATA] =
      build_splat(b, 2, (Value[]){number(b, 1), number(b, 1)}, constant(b, int_type(b, 64), 1));
  MlirOperation lengths = build_gather_inferred(b, &count, &import->error);
  if (!lengths.ptr)
    return false;
  int rank = build_sizes(b, *grad, sizes);
  GenericInput inputs[] = {map_align(*grad, rank, sizes),
                           map_align(ir_result(lengths), rank, sizes)};
  Map map = map_begin(b, rank, sizes, element.type, COUNT_OF(inputs), inputs);
  Value length = convert(b, "arith.sitofp", maximum(b, map.elements[1], 1), element.type);
  *grad = map_end(b, &map, apply(b, "arith.divf", map.elements[0], length));
  return true;
}

// (grad, indices, offsets, offset2bag, bag_size, maximum_indices, num_weights, scale_grad_by_freq,
//  mode, sparse, per_sample_weights, padding_idx)
static bool embedding_bag_backward(Import *import) {
  GatherOp *op = &import->op;
  int64_t padding = -1;
  if (!read_table(import, 6) || !require_false(import, 7, "scale_grad_by_freq") ||
      !require_false(import, 9, "sparse") ||
      !torch_read_integer(import, 11, "padding_idx", &padding) ||
      !torch_check_offsets(import, import->tensors[2]) ||
      !torch_read_bags(import, 8, 10, import->tensors[2],
                       build_dim(&import->b, op->operands[ROLE_GRAD], 0)))
    return false;
  if (op->reduction == REDUCE_MAX)
    return LEAVE(import, "it is the gradient of a maximum");
  torch_set_padding(import, padding);
  if (op->has_padding && op->reduction == REDUCE_MEAN && !divide_by_lengths(import))
    return false;
  op->kind = op_kind("gather.bag_spread");
  op->has_padding = false;
  Value spread = import_build_op(import);
  *op = (GatherOp){.kind = op_kind("gather.take_grad"),
                   .operands = {[ROLE_GRAD] = spread,
                                [ROLE_DATA] = op->operands[ROLE_DATA],
                                [ROLE_INDICES] = op->operands[ROLE_INDICES]}};
  torch_set_padding(import, padding);
  return spread.ptr;
}

// Sets the op along the dimension at that position.
static bool choose_op(Import *import, const char *name, int dim) {
  Value *operands = import->op.operands;
  int axis;
  if (!torch_read_dimension(import, dim, rank_of(operands[ROLE_DATA]), &axis))
    return false;
  if (rank_of(operands[ROLE_DATA]) == 0)
    return LEAVE(import, "it adds to a scalar");
  import->op.kind = op_kind(name);
  import->op.axis = axis;
  operands[ROLE_INDICES] = torch_at_least_a_vector(&import->b, operands[ROLE_INDICES]);
  operands[ROLE_GRAD] = torch_at_least_a_vector(&import->b, operands[ROLE_GRAD]);
  return true;
}

// (grad, self_sizes, dim, index)
static bool index_select_backward(Import *import) {
  Value sizes[MAX_RANK];
  int rank;
  if (!torch_read_sizes(import, 1, &rank, sizes))
    return false;
  set_data_sizes(import, rank, sizes);
  return choose_op(import, "gather.take_grad", 2);
}

// (grad, self, dim, index, sparse_grad)
static bool gather_backward(Import *import) {
  return require_false(import, 4, "sparse_grad") && choose_op(import, "gather.elements_grad", 2);
}

static bool holds_zeros(Value self) {
  static const char *const ZEROS[] = {"torch.aten.zeros", "torch.aten.zeros_like",
                                      "torch.aten.new_zeros"};
  for (int i = 0; i < COUNT_OF(ZEROS); i++)
    if (foreign_is(ir_producer(self), ZEROS[i]))
      return true;
  MlirOperation full = foreign_producer(self, "torch.aten.full_like", 2);
  full = full.ptr ? full : foreign_producer(self, "torch.aten.full", 2);
  MlirOperation maker = ir_producer(full.ptr ? ir_operand(full, 1) : self);
  bool is_constant = foreign_is(maker, "torch.constant.int") ||
                     foreign_is(maker, "torch.constant.float") ||
                     foreign_is(maker, "torch.vtensor.literal");
  Tensor all;
  if (!is_constant || !ir_attribute(maker, "value").ptr ||
      !tensor_of_constant(ir_attribute(maker, "value"), &all, NULL) || all.layout != LAYOUT_SPLAT ||
      !element_is_summable(&all.element) || all.element.parts != 1)
    return false;
  Number number = number_at(&all, 0);
  return number.integer == 0 && number.real == 0 && !signbit(number.real);
}

// Of an op whose first operand is what it adds to. `lookup` may be null.
static bool add_to_self(Import *import, const Lookup *lookup) {
  Builder *b = &import->b;
  Value self = import->tensors[0], sizes[MAX_RANK];
  Element element = element_of_value(self);
  if (!element_is_summable(&element) || element.bits == 1 ||
      !mlirTypeEqual(element.type, element_of_value(import->op.operands[ROLE_GRAD]).type))
    return LEAVE(import, "it does not add numbers of one type");
  import->op.accumulates = !holds_zeros(ir_operand(import->source, 0));
  if (!import->op.accumulates)
    set_data_sizes(import, build_sizes(b, self, sizes), sizes);
  return lookup ? lookup_build(import, lookup)
                : (import->results[0] = import_build_op(import)).ptr != NULL;
}

// (self, dim, index, source, alpha)
static bool index_add(Import *import) {
  int64_t alpha = 1;
  if (!torch_read_integer(import, 4, "alpha", &alpha) || alpha != 1)
    return LEAVE(import, "it scales its source");
  return choose_op(import, "gather.take_grad", 1) && add_to_self(import, NULL);
}

// (self, dim, index, src). Only as much of src counts as the index has.
static bool scatter_add(Import *import) {
  Builder *b = &import->b;
  Value *operands = import->op.operands;
  if (!choose_op(import, "gather.elements_grad", 1))
    return false;
  Window part = window_of_whole(b, operands[ROLE_INDICES]);
  if (part.rank != rank_of(operands[ROLE_GRAD]))
    return FAIL(&import->error, "index and src must have one rank");
  bool is_whole = true;
  for (int d = 0; d < part.rank; d++)
    is_whole &= is_size_of(part.sizes[d], operands[ROLE_GRAD], d);
  if (!is_whole)
    operands[ROLE_GRAD] = build_extract_slice(b, operands[ROLE_GRAD], &part, (MlirType){0});
  return add_to_self(import, NULL);
}

// (self, indices, values, accumulate)
static bool index_put(Import *import) {
  Value *values = &import->op.operands[ROLE_GRAD];
  int64_t accumulates = 0;
  Lookup lookup;
  if (!torch_read_integer(import, 3, "accumulate", &accumulates))
    return false;
  if (!accumulates)
    return LEAVE(import, "it overwrites elements, so it is no gather's gradient");
  if (!torch_read_indexing(import, 1, &lookup))
    return false;
  GenericInput input = map_align(*values, lookup.rank, lookup.sizes);
  *values = map_broadcast(&import->b, &input, lookup.rank, lookup.sizes);
  return add_to_self(import, &lookup);
}

#define INDEXED .data_name = "self", .indices_name = "index", .index_widths = 32 + 64

const ImportRow TORCH_GRADIENTS[] = {
    {"torch.aten.embedding_dense_backward", "gi---", INDEXED, .rewrite = embedding_backward},
    {"torch.aten.embedding_backward", "gi----", INDEXED, .rewrite = embedding_backward},
    {"torch.aten._embedding_bag_backward", "git-------o/-", INDEXED,
     .rewrite = embedding_bag_backward},
    {"torch.aten.index_select_backward", "g--i", INDEXED, .rewrite = index_select_backward},
    {"torch.aten.gather_backward", "gd-i-", INDEXED, .rewrite = gather_backward},
    {"torch.aten.index_add", "d-ig-", INDEXED, .rewrite = index_add},
    {"torch.aten.scatter_add", "d-ig", INDEXED, .rewrite = scatter_add},
    {"torch.aten.index_put", "d-g-", .data_name = "self", .rewrite = index_put},
    {"torch.aten.index_put.hacked_twin", "d-g-", .data_name = "self", .rewrite = index_put},
    {"torch.aten._unsafe_index_put.hacked_twin", "d-g-", .data_name = "self", .rewrite = index_put},
    {"torch.aten._index_put_impl", "d-g--", .data_name = "self", .rewrite = index_put},
    {0},
};
