#include "dialect/rules.h"

#include "dialect/types.h"

#include <inttypes.h>

// One choice for all that the types leave open and that decides which dimension goes where.
typedef struct {
  int r, q; // the ranks of data and indices
  int64_t axis, k;
} Choice;

// The rules applied to one choice. Each narrows these shapes, or fails.
typedef struct {
  const GatherOp *op;
  const OpShapes *given;
  Choice choice;
  int b;
  Shape data, indices, results[MAX_RESULTS];
  int rules_passed; // when no choice is valid, the one that got furthest gives the message
  Error *error;
} Trial;

#define REQUIRE(trial, condition, ...)                                                             \
  do {                                                                                             \
    if (!(condition))                                                                              \
      return FAIL((trial)->error, __VA_ARGS__);                                                    \
    (trial)->rules_passed++;                                                                       \
  } while (0)

static bool check_axis(Trial *t) {
  int r = t->choice.r;
  REQUIRE(t, r >= 1, "rule G2: data must have rank 1 or more, but has rank 0");
  REQUIRE(t, -r <= t->choice.axis && t->choice.axis < r,
          "rule G3: axis %" PRId64 " is not in [%d, %d)", t->choice.axis, -r, r);
  if (t->choice.axis < 0)
    t->choice.axis += r;
  return true;
}

static bool check_take_ranks(Trial *t) {
  int q = t->choice.q;
  int64_t b = t->op->batch_dims;
  if (!check_axis(t))
    return false;
  REQUIRE(t, -q <= b && b <= q, "rule T1: batch_dims %" PRId64 " is not in [%d, %d]", b, -q, q);
  t->b = (int)(b < 0 ? b + q : b);
  REQUIRE(t, t->b <= t->choice.axis, "rule T2: batch_dims %d must not exceed axis %" PRId64, t->b,
          t->choice.axis);
  if (op_has_bags(t->op))
    REQUIRE(
        t, q == (op_has(t->op, ROLE_OFFSETS) ? 1 : 2),
        "rule B1: indices must have rank 2, or rank 1 with offsets, but have rank %d %s offsets", q,
        op_has(t->op, ROLE_OFFSETS) ? "with" : "without");
  return true;
}

static bool check_elements_ranks(Trial *t) {
  REQUIRE(t, t->choice.q == t->choice.r,
          "rule E1: indices must have data's rank %d, but have rank %d", t->choice.r, t->choice.q);
  return check_axis(t);
}

static bool check_nd_ranks(Trial *t) {
  int64_t b = t->op->batch_dims;
  REQUIRE(t, 0 <= b && b < t->choice.q, "rule N1: batch_dims %" PRId64 " is not in [0, %d)", b,
          t->choice.q);
  t->b = (int)b;
  t->choice.axis = b;
  REQUIRE(t, t->choice.k <= t->choice.r - b,
          "rule N2: tuples of %" PRId64 " indices do not fit data of rank %d with batch_dims %d",
          t->choice.k, t->choice.r, t->b);
  return true;
}

// The rank of the gathered tensor: a copy's result, or a gradient's %grad.
static int gathered_rank(const Trial *t) {
  const Choice *c = &t->choice;
  if (op_has_bags(t->op))
    return c->r;
  switch (t->op->addressing) {
  case ADDRESS_TAKE:
    return c->r - 1 + c->q - t->b;
  case ADDRESS_ND:
    return c->q - 1 + c->r - t->b - (int)c->k;
  default:
    return c->q;
  }
}

