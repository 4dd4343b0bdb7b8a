#include "reference/evaluate.h"

#include "dialect/types.h"
#include "dialect/verify.h"
#include "reference/number.h"
#include "reference/slices.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool create_shaped(Element element, const Shape *shape, Tensor *out_tensor, Error *error) {
  int64_t sizes[MAX_RANK];
  shape_lowest_sizes(shape, sizes);
  return tensor_create(element, shape->rank, sizes, out_tensor, error);
}

// Elements start as zero bits, which is right for all but quantised types.
static void write_zero_points(Tensor *result, int64_t from, int64_t count) {
  const Element *element = &result->element;
  int along = element_quantised_dimension(element);
  for (int64_t i = from; element->kind == ELEMENT_QUANTISED && i < from + count; i++) {
    int64_t channel =
        along < 0 ? 0 : i / tensor_product(result, along + 1, result->rank) % result->sizes[along];
    number_set(result, i, (Number){.integer = element_zero_point(element, channel)});
  }
}

static bool copy(const Evaluation *e, const Slices *slices, Tensor *result, Error *error) {
  if (!create_shaped(e->elements[0], &e->results[0], result, error))
    return false;
  for (int64_t slice = 0; slice < slices->count; slice++) {
    int64_t source = slices_source(slices, slice);
    if (source == NOWHERE)
      write_zero_points(result, slice * slices->row, slices->row);
    else
      tensor_copy(result, slice * slices->row, &e->operands[ROLE_DATA], source, slices->row);
  }
  return true;
}

static int64_t bag_start(const Evaluation *e, int64_t bag) {
  return op_has(e->op, ROLE_OFFSETS) ? number_index_at(&e->operands[ROLE_OFFSETS], bag)
                                     : bag * e->operands[ROLE_INDICES].sizes[1];
}

static bool check_offsets(const Evaluation *e, Error *error) {
  if (!op_has(e->op, ROLE_OFFSETS))
    return true;
  const Tensor *offsets = &e->operands[ROLE_OFFSETS];
  int64_t count = tensor_count(&e->operands[ROLE_INDICES]), last = offsets->sizes[0] - 1;
  for (int64_t i = 0; i <= last; i++) {
    int64_t offset = bag_start(e, i), low = i ? bag_start(e, i - 1) : 0, high = i ? count : 0;
    if (offset < low || offset > high || (i == last && offset != count))
      return FAIL(error,
                  "offsets[%" PRId64 "] = %s, but offsets must start at 0, never fall, and end at "
                  "the index count %" PRId64,
                  i, number_text(&offsets->element, number_at(offsets, i)).chars, count);
  }
  return true;
}

static Number weighted(const Evaluation *e, Number value, int64_t i) {
  if (!op_has(e->op, ROLE_WEIGHTS))
    return value;
  return number_multiply(&e->elements[0], value, number_at(&e->operands[ROLE_WEIGHTS], i));
}

static Number reduce_column(const Evaluation *e, const Slices *slices, int64_t bag,
                            int64_t column) {
  const Element *element = &e->elements[0];
  int64_t start = bag_start(e, bag), end = bag_start(e, bag + 1);
  int64_t length = 0;
  Number total = {0};
  for (int64_t i = start; i < end; i++) {
    if (index_is_skipped(e->op, &e->operands[ROLE_INDICES], i))
      continue;
    length++;
    int64_t source = slices_source(slices, i);
    Number value =
        source == NOWHERE ? (Number){0} : number_at(&e->operands[ROLE_DATA], source + column);
    if (e->op->reduction == REDUCE_MAX)
      total = length == 1 ? value : number_max(element, total, value);
    else
      total = number_add(element, total, weighted(e, value, i));
  }
  if (e->op->reduction == REDUCE_MEAN && length > 0)
    return number_divide(element, total, length);
  return total;
}

static bool reduce_bags(const Evaluation *e, const Slices *slices, Tensor *result, Error *error) {
  if (!create_shaped(e->elements[0], &e->results[0], result, error))
    return false;
  int64_t count = tensor_count(result);
  for (int64_t i = 0; i < count; i++)
    number_set(result, i, reduce_column(e, slices, i / slices->row, i % slices->row));
  return true;
}

static bool spread(const Evaluation *e, const Slices *slices, Tensor *result, Error *error) {
  (void)slices;
  if (!create_shaped(e->elements[0], &e->results[0], result, error))
    return false;
  const Tensor *grad = &e->operands[ROLE_GRAD];
  int64_t row = tensor_product(grad, 1, grad->rank);
  for (int64_t bag = 0; row > 0 && bag < grad->sizes[0]; bag++) {
    int64_t start = bag_start(e, bag), end = bag_start(e, bag + 1);
    for (int64_t i = start * row; i < end * row; i++) {
      Number value = weighted(e, number_at(grad, bag * row + i % row), i / row);
      if (e->op->reduction == REDUCE_MEAN)
        value = number_divide(&e->elements[0], value, end - start);
      number_set(result, i, value);
    }
  }
  return true;
}

