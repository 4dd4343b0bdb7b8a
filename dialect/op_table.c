// The ops' shape rules, in the words of docs/ops.md, and then the table.
#include "dialect/op_table.h"

#include <inttypes.h>

#define REQUIRE(condition, ...)                                                                    \
  do {                                                                                             \
    if (!(condition))                                                                              \
      return FAIL(error, __VA_ARGS__);                                                             \
    rule->checks_passed++;                                                                         \
  } while (0)

static Size size_of(int tensor, int dimension) {
  return (Size){.of = tensor, .dimension = dimension};
}
static Size exactly(int64_t size) { return (Size){.of = OF_NOTHING, .plus = (int)size}; }

static void append(Sizes *sizes, Size size) { sizes->at[sizes->rank++] = size; }

static void append_dimensions(Sizes *sizes, int tensor, int from, int to) {
  for (int d = from; d < to; d++)
    append(sizes, size_of(tensor, d));
}

static void bound(ShapeRule *rule, Bound added) { rule->bounds[rule->bound_count++] = added; }

// The taken tensor's next dimensions are an operand's [from, to).
static void take_dimensions(ShapeRule *rule, Role role, int from, int to) {
  int *places = role == ROLE_DATA ? rule->data_places : rule->index_places;
  for (int d = from; d < to; d++) {
    places[d] = rule->taken.rank;
    append(&rule->taken, size_of(role, d));
  }
}

static void take_batch_dimensions(ShapeRule *rule) {
  take_dimensions(rule, ROLE_DATA, 0, rule->axes.batch_dims);
  for (int d = 0; d < rule->axes.batch_dims; d++) {
    rule->index_places[d] = d;
    bound(rule, (Bound){.left = size_of(ROLE_DATA, d),
                        .right = size_of(ROLE_INDICES, d),
                        .message = "rule G4: batch dimension %d is %s in data but %s in indices"});
  }
}

static bool resolve_axis(ShapeRule *rule, Error *error) {
  int r = rule->choice.ranks[ROLE_DATA];
  int64_t axis = rule->choice.axis;
  REQUIRE(r >= 1, "rule G2: data must have rank 1 or more, but has rank 0");
  REQUIRE(-r <= axis && axis < r, "rule G3: axis %" PRId64 " is not in [%d, %d)", axis, -r, r);
  rule->axes.axis = (int)(axis < 0 ? axis + r : axis);
  return true;
}

// data[:axis] + indices[b:]
static bool take_up_to_indices(ShapeRule *rule, Error *error) {
  int q = rule->choice.ranks[ROLE_INDICES];
  int64_t written = rule->choice.batch_dims;
  if (!resolve_axis(rule, error))
    return false;
  REQUIRE(-q <= written && written <= q, "rule T1: batch_dims %" PRId64 " is not in [%d, %d]",
          written, -q, q);
  int b = rule->axes.batch_dims = (int)(written < 0 ? written + q : written),
      axis = rule->axes.axis;
  REQUIRE(b <= axis, "rule T2: batch_dims %d must not exceed axis %d", b, axis);
  take_batch_dimensions(rule);
  take_dimensions(rule, ROLE_DATA, b, axis);
  take_dimensions(rule, ROLE_INDICES, b, q);
  return true;
}

// data[:axis] + indices[b:] + data[axis+1:]
static bool take_rule(ShapeRule *rule, Error *error) {
  if (!take_up_to_indices(rule, error))
    return false;
  take_dimensions(rule, ROLE_DATA, rule->axes.axis + 1, rule->choice.ranks[ROLE_DATA]);
  return true;
}

// data[:axis] + indices[b:] + [size] + data[axis+1:]
static bool windows_rule(ShapeRule *rule, Error *error) {
  int64_t size = rule->choice.window;
  REQUIRE(1 <= size && size <= MAX_WINDOW, "rule W1: size %" PRId64 " is not in [1, %d]", size,
          MAX_WINDOW);
  if (!take_up_to_indices(rule, error))
    return false;
  bound(rule, (Bound){.left = exactly(size),
                      .right = size_of(ROLE_DATA, rule->axes.axis),
                      .may_be_less = true,
                      .message = "rule W2: a window of %s does not fit an axis of %s"});
  rule->window_place = rule->taken.rank;
  append(&rule->taken, exactly(size));
  take_dimensions(rule, ROLE_DATA, rule->axes.axis + 1, rule->choice.ranks[ROLE_DATA]);
  return true;
}

