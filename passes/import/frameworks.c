#include "passes/import/frameworks.h"

#include "dialect/shim.h"
#include "dialect/types.h"
#include "passes/import/general.h"
#include "passes/import/stablehlo.h"

#include <inttypes.h>
#include <string.h>

static int data_rank(const Import *import) { return rank_of(import->op.operands[ROLE_DATA]); }

// The rank of the indices that the other types imply, if they do.
static int implied_index_rank(const Import *import) {
  const GatherOp *op = &import->op;
  int gathered =
      rank_of(op_has(op, ROLE_GRAD) ? op->operands[ROLE_GRAD] : ir_result(import->source));
  if (gathered == UNRANKED || data_rank(import) == UNRANKED)
    return UNRANKED;
  return (int)max64(gathered - data_rank(import) + 1, 0);
}

static bool match_outer(Import *import) {
  GatherOp *op = &import->op;
  int64_t matches = 0;
  if (!import_read_integer(import, "match_outer", &matches))
    return false;
  if (!matches)
    return true;
  if (op->axis < 0 && data_rank(import) == UNRANKED)
    return FAIL(&import->error, "match_outer with a negative axis needs the rank of DATA");
  op->batch_dims = op->axis < 0 ? op->axis + data_rank(import) : op->axis;
  return op->batch_dims >= 1 ||
         FAIL(&import->error, "match_outer needs axis >= 1, but axis is %" PRId64, op->axis);
}

static bool caffe2_gather(Import *import) {
  int64_t wraps = import->op.axis == 0, is_dense = import->op.axis != 0;
  if (!import_read_integer(import, "wrap_indices", &wraps) ||
      !import_read_integer(import, "dense_gradient", &is_dense))
    return false;
  import->op.wrap_negative = wraps != 0;
  import->gradient_form = is_dense ? "dense" : "sparse";
  return match_outer(import);
}

static bool tensorflow(Import *import) {
  if (import->options->tensorflow_gives_zeros)
    import->op.out_of_range = RANGE_ZERO;
  return true;
}

static bool paddle(Import *import) {
  Builder *b = &import->b;
  Value *index = &import->op.operands[ROLE_INDICES];
  Shape shape = type_shape(type_of(*index)), column = {2, {{0, UNBOUNDED}, {1, 1}}};
  if (shape.rank == 0 || shape.rank == 1 ||
      (shape.rank == UNRANKED && implied_index_rank(import) == 0))
    return true;
  if (shape.rank == UNRANKED && implied_index_rank(import) == UNRANKED)
    return FAIL(&import->error, "an index of [N, 1] counts as [N], so the index, or x and the "
                                "result, must be ranked");
  if (!shape_meet(&column, &shape))
    return FAIL(&import->error, "the index must have rank 0 or 1, or be [N, 1], but has shape %s",
                shape_text(&shape).chars);
  Value length = build_dim(b, *index, 0);
  *index = build_reshape(b, *index, 1, &length);
  return true;
}

// The length of a vector, or 1 for a scalar, where the type does not say which it is.
static Value length_or_one(Builder *b, Value tensor) {
  Shape vector = shape_of_rank(1);
  MlirType list = type_of_shape(&vector, index_type(b));
  Value one = number(b, 1), zero = number(b, 0);
  Value shape = BUILD(b, "shape.shape_of", .operands = {tensor}, .type = list);
  Value padded = BUILD(b, "tensor.concat", .operands = {shape, build_splat(b, 1, &one, one)},
                       .type = list, .attributes = {{"dim", i64_attribute(b, 0)}});
  return build_extract(b, padded, &zero);
}

static bool bigdl(Import *import) {
  Builder *b = &import->b;
  Value *indices = &import->op.operands[ROLE_INDICES];
  int64_t dim = 1;
  int most = data_rank(import) == UNRANKED ? MAX_RANK : data_rank(import), rank = rank_of(*indices);
  if (!import_read_integer(import, "dim", &dim))
    return false;
  if (dim <= -most || dim > most)
    return FAIL(&import->error, "dim %" PRId64 " is not in [%d, %d]; it counts from 1", dim,
                1 - most, most);
  import->op.axis = dim - 1;
  if (rank == UNRANKED && implied_index_rank(import) == UNRANKED)
    return FAIL(&import->error, "a scalar index keeps a dimension, so the indices, or the input "
                                "and the result, must be ranked");
  if (rank == 0 || (rank == UNRANKED && implied_index_rank(import) <= 1)) {
    Value length = rank == 0 ? number(b, 1) : length_or_one(b, *indices);
    *indices = build_reshape(b, *indices, 1, &length);
  }
  return true;
}

