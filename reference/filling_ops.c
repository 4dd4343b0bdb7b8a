// The tensor ops whose region gives each element.
#include "reference/regions.h"

#include <inttypes.h>

// In the words of compiled code.
static bool check_sizes(Step *step, int rank, const int64_t *sizes) {
  int64_t bytes;
  if (tensor_size_in_bytes(rank, sizes, element_of_value(ir_result(step->op)).bytes, &bytes,
                           step->error))
    return true;
  Text listed = {0};
  for (int d = 0; d < rank; d++)
    text_append(&listed, d ? ", %" PRId64 : "%" PRId64, sizes[d]);
  return FAIL_AS(step->error, step->error->kind,
                 "the size of a tensor of shape [%s] overflows or is negative", listed.chars);
}

static Tensor *generate(Step *step, int rank, const int64_t *sizes) {
  Tensor *result = check_sizes(step, rank, sizes) ? step_create_result(step, 0, rank, sizes) : NULL;
  Points points = points_of_elements(rank, sizes);
  MlirOperation yield;
  while (result && points_next(&points, step)) {
    if (!region_enter(step, region_block(step, 0), &points, NULL, &yield))
      return NULL;
    tensor_copy(result, points.visited - 1, step_value(step, ir_operand(yield, 0)), 0, 1);
    region_leave(step, region_block(step, 0));
  }
  return result;
}

static bool evaluate_generate(Step *step) {
  Mixed written[MAX_RANK];
  int64_t sizes[MAX_RANK];
  int rank = upstream_read_result_sizes(step->op, written);
  for (int d = 0; d < rank; d++)
    sizes[d] = step_resolve(step, written[d]);
  return generate(step, rank, sizes);
}

// As upstream lowers it: the region runs for every element, and the source then covers some.
static bool evaluate_pad(Step *step) {
  const Tensor *source = step_operand(step, 0);
  Mixed lows[MAX_RANK], highs[MAX_RANK];
  int64_t before[MAX_RANK], sizes[MAX_RANK];
  upstream_read_padding(step->op, lows, highs);
  for (int d = 0; d < source->rank; d++) {
    int64_t low = before[d] = step_resolve(step, lows[d]), high = step_resolve(step, highs[d]);
    if (low < 0 || high < 0 || low > INT64_MAX - high)
      return FAIL(step->error, "dimension %d cannot be padded by %" PRId64 " and %" PRId64, d, low,
                  high);
    sizes[d] = (int64_t)((uint64_t)source->sizes[d] + low + high);
  }
  Tensor *result = generate(step, source->rank, sizes);
  Points points = points_of_elements(source->rank, source->sizes);
  while (result && points_next(&points, step)) {
    int64_t position = 0;
    for (int d = 0; d < source->rank; d++)
      position = position * sizes[d] + before[d] + points.at[d];
    tensor_copy(result, position, source, points.visited - 1, 1);
  }
  return result;
}

Evaluator filling_ops_find(MlirOperation op) {
  static const NamedEvaluator OPS[] = {{"tensor.generate", evaluate_generate},
                                       {"tensor.pad", evaluate_pad}};
  return step_find_evaluator(op, OPS, COUNT_OF(OPS));
}