// The indices' shape.
static bool elements_rule(ShapeRule *rule, Error *error) {
  int r = rule->choice.ranks[ROLE_DATA], q = rule->choice.ranks[ROLE_INDICES];
  REQUIRE(q == r, "rule E1: indices must have data's rank %d, but have rank %d", r, q);
  if (!resolve_axis(rule, error))
    return false;
  take_dimensions(rule, ROLE_INDICES, 0, q);
  for (int d = 0; d < r; d++) {
    if (d == rule->axes.axis)
      continue;
    rule->data_places[d] = d;
    bound(rule, (Bound){.left = size_of(ROLE_INDICES, d),
                        .right = size_of(ROLE_DATA, d),
                        .may_be_less = true,
                        .message = "rule E2: off the axis indices must fit data, but dimension %d "
                                   "is %s in indices and %s in data"});
  }
  return true;
}

// indices[:-1] + data[b+k:]
static bool nd_rule(ShapeRule *rule, Error *error) {
  int r = rule->choice.ranks[ROLE_DATA], q = rule->choice.ranks[ROLE_INDICES];
  int64_t written = rule->choice.batch_dims, k = rule->choice.tuple;
  REQUIRE(0 <= written && written < q, "rule N1: batch_dims %" PRId64 " is not in [0, %d)", written,
          q);
  int b = (int)written;
  REQUIRE(k <= r - b,
          "rule N2: tuples of %" PRId64 " indices do not fit data of rank %d with batch_dims %d", k,
          r, b);
  rule->axes = (Axes){.batch_dims = b, .axis = b, .tuple = (int)k};
  bound(
      rule,
      (Bound){.left = exactly(k),
              .right = size_of(ROLE_INDICES, q - 1),
              .message =
                  "rule N2: the function was compiled for tuples of %s indices, but they have %s"});
  take_batch_dimensions(rule);
  take_dimensions(rule, ROLE_INDICES, b, q - 1);
  take_dimensions(rule, ROLE_DATA, b + (int)k, r);
  return true;
}

static const Addressing TAKE = {.name = "take", .shape_rule = take_rule};
static const Addressing WINDOWS = {.name = "windows", .shape_rule = windows_rule};
static const Addressing ELEMENTS = {.name = "elements", .shape_rule = elements_rule};
static const Addressing ND = {.name = "nd", .has_tuples = true, .shape_rule = nd_rule};

enum { OF_GRADIENTS = HAS_GRAD | HAS_PADDING };

// clang-format off
static const OpKind KINDS[] = {
  {"gather.take",              &TAKE,     ACTION_COPY,            HAS_AXIS | HAS_BATCH_DIMS | HAS_PADDING,
   .adjoint = "gather.take_grad", .sparse_adjoint = "gather.sparse_grad"},
  {"gather.dynamic_take",      &TAKE,     ACTION_COPY,            HAS_AXIS_OPERAND | HAS_BATCH_DIMS,
   .adjoint = "gather.dynamic_take_grad", .with_constant_axis = "gather.take"},
  {"gather.elements",          &ELEMENTS, ACTION_COPY,            HAS_AXIS,
   .adjoint = "gather.elements_grad"},
  {"gather.nd",                &ND,       ACTION_COPY,            HAS_BATCH_DIMS,
   .adjoint = "gather.nd_grad", .without_tuples = "gather.take"},
  {"gather.windows",           &WINDOWS,  ACTION_COPY,            HAS_AXIS | HAS_BATCH_DIMS | HAS_WINDOW},
  {"gather.bag",               &TAKE,     ACTION_BAG,             HAS_BAGS | HAS_PADDING,
   .adjoint = "gather.take_grad", .sparse_adjoint = "gather.sparse_grad"}, // of its bag_spread
  {"gather.take_grad",         &TAKE,     ACTION_GRADIENT,        OF_GRADIENTS | HAS_AXIS | HAS_BATCH_DIMS,
   .adjoint = "gather.take"},
  {"gather.dynamic_take_grad", &TAKE,     ACTION_GRADIENT,        OF_GRADIENTS | HAS_AXIS_OPERAND | HAS_BATCH_DIMS,
   .adjoint = "gather.dynamic_take", .with_constant_axis = "gather.take_grad"},
  {"gather.elements_grad",     &ELEMENTS, ACTION_GRADIENT,        OF_GRADIENTS | HAS_AXIS,
   .adjoint = "gather.elements"},
  {"gather.nd_grad",           &ND,       ACTION_GRADIENT,        OF_GRADIENTS | HAS_BATCH_DIMS,
   .adjoint = "gather.nd", .without_tuples = "gather.take_grad"},
  {"gather.bag_spread",        &TAKE,     ACTION_SPREAD,          HAS_GRAD | HAS_BAGS},
  {"gather.sparse_grad",       &TAKE,     ACTION_SPARSE_GRADIENT, OF_GRADIENTS},
};
// clang-format on