static bool tosa(Import *import) {
  int values = data_rank(import), indices = rank_of(import->op.operands[ROLE_INDICES]);
  return ((values == 3 || values == UNRANKED) && (indices == 2 || indices == UNRANKED)) ||
         FAIL(&import->error, "values must be [N, K, C] and indices [N, W]");
}

#define WRAPS .defaults.wrap_negative = true

// clang-format off
static const Framework FRAMEWORKS[] = {
  {"caffe2.Gather",              "gather.take",         "di",  "DATA",    "INDICES", 32 + 64,
   .attribute = "axis", .adjust = caffe2_gather},
  {"caffe2.BatchGatherGradient", "gather.take_grad",    "dig", "DATA",    "INDICES", 32 + 64,
   .defaults.axis = 1, .attribute = "axis", .adjust = match_outer},
  {"caffe2.SparseToDense",       "gather.take_grad",    "igd", "data",    "indices", 32 + 64},
  {"tf.Gather",                  "gather.take",         "di",  "params",  "indices", 32 + 64,
   .adjust = tensorflow},
  {"tf.GatherV2",                "gather.dynamic_take", "dia", "params",  "indices", 16 + 32 + 64,
   .attribute = "batch_dims", .adjust = tensorflow},
  {"tf.GatherNd",                "gather.nd",           "di",  "params",  "indices", 16 + 32 + 64,
   .adjust = tensorflow},
  {"paddle.gather",              "gather.take",         "di",  "x",       "index",   32 + 64,
   WRAPS, .attribute = "axis", .adjust = paddle},
  {"paddle.gather_grad",         "gather.take_grad",    "dig", "x",       "index",   32 + 64,
   WRAPS, .attribute = "axis", .adjust = paddle},
  {"ngraph.Gather",              "gather.take",         "di",  "params",  "indices", 32 + 64,
   WRAPS, .attribute = "axis"},
  {"ngraph.Gather",              "gather.dynamic_take", "dia", "params",  "indices", 32 + 64,
   WRAPS},
  {"openvino.Gather",            "gather.dynamic_take", "dia", "data",    "indices", ANY_INTEGER,
   WRAPS, .defaults.out_of_range = RANGE_ZERO, .attribute = "batch_dims"},
  {"bigdl.Gather",               "gather.take",         "di",  "input",   "indices", ANY_NUMBER,
   .adjust = bigdl},
  {"onnx.Gather",                "gather.take",         "di",  "data",    "indices", 32 + 64,
   WRAPS, .attribute = "axis"},
  {"onnx.GatherElements",        "gather.elements",     "di",  "data",    "indices", 32 + 64,
   WRAPS, .attribute = "axis"},
  {"onnx.GatherND",              "gather.nd",           "di",  "data",    "indices", 64,
   WRAPS, .attribute = "batch_dims"},
  {"tosa.gather",                "gather.take",         "di",  "values",  "indices", 32 + 64,
   .defaults = {.axis = 1, .batch_dims = 1}, .adjust = tosa},
  {"tensor.gather",              "gather.take",         "di",  "source",  "indices", ANY_INTEGER,
   .adjust = import_tensor_gather},
  {"stablehlo.gather",           "gather.take",         "di",  "operand", "start_indices", ANY_INTEGER,
   .defaults.out_of_range = RANGE_CLAMP, .adjust = import_stablehlo_gather},
};
// clang-format on

const Framework *frameworks_find(MlirOperation op) {
  const Framework *found = NULL;
  for (int i = 0; i < COUNT_OF(FRAMEWORKS); i++)
    if (ir_is(op, FRAMEWORKS[i].name) &&
        (!found || (intptr_t)strlen(FRAMEWORKS[i].operands) == mlirOperationGetNumOperands(op)))
      found = &FRAMEWORKS[i];
  return found;
}
