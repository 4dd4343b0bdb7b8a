#include "reference/slices.h"

#include <stdlib.h>
#include <string.h>

static const Tensor *data_of(const Slices *slices) {
  return &slices->evaluation->operands[ROLE_DATA];
}
static const Tensor *indices_of(const Slices *slices) {
  return &slices->evaluation->operands[ROLE_INDICES];
}

static void take_measure(Slices *slices, Axes axes) {
  const Tensor *data = data_of(slices);
  slices->count =
      tensor_count(indices_of(slices)) * tensor_product(data, axes.batch_dims, axes.axis);
  slices->row = tensor_product(data, axes.axis + 1, data->rank);
}

// result[batch, outer, i] = data[batch, outer, indices[batch, i]]
static int64_t take_source(const Slices *slices, Axes axes, int64_t slice) {
  const Tensor *data = data_of(slices), *indices = indices_of(slices);
  int64_t per_batch = tensor_product(indices, axes.batch_dims, indices->rank);
  int64_t outer_size = tensor_product(data, axes.batch_dims, axes.axis);
  int64_t i = slice % per_batch, outer = slice / per_batch % outer_size;
  int64_t batch = slice / per_batch / outer_size, place = slices->places[batch * per_batch + i];
  return place == NOWHERE ? NOWHERE : (batch * outer_size + outer) * data->sizes[axes.axis] + place;
}

static void windows_measure(Slices *slices, Axes axes) {
  take_measure(slices, axes);
  slices->window = slices->evaluation->op->window;
  slices->row *= slices->window;
}

static void elements_measure(Slices *slices, Axes axes) {
  (void)axes;
  slices->count = tensor_count(indices_of(slices));
  slices->row = 1;
}

// An element's own position, with the axis coordinate replaced by the index.
static int64_t elements_source(const Slices *slices, Axes axes, int64_t slice) {
  const Tensor *data = data_of(slices), *indices = indices_of(slices);
  if (slices->places[slice] == NOWHERE)
    return NOWHERE;
  int64_t source = 0;
  for (int d = 0; d < data->rank; d++) {
    int64_t own = slice / tensor_product(indices, d + 1, indices->rank) % indices->sizes[d];
    source = source * data->sizes[d] + (d == axes.axis ? slices->places[slice] : own);
  }
  return source;
}

static void nd_measure(Slices *slices, Axes axes) {
  const Tensor *data = data_of(slices), *indices = indices_of(slices);
  slices->count = tensor_product(indices, 0, indices->rank - 1);
  slices->row = tensor_product(data, axes.axis + axes.tuple, data->rank);
}

// result[batch, i] = data[batch, indices[batch, i, 0], ..., indices[batch, i, k - 1]]
static int64_t nd_source(const Slices *slices, Axes axes, int64_t slice) {
  const Tensor *data = data_of(slices), *indices = indices_of(slices);
  int64_t source = slice / tensor_product(indices, axes.batch_dims, indices->rank - 1);
  for (int t = 0; t < axes.tuple; t++) {
    int64_t place = slices->places[slice * axes.tuple + t];
    if (place == NOWHERE)
      return NOWHERE;
    source = source * data->sizes[axes.axis + t] + place;
  }
  return source;
}

// One for each Addressing.
typedef struct SliceEvaluator {
  const char *name;
  void (*measure)(Slices *slices, Axes axes);
  // Which slice of data it is, or NOWHERE.
  int64_t (*source)(const Slices *slices, Axes axes, int64_t slice);
} SliceEvaluator;

static const SliceEvaluator EVALUATORS[] = {
    {.name = "take", .measure = take_measure, .source = take_source},
    {.name = "windows", .measure = windows_measure, .source = take_source},
    {.name = "elements", .measure = elements_measure, .source = elements_source},
    {.name = "nd", .measure = nd_measure, .source = nd_source},
};

static const SliceEvaluator *find_evaluator(const Addressing *addressing) {
  for (int i = 0; i < COUNT_OF(EVALUATORS); i++)
    if (strcmp(EVALUATORS[i].name, addressing->name) == 0)
      return &EVALUATORS[i];
  return NULL;
}

static bool forward_result_is_empty(const Evaluation *e) {
  Shape forward = op_has(e->op, ROLE_GRAD) ? tensor_shape(&e->operands[ROLE_GRAD]) : e->results[0];
  return shape_product(&forward, 0, forward.rank).high == 0;
}

bool slices_create(const Evaluation *e, Slices *out_slices, Error *error) {
  Axes axes = e->axes;
  Slices slices = {
      .evaluation = e, .evaluator = find_evaluator(e->op->kind->addressing), .row = 1, .window = 1};
  if (!slices.evaluator)
    return FAIL_AS(error, ERROR_UNSUPPORTED, "'%s' has no evaluator", e->op->kind->name);
  if (forward_result_is_empty(e) || !op_reads_elements(e->op, ROLE_INDICES)) {
    *out_slices = slices;
    return true;
  }
  slices.evaluator->measure(&slices, axes);
  int64_t index_count = tensor_count(indices_of(&slices));
  slices.places = calloc(max64(index_count, 1), sizeof *slices.places);
  if (!slices.places)
    return FAIL_FOR_MEMORY(error);
  for (int64_t i = 0; i < index_count; i++) {
    int64_t s = data_of(&slices)->sizes[axes.axis + i % axes.tuple] - op_overhang(e->op);
    if (!index_rule_apply(e->op, indices_of(&slices), i, s, &slices.places[i], error)) {
      slices_destroy(&slices);
      return false;
    }
  }
  *out_slices = slices;
  return true;
}

void slices_destroy(Slices *slices) {
  free(slices->places);
  slices->places = NULL;
}

int64_t slices_source(const Slices *slices, int64_t slice) {
  int64_t source = slices->evaluator->source(slices, slices->evaluation->axes, slice);
  return source == NOWHERE ? NOWHERE : source * (slices->row / slices->window);
}