static bool relate_operands(Trial *t) {
  Interval *data = t->data.dims, *indices = t->indices.dims;
  for (int d = 0; d < t->b; d++) {
    REQUIRE(t, interval_meet(&data[d], indices[d]),
            "rule G4: batch dimension %d is %s in data but %s in indices", d,
            interval_text(data[d]).chars, interval_text(indices[d]).chars);
    indices[d] = data[d];
  }
  if (t->op->addressing == ADDRESS_ELEMENTS)
    for (int d = 0; d < t->choice.r; d++)
      REQUIRE(t, d == t->choice.axis || interval_meet(&indices[d], (Interval){0, data[d].high}),
              "rule E2: off the axis indices must fit data, but dimension %d is %s in indices and "
              "%s in data",
              d, interval_text(indices[d]).chars, interval_text(data[d]).chars);
  const Shape *weights = &t->given->operands[ROLE_WEIGHTS];
  if (op_has(t->op, ROLE_WEIGHTS))
    REQUIRE(t, shape_meet(&t->indices, weights),
            "rule B3: weights must have the indices' shape %s, but have %s",
            shape_text(&t->indices).chars, shape_text(weights).chars);
  return true;
}

static bool count_bags(Trial *t, Interval *out_bags) {
  *out_bags = t->indices.dims[0];
  if (!op_has(t->op, ROLE_OFFSETS))
    return true;
  Shape offsets = {.rank = 1, .dims = {{1, UNBOUNDED}}};
  const Shape *given = &t->given->operands[ROLE_OFFSETS];
  REQUIRE(t, shape_meet(&offsets, given),
          "rule B2: offsets must be a vector of at least one entry, but have shape %s",
          shape_text(given).chars);
  Interval entries = offsets.dims[0];
  *out_bags = (Interval){entries.low - 1, entries.high == UNBOUNDED ? UNBOUNDED : entries.high - 1};
  return true;
}

// Points each dimension of the gathered tensor at the operand dimension that it equals.
static int find_sources(Trial *t, Interval *bags, Interval **out_sources) {
  const Choice *c = &t->choice;
  int rank = 0;
  if (t->op->addressing == ADDRESS_ELEMENTS) {
    for (int d = 0; d < c->q; d++)
      out_sources[rank++] = &t->indices.dims[d];
    return rank;
  }
  bool is_nd = t->op->addressing == ADDRESS_ND;
  for (int d = 0; d < c->axis; d++)
    out_sources[rank++] = &t->data.dims[d];
  if (op_has_bags(t->op))
    out_sources[rank++] = bags;
  else
    for (int d = t->b; d < c->q - is_nd; d++)
      out_sources[rank++] = &t->indices.dims[d];
  for (int64_t d = c->axis + (is_nd ? c->k : 1); d < c->r; d++)
    out_sources[rank++] = &t->data.dims[d];
  return rank;
}

static bool match_result(Trial *t, int which, Shape inferred) {
  const Shape *declared = &t->given->results[which];
  REQUIRE(t, shape_meet(&inferred, declared),
          "rule G5: the result has shape %s, but its type says %s", shape_text(&inferred).chars,
          shape_text(declared).chars);
  t->results[which] = inferred;
  return true;
}

static bool match_sparse_results(Trial *t, const Shape *gathered) {
  bool reads_a_row =
      shape_product(gathered, 0, gathered->rank).low > 0 && t->op->out_of_range != RANGE_ZERO;
  Interval n = {0,
                min64(shape_product(&t->indices, 0, t->indices.rank).high, t->data.dims[0].high)};
  if (shape_product(gathered, 0, gathered->rank).high == 0)
    n.high = 0;
  n.low = min64(reads_a_row, n.high);
  // With no row to read an index must fail, and no declared count may hide that error.
  for (int i = 0; reads_a_row && t->data.dims[0].high == 0 && i < MAX_RESULTS; i++)
    if (t->given->results[i].rank > 0)
      n = interval_exactly(max64(n.low, t->given->results[i].dims[0].low));
  if (!match_result(t, 0, (Shape){.rank = 1, .dims = {n}}))
    return false;
  Shape values = t->data;
  values.dims[0] = t->results[0].dims[0];
  if (!match_result(t, 1, values))
    return false;
  t->results[0].dims[0] = t->results[1].dims[0];
  return true;
}

static bool match_spread_result(Trial *t, const Shape *gathered) {
  Shape rows = t->indices;
  if (!op_has(t->op, ROLE_OFFSETS))
    rows.dims[0] = gathered->dims[0];
  int rank = rows.rank + t->data.rank - 1;
  REQUIRE(t, rank <= MAX_RANK, "rule G1: rank %d is past the limit of %d", rank, MAX_RANK);
  for (int d = 1; d < t->data.rank; d++)
    rows.dims[rows.rank++] = t->data.dims[d];
  return match_result(t, 0, rows);
}