const OpKind *op_kind_find(MlirStringRef name) {
  for (const OpKind *kind = KINDS; kind < KINDS + COUNT_OF(KINDS); kind++)
    if (mlirStringRefEqual(name, mlirStringRefCreateFromCString(kind->name)))
      return kind;
  return NULL;
}

// The gathered tensor is [bags] + data[1:].
static bool bag_rule(ShapeRule *rule, Error *error) {
  int *ranks = rule->choice.ranks;
  bool has_offsets = ranks[ROLE_OFFSETS] != ABSENT;
  REQUIRE(ranks[ROLE_INDICES] == (has_offsets ? 1 : 2),
          "rule B1: indices must have rank 2, or rank 1 with offsets, but have rank %d %s offsets",
          ranks[ROLE_INDICES], has_offsets ? "with" : "without");
  Size bags = size_of(ROLE_INDICES, 0);
  if (has_offsets) {
    REQUIRE(ranks[ROLE_OFFSETS] == 1 || ranks[ROLE_OFFSETS] == UNRANKED,
            "rule B2: offsets must be a vector, but have rank %d", ranks[ROLE_OFFSETS]);
    ranks[ROLE_OFFSETS] = 1;
    bound(
        rule,
        (Bound){.left = exactly(1),
                .right = size_of(ROLE_OFFSETS, 0),
                .may_be_less = true,
                .message =
                    "rule B2: offsets must be a vector of at least one entry, but have shape [0]"});
    bags = (Size){.of = ROLE_OFFSETS, .plus = -1};
  }
  if (ranks[ROLE_WEIGHTS] != ABSENT)
    rule->matches[rule->match_count++] =
        (Match){.left = ROLE_INDICES,
                .right = ROLE_WEIGHTS,
                .message = "rule B3: weights must have the indices' shape %s, but have %s"};
  append(&rule->gathered, bags);
  append_dimensions(&rule->gathered, ROLE_DATA, 1, ranks[ROLE_DATA]);
  return true;
}

static void state_results(Action action, ShapeRule *rule) {
  Sizes *result = &rule->results[0], *values = &rule->results[1];
  int r = rule->choice.ranks[ROLE_DATA];
  switch (action) {
  case ACTION_COPY:
  case ACTION_BAG:
    append_dimensions(result, OF_GATHERED, 0, rule->gathered.rank);
    break;
  case ACTION_GRADIENT:
    append_dimensions(result, ROLE_DATA, 0, r);
    break;
  case ACTION_SPARSE_GRADIENT:
    append(result, size_of(OF_ROWS_READ, 0));
    append(values, size_of(OF_ROWS_READ, 0));
    append_dimensions(values, ROLE_DATA, 1, r);
    break;
  case ACTION_SPREAD:
    *result = rule->taken;
    break;
  }
}

// A search tries thousands of choices, so this sets only what is read.
static void begin(const Choice *choice, ShapeRule *rule) {
  rule->choice = *choice;
  rule->axes = (Axes){.tuple = 1};
  rule->window_place = NO_PLACE;
  rule->checks_passed = rule->bound_count = rule->match_count = 0;
  rule->taken.rank = rule->gathered.rank = rule->results[0].rank = rule->results[1].rank = 0;
  for (int d = 0; d < MAX_RANK; d++)
    rule->data_places[d] = rule->index_places[d] = NO_PLACE;
}

bool op_kind_state_rule(const OpKind *kind, const Choice *choice, ShapeRule *rule, Error *error) {
  begin(choice, rule);
  if (!kind->addressing->shape_rule(rule, error) ||
      (kind->parts & HAS_BAGS && !bag_rule(rule, error)))
    return false;
  for (int d = 0; !(kind->parts & HAS_BAGS) && d < rule->taken.rank; d++)
    append(&rule->gathered, rule->taken.at[d]);
  if (kind->parts & HAS_GRAD)
    rule->matches[rule->match_count++] =
        (Match){.left = OF_GATHERED,
                .right = ROLE_GRAD,
                .message = "rule D1: grad must have the forward result's shape %s, but has %s"};
  state_results(kind->action, rule);
  int rank = (int)max64(rule->gathered.rank, rule->results[0].rank);
  REQUIRE(rank <= MAX_RANK, "rule G1: rank %d is past the limit of %d", rank, MAX_RANK);
  return true;
}
