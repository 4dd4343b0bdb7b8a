#include "dialect/types.h"
#include "passes/import/producers.h"

#include <inttypes.h>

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

static bool gather(Import *import) {
  Builder *b = &import->b;
  Value *indices = &import->op.operands[ROLE_INDICES];
  int64_t dim = 1;
  int data_rank = rank_of(import->op.operands[ROLE_DATA]);
  int most = data_rank == UNRANKED ? MAX_RANK : data_rank, rank = rank_of(*indices);
  if (!import_read_integer(import, "dim", &dim))
    return false;
  if (dim <= -most || dim > most)
    return FAIL(&import->error, "dim %" PRId64 " is not in [%d, %d]; it counts from 1", dim,
                1 - most, most);
  import->op.axis = dim - 1;
  if (rank == UNRANKED && import_implied_index_rank(import) == UNRANKED)
    return FAIL(&import->error, "a scalar index keeps a dimension, so the indices, or the input "
                                "and the result, must be ranked");
  if (rank == 0 || (rank == UNRANKED && import_implied_index_rank(import) <= 1)) {
    Value length = rank == 0 ? number(b, 1) : length_or_one(b, *indices);
    *indices = build_reshape(b, *indices, 1, &length);
  }
  return true;
}

const ImportRow BIGDL_OPS[] = {
    {"bigdl.Gather", "di", "gather.take", .data_name = "input", .index_widths = ANY_NUMBER,
     .rewrite = gather},
    {0},
};
