// torch-mlir's forward lookups.
#include "dialect/types.h"
#include "passes/import/producers.h"
#include "passes/import/torch/arguments.h"
#include "passes/import/torch/indexing.h"

#include <inttypes.h>

// (weight, indices, padding_idx, scale_grad_by_freq, sparse)
static bool embedding(Import *import) {
  int64_t padding = -1, scales = 0;
  if (!torch_read_integer(import, 2, "padding_idx", &padding) ||
      !torch_read_integer(import, 3, "scale_grad_by_freq", &scales))
    return false;
  import->gradient_form = scales ? "none" : NULL;
  torch_set_padding(import, padding);
  import->op.kind = op_kind("gather.take");
  return true;
}

// (self, dim, index)
static bool index_select(Import *import) {
  Builder *b = &import->b;
  Value *operands = import->op.operands, self = operands[ROLE_DATA];
  int axis;
  if (!torch_read_dimension(import, 1, rank_of(self), &axis))
    return false;
  if (rank_of(operands[ROLE_INDICES]) > 1)
    return FAIL(&import->error, "index must be a scalar or a vector");
  import->op.kind = op_kind("gather.take");
  import->op.axis = axis;
  operands[ROLE_DATA] = torch_at_least_a_vector(b, self);
  operands[ROLE_INDICES] = rank_of(self) ? torch_at_least_a_vector(b, operands[ROLE_INDICES])
                                         : build_reshape(b, operands[ROLE_INDICES], 0, NULL);
  return true;
}

// (self, dim, index, sparse_grad)
static bool gather(Import *import) {
  Builder *b = &import->b;
  Value *operands = import->op.operands;
  int axis;
  if (!torch_read_dimension(import, 1, rank_of(operands[ROLE_DATA]), &axis))
    return false;
  bool is_scalar = rank_of(operands[ROLE_INDICES]) == 0 && rank_of(operands[ROLE_DATA]) <= 1;
  import->op.kind = op_kind(is_scalar ? "gather.take" : "gather.elements");
  import->op.axis = axis;
  operands[ROLE_DATA] = torch_at_least_a_vector(b, operands[ROLE_DATA]);
  return true;
}

// (self, indices)
static bool index_tensor(Import *import) {
  Lookup lookup;
  return torch_read_indexing(import, 1, &lookup) && lookup_build(import, &lookup);
}

// The other results are there for the backward op, which is imported without them.
static bool gives_only_sums(MlirOperation bag) {
  for (intptr_t i = 1; i < mlirOperationGetNumResults(bag); i++)
    FOR_EACH_USE(use, mlirOperationGetResult(bag, i))
      if (!foreign_is(mlirOpOperandGetOwner(use), "torch.aten._embedding_bag_backward"))
        return false;
  return mlirOperationGetNumResults(bag) > 0;
}

static bool count_padding_from_front(Import *import, int64_t *padding) {
  Shape table = value_shape(import->op.operands[ROLE_DATA]);
  if (table.rank == 0 || !interval_is_exact(table.dims[0]))
    return *padding >= 0 || LEAVE(import, "its padding_idx counts from an end that is not static");
  int64_t rows = table.dims[0].low;
  if (*padding < -rows || *padding >= rows)
    return FAIL(&import->error, "padding_idx %" PRId64 " is not in [%" PRId64 ", %" PRId64 "]",
                *padding, -rows, rows - 1);
  *padding += *padding < 0 ? rows : 0;
  return true;
}

// (weight, indices, offsets, scale_grad_by_freq, mode, sparse, per_sample_weights,
//  include_last_offset, padding_idx)
static bool embedding_bag(Import *import) {
  Value offsets = import->tensors[2];
  int64_t scales = 0, has_last = 0, padding = -1;
  if (!torch_check_offsets(import, offsets) ||
      !torch_read_integer(import, 3, "scale_grad_by_freq", &scales) ||
      !torch_read_integer(import, 7, "include_last_offset", &has_last) ||
      !torch_read_integer(import, 8, "padding_idx", &padding))
    return false;
  int rank = rank_of(import->op.operands[ROLE_INDICES]);
  if (rank != 1 && rank != 2)
    return FAIL(&import->error, "indices must be a vector or a matrix");
  // The public op counts a negative padding_idx from the end. But an export has already done that,
  // and torch-mlir moves the others' -1, which is none, onto the public op.
  if (foreign_is(import->source, "torch.aten.embedding_bag.padding_idx") && padding != -1 &&
      !count_padding_from_front(import, &padding))
    return false;
  torch_set_padding(import, padding);
  if (!gives_only_sums(import->source))
    return LEAVE(import, "offset2bag, bag_size or max_indices is used");
  import->gradient_form = scales ? "none" : NULL;
  import->op.kind = op_kind("gather.bag");
  return torch_read_bags(import, 4, 6, offsets,
                         has_last ? (Value){0} : build_dim(&import->b, offsets, 0));
}

#define SELF .data_name = "self", .indices_name = "index", .index_widths = 32 + 64
#define BAG                                                                                        \
  .data_name = "weight", .index_widths = 32 + 64, .rewrite = embedding_bag,                        \
  .has_other_results = true

const ImportRow TORCH_LOOKUPS[] = {
    {"torch.aten.embedding", "di---", .data_name = "weight", .index_widths = 32 + 64,
     .rewrite = embedding},
    {"torch.aten.index_select", "d-i", SELF, .rewrite = index_select},
    {"torch.aten.gather", "d-i-", SELF, .rewrite = gather},
    {"torch.aten.index.Tensor", "d-", .data_name = "self", .rewrite = index_tensor},
    {"torch.aten.index.Tensor_hacked_twin", "d-", .data_name = "self", .rewrite = index_tensor},
    {"torch.aten._unsafe_index.Tensor", "d-", .data_name = "self", .rewrite = index_tensor},
    {"torch.aten.embedding_bag", "dit---o-", BAG},
    {"torch.aten.embedding_bag.padding_idx", "dit---o--", BAG},
    {"torch.aten._embedding_bag", "dit---o--", BAG},
    {"torch.aten._embedding_bag_forward_only", "dit---o--", BAG},
    {0},
};
