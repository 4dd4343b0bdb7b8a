// MLIR's own gathers. Their verifiers have checked them.
#include "passes/import/general.h"
#include "passes/import/producers.h"

static bool tosa_gather(Import *import) {
  int values = rank_of(import->op.operands[ROLE_DATA]),
      indices = rank_of(import->op.operands[ROLE_INDICES]);
  return ((values == 3 || values == UNRANKED) && (indices == 2 || indices == UNRANKED)) ||
         FAIL(&import->error, "values must be [N, K, C] and indices [N, W]");
}

static bool tensor_gather(Import *import) {
  int r = rank_of(import->op.operands[ROLE_DATA]), q = rank_of(import->op.operands[ROLE_INDICES]);
  GeneralGather general = {.has_tuples = true, .result = labels_from(INDEX_LABEL, q - 1)};
  dims_read(ir_attribute(import->source, "gather_dims"), &general.addressed);
  bool keeps_addressed = rank_of(ir_result(import->source)) == q - 1 + r;
  for (int d = 0; d < r; d++)
    if (keeps_addressed || !dims_have(&general.addressed, d))
      dims_add(&general.result, d);
  return general_build(import, &general);
}

const ImportRow UPSTREAM_GATHERS[] = {
    {"tosa.gather", "di", "gather.take", .data_name = "values", .index_widths = 32 + 64,
     .defaults = {.axis = 1, .batch_dims = 1}, .rewrite = tosa_gather},
    {"tensor.gather", "di", .data_name = "source", .rewrite = tensor_gather},
    {0},
};
