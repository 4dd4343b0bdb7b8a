#include "reference/slices.h"

#include <stdlib.h>

static bool forward_result_is_empty(const Evaluation *e) {
  Shape forward = op_has(e->op, ROLE_GRAD) ? tensor_shape(&e->operands[ROLE_GRAD]) : e->results[0];
  return shape_product(&forward, 0, forward.rank).high == 0;
}

bool slices_create(const Evaluation *e, Slices *out_slices, Error *error) {
  const Tensor *data = &e->operands[ROLE_DATA], *indices = &e->operands[ROLE_INDICES];
  Axes axes = e->axes;
  Slices slices = {.evaluation = e, .row = 1};
  if (forward_result_is_empty(e) || !op_reads_elements(e->op, ROLE_INDICES)) {
    *out_slices = slices;
    return true;
  }
  slices.count = tensor_product(indices, 0, indices->rank - (e->op->addressing == ADDRESS_ND));
  if (e->op->addressing != ADDRESS_ELEMENTS) {
    slices.count *= tensor_product(data, axes.batch_dims, axes.axis);
    slices.row = tensor_product(data, axes.axis + axes.tuple, data->rank);
  }
  int64_t index_count = tensor_count(indices);
  slices.places = calloc(max64(index_count, 1), sizeof *slices.places);
  if (!slices.places)
    return FAIL_FOR_MEMORY(error);
  for (int64_t i = 0; i < index_count; i++) {
    int64_t s = data->sizes[axes.axis + i % axes.tuple];
    if (!index_rule_apply(e->op, indices, i, s, &slices.places[i], error)) {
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

// result[batch, outer, i] = data[batch, outer, indices[batch, i]]
static int64_t take_source(const Tensor *data, const Tensor *indices, Axes axes,
                           const int64_t *places, int64_t slice) {
  int64_t per_batch = tensor_product(indices, axes.batch_dims, indices->rank);
  int64_t outer_size = tensor_product(data, axes.batch_dims, axes.axis);
  int64_t i = slice % per_batch, outer = slice / per_batch % outer_size;
  int64_t batch = slice / per_batch / outer_size, place = places[batch * per_batch + i];
  return place == NOWHERE ? NOWHERE : (batch * outer_size + outer) * data->sizes[axes.axis] + place;
}

// An element's own position, with the axis coordinate replaced by the index.
static int64_t elements_source(const Tensor *data, const Tensor *indices, Axes axes,
                               const int64_t *places, int64_t slice) {
  if (places[slice] == NOWHERE)
    return NOWHERE;
  int64_t source = 0;
  for (int d = 0; d < data->rank; d++) {
    int64_t own = slice / tensor_product(indices, d + 1, indices->rank) % indices->sizes[d];
    source = source * data->sizes[d] + (d == axes.axis ? places[slice] : own);
  }
  return source;
}

// result[batch, i] = data[batch, indices[batch, i, 0], ..., indices[batch, i, k - 1]]
static int64_t nd_source(const Tensor *data, const Tensor *indices, Axes axes,
                         const int64_t *places, int64_t slice) {
  int64_t source = slice / tensor_product(indices, axes.batch_dims, indices->rank - 1);
  for (int t = 0; t < axes.tuple; t++) {
    int64_t place = places[slice * axes.tuple + t];
    if (place == NOWHERE)
      return NOWHERE;
    source = source * data->sizes[axes.axis + t] + place;
  }
  return source;
}

int64_t slices_source(const Slices *slices, int64_t slice) {
  static int64_t (*const SOURCES[])(const Tensor *, const Tensor *, Axes, const int64_t *,
                                    int64_t) = {
      [ADDRESS_TAKE] = take_source, [ADDRESS_ELEMENTS] = elements_source, [ADDRESS_ND] = nd_source};
  const Evaluation *e = slices->evaluation;
  int64_t source = SOURCES[e->op->addressing](&e->operands[ROLE_DATA], &e->operands[ROLE_INDICES],
                                              e->axes, slices->places, slice);
  return source == NOWHERE ? NOWHERE : source * slices->row;
}
