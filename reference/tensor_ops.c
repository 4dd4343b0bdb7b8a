// The shape-moving ops of the tensor and shape dialects.
#include "dialect/types.h"
#include "dialect/upstream.h"
#include "reference/number.h"
#include "reference/step.h"

#include <inttypes.h>

static bool give_index(Step *step, int64_t index) {
  return step_define_integer(step, ir_result(step->op), index);
}

// The first operand's elements in another shape.
static bool give_reshaped(Step *step, int rank, const int64_t *sizes) {
  const Tensor *source = step_operand(step, 0);
  Shape from = tensor_shape(source), to = shape_of_sizes(rank, sizes);
  int64_t count;
  if (!tensor_size_in_bytes(rank, sizes, 1, &count, NULL) || count != tensor_count(source))
    return FAIL(step->error, "cannot reshape %s to %s", shape_text(&from).chars,
                shape_text(&to).chars);
  Tensor *result = step_define(step, ir_result(step->op));
  if (!result || !step_check_result(step, 0, rank, sizes))
    return false;
  *result = tensor_borrow(source);
  result->rank = rank;
  for (int d = 0; d < rank; d++)
    result->sizes[d] = sizes[d];
  return true;
}

static bool evaluate_cast(Step *step) {
  const Tensor *source = step_operand(step, 0);
  return give_reshaped(step, source->rank, source->sizes);
}

static bool evaluate_bitcast(Step *step) {
  Tensor source = tensor_borrow(step_operand(step, 0));
  Tensor *result = step_create_result(step, 0, source.rank, source.sizes);
  if (result)
    tensor_copy(result, 0, &source, 0, tensor_count(&source));
  return result;
}

static bool evaluate_reshape(Step *step) {
  const Tensor *shape = step_operand(step, 1);
  int64_t sizes[MAX_RANK], rank = tensor_count(shape);
  if (rank > MAX_RANK)
    return FAIL(step->error, "rank %" PRId64 " is past the limit of %d", rank, MAX_RANK);
  for (int d = 0; d < rank; d++)
    sizes[d] = number_index_at(shape, d);
  return give_reshaped(step, (int)rank, sizes);
}

static int read_result_sizes(const Step *step, int64_t *out_sizes) {
  Mixed sizes[MAX_RANK];
  int rank = upstream_read_result_sizes(step->op, sizes);
  for (int d = 0; d < rank; d++)
    out_sizes[d] = step_resolve(step, sizes[d]);
  return rank;
}

static bool evaluate_expand(Step *step) {
  int64_t sizes[MAX_RANK];
  int rank = read_result_sizes(step, sizes);
  return give_reshaped(step, rank, sizes);
}

static bool evaluate_collapse(Step *step) {
  int ends[MAX_RANK], rank = upstream_read_groups(step->op, ends);
  int64_t sizes[MAX_RANK];
  for (int d = 0; d < rank; d++)
    sizes[d] = tensor_product(step_operand(step, 0), d ? ends[d - 1] : 0, ends[d]);
  return give_reshaped(step, rank, sizes);
}

// Upstream leaves the elements open. Zeros keep every run and back end alike.
static bool evaluate_empty(Step *step) {
  int64_t sizes[MAX_RANK];
  int rank = read_result_sizes(step, sizes);
  return step_create_result(step, 0, rank, sizes);
}

static bool evaluate_splat(Step *step) {
  int64_t sizes[MAX_RANK];
  int rank = read_result_sizes(step, sizes);
  Tensor *result = step_create_result(step, 0, rank, sizes);
  for (int64_t i = 0, count = result ? tensor_count(result) : 0; i < count; i++)
    tensor_copy(result, i, step_operand(step, 0), 0, 1);
  return result;
}

static bool evaluate_dim(Step *step) {
  const Tensor *source = step_operand(step, 0);
  int64_t d = step_integer(step, ir_operand(step->op, 1));
  if (d < 0 || d >= source->rank)
    return FAIL(step->error, "dimension %" PRId64 " is not in [0, %d)", d, source->rank);
  return give_index(step, source->sizes[d]);
}