// Zeros or data, plus each slice of grad added at its source; rounded once at the end.
static bool add_slices(const Evaluation *e, const Slices *slices, const Shape *shape,
                       Tensor *result, Error *error) {
  const Tensor *grad = &e->operands[ROLE_GRAD];
  Element element = element_of_type(grad->element.type);
  Tensor sums;
  if (!create_shaped(number_sum_element(&element), shape, &sums, error))
    return false;
  int64_t count = tensor_count(&sums);
  for (int64_t i = 0; e->op->accumulates && i < count; i++)
    number_set(&sums, i, number_at(&e->operands[ROLE_DATA], i));
  for (int64_t slice = 0; slice < slices->count; slice++) {
    int64_t source = slices_source(slices, slice);
    for (int64_t i = 0; source != NOWHERE && i < slices->row; i++)
      number_set(&sums, source + i,
                 number_add(&element, number_at(&sums, source + i),
                            number_at(grad, slice * slices->row + i)));
  }
  if (!element_is_narrow_float(&element)) {
    *result = sums;
    return true;
  }
  bool ok = create_shaped(element, shape, result, error);
  for (int64_t i = 0; ok && i < count; i++)
    number_set(result, i, number_at(&sums, i));
  tensor_destroy(&sums);
  return ok;
}

static bool gradient(const Evaluation *e, const Slices *slices, Tensor *result, Error *error) {
  return add_slices(e, slices, &e->results[0], result, error);
}

static int compare_places(const void *a, const void *b) {
  int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
  return (left > right) - (left < right);
}

// Lists the distinct places, then renumbers each place by its entry in that list.
static bool sparse_gradient(const Evaluation *e, const Slices *slices, Tensor *results,
                            Error *error) {
  if (!tensor_create(e->elements[0], 1, &slices->count, &results[0], error))
    return false;
  int64_t *rows = (int64_t *)results[0].data, n = 0;
  for (int64_t i = 0; i < slices->count; i++)
    rows[i] = slices->places[i];
  qsort(rows, slices->count, sizeof *rows, compare_places);
  for (int64_t i = 0; i < slices->count; i++)
    if (rows[i] != NOWHERE && (n == 0 || rows[i] != rows[n - 1]))
      rows[n++] = rows[i];
  results[0].sizes[0] = n;
  for (int64_t i = 0; i < slices->count; i++) {
    const int64_t *entry = bsearch(&slices->places[i], rows, n, sizeof *rows, compare_places);
    slices->places[i] = entry ? entry - rows : NOWHERE;
  }
  Shape values = tensor_shape(&e->operands[ROLE_DATA]);
  values.dims[0] = interval_exactly(n);
  if (!add_slices(e, slices, &values, &results[1], error))
    return false;
  for (int i = 0; i < MAX_RESULTS; i++) {
    Shape shape = tensor_shape(&results[i]);
    if (!shape_meet(&shape, &e->declared[i]))
      return FAIL(error, "rule G5: the result has shape %s, but its type says %s",
                  shape_text(&shape).chars, shape_text(&e->declared[i]).chars);
  }
  return true;
}

void evaluation_begin(MlirOperation operation, const GatherOp *op, Evaluation *out_evaluation) {
  out_evaluation->op = op;
  for (int i = 0; i < op_result_count(op); i++) {
    MlirValue result = mlirOperationGetResult(operation, i);
    out_evaluation->declared[i] = value_shape(result);
    out_evaluation->elements[i] = element_of_value(result);
  }
}

bool evaluation_prepare(Evaluation *e, Error *error) {
  OpShapes shapes = {0};
  for (int role = 0; role < ROLE_COUNT; role++) {
    const Tensor *operand = &e->operands[role];
    shapes.operands[role] = op_has(e->op, role) ? tensor_shape(operand) : shape_of_rank(UNRANKED);
  }
  const Tensor *axis = &e->operands[ROLE_AXIS];
  if (op_has(e->op, ROLE_AXIS) && tensor_count(axis) == 1) {
    shapes.axis_is_known = true;
    shapes.axis = number_index_at(axis, 0);
  }
  int count = op_result_count(e->op);
  memcpy(shapes.results, e->declared, count * sizeof(Shape));
  MlirType elements[MAX_RESULTS];
  if (!rules_infer(e->op, &shapes, error) || !verify_elements(e->op, &shapes, elements, error))
    return false;
  memcpy(e->results, shapes.results, count * sizeof(Shape));
  ShapeRule rule;
  if (!rules_resolve(e->op, &shapes, &rule))
    return FAIL(error, "the operands' shapes are not known");
  e->axes = rule.axes;
  return true;
}

bool evaluation_check_indices(const Evaluation *e, Error *error) {
  Slices slices;
  if (!check_offsets(e, error) || !slices_create(e, &slices, error))
    return false;
  slices_destroy(&slices);
  return true;
}

bool evaluation_run(const Evaluation *e, Tensor *out_results, Error *error) {
  static bool (*const EVALUATORS[])(const Evaluation *, const Slices *, Tensor *, Error *) = {
      [ACTION_COPY] = copy,         [ACTION_BAG] = reduce_bags,
      [ACTION_GRADIENT] = gradient, [ACTION_SPARSE_GRADIENT] = sparse_gradient,
      [ACTION_SPREAD] = spread,
  };
  Slices slices;
  if (!check_offsets(e, error) || !slices_create(e, &slices, error))
    return false;
  Tensor results[MAX_RESULTS] = {0};
  bool ok = EVALUATORS[e->op->kind->action](e, &slices, results, error);
  slices_destroy(&slices);
  for (int i = 0; i < op_result_count(e->op); i++) {
    if (!ok)
      tensor_destroy(&results[i]);
    out_results[i] = results[i];
  }
  return ok;
}
