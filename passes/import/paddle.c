#include "dialect/types.h"
#include "passes/import/producers.h"

static bool flatten_column(Import *import) {
  Builder *b = &import->b;
  Value *index = &import->op.operands[ROLE_INDICES];
  Shape shape = type_shape(type_of(*index)), column = {2, {{0, UNBOUNDED}, {1, 1}}};
  if (shape.rank == 0 || shape.rank == 1 ||
      (shape.rank == UNRANKED && import_implied_index_rank(import) == 0))
    return true;
  if (shape.rank == UNRANKED && import_implied_index_rank(import) == UNRANKED)
    return FAIL(&import->error, "an index of [N, 1] counts as [N], so the index, or x and the "
                                "result, must be ranked");
  if (!shape_meet(&column, &shape))
    return FAIL(&import->error, "the index must have rank 0 or 1, or be [N, 1], but has shape %s",
                shape_text(&shape).chars);
  Value length = build_dim(b, *index, 0);
  *index = build_reshape(b, *index, 1, &length);
  return true;
}

#define PADDLE                                                                                     \
  .data_name = "x", .indices_name = "index", .index_widths = 32 + 64, .defaults.wrap_negative = true

const ImportRow PADDLE_OPS[] = {
    {"paddle.gather", "di", "gather.take", PADDLE, .attributes = {"axis"},
     .rewrite = flatten_column},
    {"paddle.gather_grad", "dig", "gather.take_grad", PADDLE, .attributes = {"axis"},
     .rewrite = flatten_column},
    {"pd_op.gather", "dia", "gather.dynamic_take", PADDLE, .rewrite = flatten_column},
    {"pd_op.gather_grad", "diga", "gather.dynamic_take_grad", PADDLE, .rewrite = flatten_column},
    {"pd_op.gather_nd", "di", "gather.nd", PADDLE},
    {"pd_op.full", "", PLAIN(import_as_known)},
    {0},
};