// A gradient's result is data's shape, narrowed by what %grad shows of it.
static bool match_gradient(Trial *t, Shape *gathered, Interval **sources) {
  const Shape *grad = &t->given->operands[ROLE_GRAD];
  REQUIRE(t, shape_meet(gathered, grad),
          "rule D1: grad must have the forward result's shape %s, but has %s",
          shape_text(gathered).chars, shape_text(grad).chars);
  for (int d = 0; d < gathered->rank; d++)
    *sources[d] = gathered->dims[d];
  if (t->op->addressing == ADDRESS_ELEMENTS)
    for (int d = 0; d < t->choice.r; d++)
      if (d != t->choice.axis)
        t->data.dims[d].low = max64(t->data.dims[d].low, t->indices.dims[d].low);
  if (t->op->action == ACTION_SPREAD)
    return match_spread_result(t, gathered);
  return t->op->action == ACTION_GRADIENT ? match_result(t, 0, t->data)
                                          : match_sparse_results(t, gathered);
}

static Shape with_rank(const Shape *shape, int rank) {
  return shape->rank == UNRANKED ? shape_of_rank(rank) : *shape;
}

static bool run_trial(Trial *t, Choice choice) {
  static bool (*const CHECK_RANKS[])(Trial *) = {[ADDRESS_TAKE] = check_take_ranks,
                                                 [ADDRESS_ELEMENTS] = check_elements_ranks,
                                                 [ADDRESS_ND] = check_nd_ranks};
  t->choice = choice;
  t->b = t->rules_passed = 0;
  if (!CHECK_RANKS[t->op->addressing](t))
    return false;
  int rank = gathered_rank(t);
  REQUIRE(t, rank <= MAX_RANK, "rule G1: rank %d is past the limit of %d", rank, MAX_RANK);

  // Most choices for an unranked operand end here, before any shape is copied.
  bool is_gradient = op_has(t->op, ROLE_GRAD);
  int wanted = is_gradient ? t->given->operands[ROLE_GRAD].rank : t->given->results[0].rank;
  if (wanted == UNRANKED || wanted == rank)
    t->rules_passed += 2 * MAX_RANK;
  else if (!t->error)
    return false;

  t->data = with_rank(&t->given->operands[ROLE_DATA], choice.r);
  t->indices = with_rank(&t->given->operands[ROLE_INDICES], choice.q);
  Interval bags, *sources[MAX_RANK];
  if (!relate_operands(t) || (op_has_bags(t->op) && !count_bags(t, &bags)))
    return false;
  Shape gathered = {.rank = find_sources(t, &bags, sources)};
  for (int d = 0; d < gathered.rank; d++)
    gathered.dims[d] = *sources[d];
  return is_gradient ? match_gradient(t, &gathered, sources) : match_result(t, 0, gathered);
}

static Interval possible_ranks(const Shape *shape) {
  return shape->rank == UNRANKED ? (Interval){0, MAX_RANK} : interval_exactly(shape->rank);
}

static Interval possible_axes(const GatherOp *op, const OpShapes *shapes, int r) {
  if (!op_has(op, ROLE_AXIS))
    return interval_exactly(op->axis);
  return shapes->axis_is_known ? interval_exactly(shapes->axis) : (Interval){0, max64(r - 1, 0)};
}

static Interval possible_tuples(const GatherOp *op, const Shape *indices, int r) {
  if (op->addressing != ADDRESS_ND || indices->rank == 0)
    return interval_exactly(1);
  Interval k = indices->rank == UNRANKED ? (Interval){0, r} : indices->dims[indices->rank - 1];
  return (Interval){k.low, max64(k.low, min64(k.high, r))};
}

typedef struct {
  Trial trial;
  bool found;
  Shape hull[MAX_RESULTS];
  Choice closest;
  int closest_passed;
} Search;