static bool evaluate_rank(Step *step) { return give_index(step, step_operand(step, 0)->rank); }

static bool evaluate_shape_of(Step *step) {
  if (!mlirTypeIsATensor(mlirValueGetType(ir_result(step->op))))
    return FAIL(step->error, "'shape.shape_of' is supported only where it gives a tensor");
  const Tensor *source = step_operand(step, 0);
  int64_t rank = source->rank;
  Tensor *result = step_create_result(step, 0, 1, &rank);
  for (int d = 0; result && d < rank; d++)
    number_set(result, d, (Number){.integer = source->sizes[d]});
  return result;
}

// The operand after the tensor holds the first coordinate.
static bool read_position(Step *step, intptr_t tensor, int64_t *out_position) {
  const Tensor *source = step_operand(step, tensor);
  *out_position = 0;
  for (int d = 0; d < source->rank; d++) {
    int64_t i = step_integer(step, ir_operand(step->op, tensor + 1 + d));
    if (i < 0 || i >= source->sizes[d])
      return FAIL(step->error, "position %" PRId64 " of dimension %d is not in [0, %" PRId64 ")", i,
                  d, source->sizes[d]);
    *out_position = *out_position * source->sizes[d] + i;
  }
  return true;
}

static bool evaluate_extract(Step *step) {
  int64_t position;
  Tensor *result = read_position(step, 0, &position) ? step_create_result(step, 0, 0, NULL) : NULL;
  if (result)
    tensor_copy(result, 0, step_operand(step, 0), position, 1);
  return result;
}

static bool evaluate_insert(Step *step) {
  int64_t position;
  Tensor *result = read_position(step, 1, &position)
                       ? step_copy_to_result(step, 0, step_operand(step, 1))
                       : NULL;
  if (result)
    tensor_copy(result, position, step_operand(step, 0), 0, 1);
  return result;
}

static bool evaluate_from_elements(Step *step) {
  Shape shape = value_shape(ir_result(step->op));
  int64_t sizes[MAX_RANK];
  shape_lowest_sizes(&shape, sizes);
  Tensor *result = step_create_result(step, 0, shape.rank, sizes);
  for (intptr_t i = 0; result && i < mlirOperationGetNumOperands(step->op); i++)
    tensor_copy(result, i, step_operand(step, i), 0, 1);
  return result;
}

typedef struct {
  int64_t offsets[MAX_RANK], sizes[MAX_RANK], strides[MAX_RANK];
  Shape small;
} Window;

static bool read_window(Step *step, const Tensor *large, Window *window) {
  Slice slice;
  upstream_read_slice(step->op, &slice);
  for (int d = 0; d < slice.rank; d++) {
    int64_t offset = window->offsets[d] = step_resolve(step, slice.offsets[d]);
    int64_t size = window->sizes[d] = step_resolve(step, slice.sizes[d]);
    int64_t stride = window->strides[d] = step_resolve(step, slice.strides[d]);
    __int128 last = offset + ((__int128)size - 1) * stride;
    if (size < 0 || (size > 0 && (offset < 0 || offset >= large->sizes[d] || last < 0 ||
                                  last >= large->sizes[d])))
      return FAIL(step->error,
                  "a slice of %" PRId64 " from %" PRId64 " in steps of %" PRId64
                  " does not fit dimension %d of size %" PRId64,
                  size, offset, stride, d, large->sizes[d]);
    if (slice.is_kept[d])
      window->small.dims[window->small.rank++] = interval_exactly(size);
  }
  return true;
}

static int64_t position_in_large(const Window *window, const Tensor *large, int64_t position) {
  int64_t found = 0, step = 1;
  for (int d = large->rank - 1; d >= 0; d--) {
    found += (window->offsets[d] + position % window->sizes[d] * window->strides[d]) * step;
    position /= window->sizes[d];
    step *= large->sizes[d];
  }
  return found;
}

