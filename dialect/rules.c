#include "dialect/rules.h"

#include "dialect/types.h"

// The rule of one choice, applied to intervals. Each step narrows these shapes, or fails.
typedef struct {
  const GatherOp *op;
  const OpShapes *given;
  ShapeRule rule;
  Shape tensors[TENSOR_COUNT], results[MAX_RESULTS];
  Error *error;
} Trial;

#define REQUIRE(trial, condition, ...)                                                             \
  do {                                                                                             \
    if (!(condition))                                                                              \
      return FAIL((trial)->error, __VA_ARGS__);                                                    \
    (trial)->rule.checks_passed++;                                                                 \
  } while (0)

static Interval shifted(Interval interval, int by) {
  return (Interval){interval.low > UNBOUNDED - max64(by, 0) ? UNBOUNDED : interval.low + by,
                    interval.high >= UNBOUNDED - max64(by, 0) ? UNBOUNDED : interval.high + by};
}

Interval rules_interval(const Shape *operands, Size size) {
  return size.of == OF_NOTHING ? interval_exactly(size.plus)
                               : shifted(operands[size.of].dims[size.dimension], size.plus);
}

static bool narrow(Trial *t, Size size, Interval allowed) {
  Interval constant = interval_exactly(0);
  return interval_meet(size.of == OF_NOTHING ? &constant
                                             : &t->tensors[size.of].dims[size.dimension],
                       shifted(allowed, -size.plus));
}

static void evaluate(const Trial *t, const Sizes *sizes, Shape *out_shape) {
  out_shape->rank = sizes->rank;
  for (int d = 0; d < sizes->rank; d++)
    out_shape->dims[d] = sizes->at[d].of == OF_ROWS_READ ? (Interval){0, UNBOUNDED}
                                                         : rules_interval(t->tensors, sizes->at[d]);
}

static bool apply_bounds(Trial *t) {
  for (const Bound *bound = t->rule.bounds; bound < t->rule.bounds + t->rule.bound_count; bound++) {
    Interval left = rules_interval(t->tensors, bound->left),
             right = rules_interval(t->tensors, bound->right);
    REQUIRE(
        t,
        narrow(t, bound->left, bound->may_be_less ? (Interval){0, right.high} : right) &&
            narrow(t, bound->right, bound->may_be_less ? (Interval){left.low, UNBOUNDED} : left),
        "%s",
        shape_rule_message(bound->message, bound->left.dimension, interval_text(left).chars,
                           interval_text(right).chars)
            .chars);
  }
  return true;
}

// What a match shows of the gathered tensor holds for the operands that its sizes come from.
static bool apply_matches(Trial *t) {
  Shape *gathered = &t->tensors[OF_GATHERED];
  for (const Match *match = t->rule.matches; match < t->rule.matches + t->rule.match_count;
       match++) {
    Shape *left = &t->tensors[match->left], *right = &t->tensors[match->right];
    evaluate(t, &t->rule.gathered, gathered);
    REQUIRE(t, shape_meet(left, right), "%s",
            shape_rule_message(match->message, 0, shape_text(left).chars, shape_text(right).chars)
                .chars);
    for (int d = 0; d < gathered->rank; d++)
      narrow(t, t->rule.gathered.at[d], gathered->dims[d]);
  }
  return true;
}

static bool match_result(Trial *t, int which, Shape inferred) {
  const Shape *declared = &t->given->results[which];
  REQUIRE(t, shape_meet(&inferred, declared),
          "rule G5: the result has shape %s, but its type says %s", shape_text(&inferred).chars,
          shape_text(declared).chars);
  t->results[which] = inferred;
  return true;
}

// Both results have a row for each distinct row that is read.
static bool match_sparse_results(Trial *t) {
  const Shape *gathered = &t->tensors[OF_GATHERED], *indices = &t->tensors[ROLE_INDICES];
  int64_t most_rows = t->tensors[ROLE_DATA].dims[0].high;
  bool reads_a_row = shape_product(gathered, 0, gathered->rank).low > 0 &&
                     t->op->out_of_range != RANGE_ZERO && !t->op->has_padding;
  Interval n = {0, min64(shape_product(indices, 0, indices->rank).high, most_rows)};
  if (shape_product(gathered, 0, gathered->rank).high == 0)
    n.high = 0;
  n.low = min64(reads_a_row, n.high);
  // With no row to read an index must fail, and no declared count may hide that error.
  for (int i = 0; reads_a_row && most_rows == 0 && i < MAX_RESULTS; i++)
    if (t->given->results[i].rank > 0)
      n = interval_exactly(max64(n.low, t->given->results[i].dims[0].low));
  if (!match_result(t, 0, (Shape){.rank = 1, .dims = {n}}))
    return false;
  Shape values;
  evaluate(t, &t->rule.results[1], &values);
  values.dims[0] = t->results[0].dims[0];
  if (!match_result(t, 1, values))
    return false;
  t->results[0].dims[0] = t->results[1].dims[0];
  return true;
}

static int gathered_rank(const GatherOp *op, const OpShapes *shapes) {
  return op_has(op, ROLE_GRAD) ? shapes->operands[ROLE_GRAD].rank : shapes->results[0].rank;
}