// False once no further choice can widen the hull.
static bool consider(Search *search, Choice choice) {
  Trial *trial = &search->trial;
  if (!run_trial(trial, choice)) {
    if (trial->rules_passed > search->closest_passed) {
      search->closest_passed = trial->rules_passed;
      search->closest = choice;
    }
    return true;
  }
  int count = op_result_count(trial->op);
  for (int i = 0; i < count; i++) {
    if (search->found)
      shape_join(&search->hull[i], &trial->results[i]);
    else
      search->hull[i] = trial->results[i];
  }
  search->found = true;
  return count > 1 || search->hull[0].rank != UNRANKED;
}

static void search_choices(Search *search, const GatherOp *op, const OpShapes *shapes) {
  const Shape *indices = &shapes->operands[ROLE_INDICES];
  Interval rs = possible_ranks(&shapes->operands[ROLE_DATA]), qs = possible_ranks(indices);
  for (int r = (int)rs.low; r <= rs.high; r++) {
    Interval axes = possible_axes(op, shapes, r), ks = possible_tuples(op, indices, r);
    for (int q = (int)qs.low; q <= qs.high; q++)
      for (int64_t a = 0; a <= axes.high - axes.low; a++)
        for (int64_t k = 0; k <= ks.high - ks.low; k++)
          if (!consider(search, (Choice){r, q, axes.low + a, ks.low + k}))
            return;
  }
}

static bool check_axis_operand(const Shape *axis, Error *error) {
  Shape vector = {.rank = 1, .dims = {{1, 1}}};
  if (axis->rank != 0 && !shape_meet(&vector, axis))
    return FAIL(error, "rule T3: the axis must be one element of rank 0 or 1, but has shape %s",
                shape_text(axis).chars);
  return true;
}

bool rules_infer(const GatherOp *op, OpShapes *shapes, Error *error) {
  if (op_has(op, ROLE_AXIS) && !check_axis_operand(&shapes->operands[ROLE_AXIS], error))
    return false;
  Search search = {.trial = {.op = op, .given = shapes}, .closest_passed = -1};
  search_choices(&search, op, shapes);
  if (!search.found) {
    search.trial.error = error;
    run_trial(&search.trial, search.closest);
    return false;
  }
  for (int i = 0; i < op_result_count(op); i++)
    shapes->results[i] = search.hull[i];
  return true;
}

bool rules_axes(const GatherOp *op, const OpShapes *shapes, Axes *out_axes) {
  const Shape *indices = &shapes->operands[ROLE_INDICES];
  int r = shapes->operands[ROLE_DATA].rank, q = indices->rank;
  if (r == UNRANKED || q == UNRANKED)
    return false;
  int b = (int)(op->batch_dims < 0 ? op->batch_dims + q : op->batch_dims);
  if (op->addressing == ADDRESS_ND) {
    *out_axes = (Axes){b, b, (int)indices->dims[q - 1].low};
    return interval_is_exact(indices->dims[q - 1]);
  }
  int64_t axis = op_has(op, ROLE_AXIS) ? shapes->axis : op->axis;
  *out_axes = (Axes){b, (int)(axis < 0 ? axis + r : axis), 1};
  return !op_has(op, ROLE_AXIS) || shapes->axis_is_known;
}

void rules_read_operands(const GatherOp *op, OpShapes *out_shapes) {
  out_shapes->axis_is_known = false;
  out_shapes->axis = 0;
  for (int role = 0; role < ROLE_COUNT; role++)
    out_shapes->operands[role] =
        op_has(op, role) ? value_shape(op->operands[role]) : shape_of_rank(UNRANKED);
  for (int i = 0; i < MAX_RESULTS; i++)
    out_shapes->results[i] = shape_of_rank(UNRANKED);
}

void rules_read_types(MlirOperation operation, const GatherOp *op, OpShapes *out_shapes) {
  rules_read_operands(op, out_shapes);
  for (int i = 0; i < op_result_count(op); i++)
    out_shapes->results[i] = value_shape(mlirOperationGetResult(operation, i));
}