static bool evaluate_extract_slice(Step *step) {
  const Tensor *large = step_operand(step, 0);
  Window window = {0};
  if (!read_window(step, large, &window))
    return false;
  int64_t sizes[MAX_RANK];
  shape_lowest_sizes(&window.small, sizes);
  Tensor *result = step_create_result(step, 0, window.small.rank, sizes);
  for (int64_t i = 0, count = result ? tensor_count(result) : 0; i < count; i++)
    tensor_copy(result, i, large, position_in_large(&window, large, i), 1);
  return result;
}

static bool insert_into(Step *step, Tensor *large) {
  const Tensor *small = step_operand(step, 0);
  Window window = {0};
  Shape shape = tensor_shape(small);
  if (!read_window(step, large, &window))
    return false;
  if (!shape_meet(&shape, &window.small))
    return FAIL(step->error, "the source has shape %s, but the slice has %s",
                shape_text(&shape).chars, shape_text(&window.small).chars);
  for (int64_t i = 0, count = tensor_count(small); i < count; i++)
    tensor_copy(large, position_in_large(&window, large, i), small, i, 1);
  return true;
}

static bool evaluate_insert_slice(Step *step) {
  Tensor *result = step_copy_to_result(step, 0, step_operand(step, 1));
  return result && insert_into(step, result);
}

bool tensor_ops_insert_in_place(Step *step) {
  Tensor destination = *step_operand(step, 1);
  return insert_into(step, &destination);
}

static bool evaluate_concat(Step *step) {
  int along = (int)upstream_integer(step->op, "dim");
  intptr_t count = mlirOperationGetNumOperands(step->op);
  Tensor whole = *step_operand(step, 0);
  for (intptr_t i = 1; i < count; i++) {
    const Tensor *part = step_operand(step, i);
    for (int d = 0; d < whole.rank; d++)
      if (d != along && part->sizes[d] != whole.sizes[d])
        return FAIL(step->error,
                    "dimension %d is %" PRId64 " in one operand but %" PRId64 " in another", d,
                    whole.sizes[d], part->sizes[d]);
    if (__builtin_add_overflow(whole.sizes[along], part->sizes[along], &whole.sizes[along]))
      return FAIL_AS(step->error, ERROR_TOO_LARGE, "the size of the result overflows");
  }
  Tensor *result = step_create_result(step, 0, whole.rank, whole.sizes);
  if (!result)
    return false;
  for (int64_t outer = 0, filled = 0; filled < tensor_count(result); outer++)
    for (intptr_t i = 0; i < count; i++) {
      const Tensor *part = step_operand(step, i);
      int64_t run = tensor_product(part, along, part->rank);
      tensor_copy(result, filled, part, outer * run, run);
      filled += run;
    }
  return true;
}

Evaluator tensor_ops_find(MlirOperation op) {
  static const NamedEvaluator OPS[] = {
      {"tensor.cast", evaluate_cast},
      {"quant.scast", evaluate_bitcast},
      {"tensor.bitcast", evaluate_bitcast},
      {"tensor.reshape", evaluate_reshape},
      {"tensor.expand_shape", evaluate_expand},
      {"tensor.collapse_shape", evaluate_collapse},
      {"tensor.empty", evaluate_empty},
      {"tensor.splat", evaluate_splat},
      {"tensor.dim", evaluate_dim},
      {"tensor.rank", evaluate_rank},
      {"shape.shape_of", evaluate_shape_of},
      {"tensor.extract", evaluate_extract},
      {"tensor.insert", evaluate_insert},
      {"tensor.from_elements", evaluate_from_elements},
      {"tensor.extract_slice", evaluate_extract_slice},
      {"tensor.insert_slice", evaluate_insert_slice},
      {"tensor.concat", evaluate_concat},
  };
  return step_find_evaluator(op, OPS, COUNT_OF(OPS));
}