static bool run_trial(Trial *t, const Choice *choice) {
  const ShapeRule *rule = &t->rule;
  if (!op_kind_state_rule(t->op->kind, choice, &t->rule, t->error))
    return false;

  // Most choices for an unranked operand end here, before any shape is copied.
  int wanted = gathered_rank(t->op, t->given);
  if (wanted == UNRANKED || wanted == rule->gathered.rank)
    t->rule.checks_passed += 2 * MAX_RANK;
  else if (!t->error)
    return false;

  for (int role = 0; role < ROLE_COUNT; role++) {
    const Shape *given = &t->given->operands[role];
    if (op_has(t->op, role))
      t->tensors[role] = given->rank == UNRANKED ? shape_of_rank(rule->choice.ranks[role]) : *given;
  }
  // The bounds pass on what the matches have narrowed.
  if (!apply_bounds(t) || (rule->match_count && !(apply_matches(t) && apply_bounds(t))))
    return false;
  evaluate(t, &rule->gathered, &t->tensors[OF_GATHERED]);
  if (op_result_count(t->op) > 1)
    return match_sparse_results(t);
  Shape result;
  evaluate(t, &rule->results[0], &result);
  return match_result(t, 0, result);
}

static Choice choice_of(const GatherOp *op, const OpShapes *shapes) {
  Choice choice = {.batch_dims = op->batch_dims,
                   .axis = op_has(op, ROLE_AXIS) ? shapes->axis : op->axis,
                   .tuple = 1,
                   .window = op->window};
  for (int role = 0; role < ROLE_COUNT; role++)
    choice.ranks[role] = op_has(op, role) ? shapes->operands[role].rank : ABSENT;
  return choice;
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
  if (!op_has_tuples(op) || indices->rank == 0)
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
static bool consider(Search *search, const Choice *choice) {
  Trial *trial = &search->trial;
  if (!run_trial(trial, choice)) {
    if (trial->rule.checks_passed > search->closest_passed) {
      search->closest_passed = trial->rule.checks_passed;
      search->closest = *choice;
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
  Choice choice = choice_of(op, shapes);
  for (int r = (int)rs.low; r <= rs.high; r++) {
    Interval axes = possible_axes(op, shapes, r), ks = possible_tuples(op, indices, r);
    for (int q = (int)qs.low; q <= qs.high; q++)
      for (int64_t a = 0; a <= axes.high - axes.low; a++)
        for (int64_t k = 0; k <= ks.high - ks.low; k++) {
          choice.ranks[ROLE_DATA] = r;
          choice.ranks[ROLE_INDICES] = q;
          choice.axis = axes.low + a;
          choice.tuple = ks.low + k;
          if (!consider(search, &choice))
            return;
        }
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
  Search search; // not zeroed, since it is large and the verifier comes here often
  search.trial.op = op;
  search.trial.given = shapes;
  search.trial.error = NULL;
  search.found = false;
  search.closest_passed = -1;
  search_choices(&search, op, shapes);
  if (!search.found) {
    search.trial.error = error;
    Choice closest = search.closest;
    run_trial(&search.trial, &closest);
    return false;
  }
  for (int i = 0; i < op_result_count(op); i++)
    shapes->results[i] = search.hull[i];
  return true;
}

static bool resolve(const GatherOp *op, const OpShapes *shapes, bool uses_rank,
                    ShapeRule *out_rule) {
  const Shape *indices = &shapes->operands[ROLE_INDICES];
  Choice choice = choice_of(op, shapes);
  int r = choice.ranks[ROLE_DATA];
  if (r == UNRANKED || indices->rank == UNRANKED ||
      (op_has(op, ROLE_AXIS) && !shapes->axis_is_known))
    return false;
  Interval tuples = possible_tuples(op, indices, r);
  bool is_open = op_has_tuples(op) && indices->rank > 0 &&
                 !interval_is_exact(indices->dims[indices->rank - 1]);
  for (int64_t k = 0; (uses_rank || !is_open) && k <= tuples.high - tuples.low; k++) {
    choice.tuple = tuples.low + k;
    if (op_kind_state_rule(op->kind, &choice, out_rule, NULL) &&
        (!is_open || out_rule->gathered.rank == gathered_rank(op, shapes)))
      return true;
  }
  return false;
}

bool rules_resolve(const GatherOp *op, const OpShapes *shapes, ShapeRule *out_rule) {
  return resolve(op, shapes, false, out_rule);
}

bool rules_resolve_by_rank(const GatherOp *op, const OpShapes *shapes, ShapeRule *out_rule) {
  return resolve(op, shapes, true, out_rule);
}

bool rules_resolve_axis(const GatherOp *op, const OpShapes *shapes, int axis, ShapeRule *out_rule) {
  OpShapes chosen = *shapes;
  chosen.axis_is_known = true;
  chosen.axis = axis;
  return rules_resolve(op, &chosen, out_rule);
}

bool rules_resolve_first_axis(const GatherOp *op, const OpShapes *shapes, ShapeRule *out_rule) {
  for (int axis = 0; axis < shapes->operands[ROLE_DATA].rank; axis++)
    if (rules_resolve_axis(op, shapes, axis, out_rule))
      return true;
  return false;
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
