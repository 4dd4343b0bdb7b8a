#include "passes/import/producers.h"

#include <inttypes.h>

static bool match_outer(Import *import) {
  GatherOp *op = &import->op;
  int rank = rank_of(op->operands[ROLE_DATA]);
  int64_t matches = 0;
  if (!import_read_integer(import, "match_outer", &matches))
    return false;
  if (!matches)
    return true;
  if (op->axis < 0 && rank == UNRANKED)
    return FAIL(&import->error, "match_outer with a negative axis needs the rank of DATA");
  op->batch_dims = op->axis < 0 ? op->axis + rank : op->axis;
  return op->batch_dims >= 1 ||
         FAIL(&import->error, "match_outer needs axis >= 1, but axis is %" PRId64, op->axis);
}

static bool gather(Import *import) {
  int64_t wraps = import->op.axis == 0, is_dense = import->op.axis != 0;
  if (!import_read_integer(import, "wrap_indices", &wraps) ||
      !import_read_integer(import, "dense_gradient", &is_dense))
    return false;
  import->op.wrap_negative = wraps != 0;
  import->gradient_form = is_dense ? "dense" : "sparse";
  return match_outer(import);
}

#define CAFFE2 .data_name = "DATA", .indices_name = "INDICES", .index_widths = 32 + 64

const ImportRow CAFFE2_OPS[] = {
    {"caffe2.Gather", "di", "gather.take", CAFFE2, .attributes = {"axis"}, .rewrite = gather},
    {"caffe2.BatchGather", "di", "gather.take", CAFFE2, .defaults.axis = 1, .rewrite = match_outer},
    {"caffe2.BatchGatherGradient", "dig", "gather.take_grad", CAFFE2, .defaults.axis = 1,
     .attributes = {"axis"}, .rewrite = match_outer},
    {"caffe2.SparseToDense", "igd", "gather.take_grad", .index_widths = 32 + 64},
    {0},
};
