#include "passes/plan/plan.h"

#include "dialect/rules.h"
#include "dialect/tensor.h"
#include "dialect/types.h"
#include "dialect/verify.h"
#include "passes/emit/numbers.h"
#include "passes/target/buffers.h"
#include "passes/target/checks.h"
#include "passes/target/values.h"
#include "reference/number.h"

static Shape known_shape(const Buffer *buffer) {
  Shape shape = shape_of_rank(buffer->rank);
  int64_t size;
  for (int d = 0; d < buffer->rank; d++)
    if (is_known(buffer->sizes[d], &size))
      shape.dims[d] = interval_exactly(size);
  return shape;
}

// The length of nd's tuples: from the indices, else the gathered tensor's rank, else an example.
static bool find_tuple(Lowering *l, Plan *plan, const OpShapes *shapes, int *out_tuple) {
  Buffer *indices = &plan->operands[ROLE_INDICES];
  Value *last = &indices->sizes[indices->rank - 1];
  int gathered = op_has(&plan->op, ROLE_GRAD) ? shapes->operands[ROLE_GRAD].rank
                                              : value_shape(ir_result(l->op)).rank;
  int64_t k, most = plan->operands[ROLE_DATA].rank - plan->op.batch_dims;
  if (!is_known(*last, &k)) {
    if (gathered == UNRANKED && !interval_is_exact(indices->last_size))
      return FAIL(&l->error, "the length of the index tuples decides the result's rank, so either "
                             "the last dimension of indices must be static or the result ranked");
    k = gathered == UNRANKED ? indices->last_size.low : indices->rank - 1 + most - gathered;
    CHECK(l, compare(l->b, *last, EQUAL, k),
          "rule N2: the function was compiled for tuples of %d indices, but they have %d",
          number(l->b, k), *last);
    *last = number(l->b, k);
  }
  *out_tuple = (int)k;
  return true;
}

// The rules on ranks are decided here, at compile time.
static bool check_ranks(Lowering *l, Plan *plan, Axes *out_axes) {
  OpShapes shapes;
  rules_read_types(l->op, &plan->op, &shapes);
  for (int role = 0; role < ROLE_COUNT; role++)
    if (op_has(&plan->op, role))
      shapes.operands[role] = known_shape(&plan->operands[role]);
  OpShapes narrowed = shapes;
  if (!rules_infer(&plan->op, &narrowed, &l->error))
    return false;
  if (plan->op.addressing == ADDRESS_ND) {
    if (!find_tuple(l, plan, &shapes, &out_axes->tuple))
      return false;
    shapes.operands[ROLE_INDICES] = known_shape(&plan->operands[ROLE_INDICES]);
  }
  MlirType elements[MAX_RESULTS];
  if (!rules_infer(&plan->op, &shapes, &l->error) ||
      !verify_elements(&plan->op, &shapes, elements, &l->error))
    return false;
  rules_axes(&plan->op, &shapes, out_axes);
  return true;
}

// Counted from the front. After a failure it is still a valid axis.
static Value read_axis(Lowering *l, const Plan *plan, int batch_dims) {
  Builder *b = l->b;
  const Buffer *operand = &plan->operands[ROLE_AXIS];
  int r = plan->operands[ROLE_DATA].rank;
  CHECK(l, compare(b, buffer_count(b, operand), EQUAL, 1),
        "rule T3: the axis must be one element of rank 0 or 1, but has shape [%d]",
        buffer_count(b, operand));
  Tensor known;
  Value written = tensor_of_value(plan->op.operands[ROLE_AXIS], &known) && tensor_count(&known) == 1
                      ? number(b, number_index_at(&known, 0))
                      : number_as_index(b, &operand->element, buffer_read(l, operand, number(b, 0)),
                                        index_type(b));
  Value axis = choose(b, compare(b, written, LESS, 0), add(b, written, r), written);
  Value exists = compare(b, axis, BELOW, r), follows_batch = compare(b, axis, AT_LEAST, batch_dims);
  CHECK(l, exists, "rule G3: axis %d is not in [%d, %d)", written, number(b, -r), number(b, r));
  if (batch_dims > 0)
    CHECK(l, follows_batch, "rule T2: batch_dims %d must not exceed axis %d", number(b, batch_dims),
          axis);
  return choose(b, bit_and(b, exists, follows_batch), axis, number(b, batch_dims));
}

// Of two sizes checked to be equal, a constant is the better one to compute with.
static void unify(Value *first, Value *second) {
  int64_t known;
  if (is_known(*second, &known))
    *first = *second;
  else
    *second = *first;
}

static void check_batches(Lowering *l, Buffer *data, Buffer *indices, int batch_dims) {
  for (int d = 0; d < batch_dims; d++) {
    CHECK(l, compare(l->b, data->sizes[d], EQUAL, indices->sizes[d]),
          "rule G4: batch dimension %d is %d in data but %d in indices", number(l->b, d),
          data->sizes[d], indices->sizes[d]);
    unify(&data->sizes[d], &indices->sizes[d]);
  }
}

// With a constant axis every choice below is made at compile time.
static void plan_take(Builder *b, Plan *plan, int batch_dims, Value axis) {
  const Buffer *data = &plan->operands[ROLE_DATA], *indices = &plan->operands[ROLE_INDICES];
  Value one = number(b, 1);
  plan->outer = plan->row = plan->sizes[0] = one;
  for (int d = batch_dims; d < data->rank; d++) {
    Value size = data->sizes[d];
    plan->outer = multiply(b, plan->outer, choose(b, compare(b, axis, GREATER, d), size, one));
    plan->sizes[0] = choose(b, compare(b, axis, EQUAL, d), size, plan->sizes[0]);
    plan->row = multiply(b, plan->row, choose(b, compare(b, axis, LESS, d), size, one));
  }
  plan->lines = multiply(b, product(b, data->sizes, 0, batch_dims), plan->outer);
  plan->count = product(b, indices->sizes, batch_dims, indices->rank);
  plan->strides[0] = one;
  plan->span = plan->sizes[0];

  int added = indices->rank - batch_dims;
  plan->gathered.rank = data->rank - 1 + added;
  for (int d = 0; d < plan->gathered.rank; d++) {
    Value size = one;
    for (int a = batch_dims; a < data->rank; a++) {
      Value if_axis = d < a           ? data->sizes[d]
                      : d < a + added ? indices->sizes[batch_dims + d - a]
                                      : data->sizes[d - added + 1];
      size = a == batch_dims ? if_axis : choose(b, compare(b, axis, EQUAL, a), if_axis, size);
    }
    plan->gathered.sizes[d] = size;
  }
}

static void plan_nd(Builder *b, Plan *plan, int batch_dims) {
  const Buffer *data = &plan->operands[ROLE_DATA], *indices = &plan->operands[ROLE_INDICES];
  int end = batch_dims + plan->tuple;
  plan->lines = product(b, data->sizes, 0, batch_dims);
  plan->count = product(b, indices->sizes, batch_dims, indices->rank - 1);
  plan->row = product(b, data->sizes, end, data->rank);
  plan->span = product(b, data->sizes, batch_dims, end);
  for (int t = 0; t < plan->tuple; t++) {
    plan->sizes[t] = data->sizes[batch_dims + t];
    plan->strides[t] = product(b, data->sizes, batch_dims + t + 1, end);
  }
  for (int d = 0; d < indices->rank - 1; d++)
    plan->gathered.sizes[plan->gathered.rank++] = indices->sizes[d];
  for (int d = end; d < data->rank; d++)
    plan->gathered.sizes[plan->gathered.rank++] = data->sizes[d];
}

static void plan_elements(Lowering *l, Plan *plan, int axis) {
  Builder *b = l->b;
  const Buffer *data = &plan->operands[ROLE_DATA], *indices = &plan->operands[ROLE_INDICES];
  int last = data->rank - 1;
  plan->gathered.rank = data->rank;
  for (int d = 0; d <= last; d++) {
    if (d != axis)
      CHECK(l, compare(b, indices->sizes[d], AT_MOST, data->sizes[d]),
            "rule E2: off the axis indices must fit data, but dimension %d is %d in indices and %d "
            "in data",
            number(b, d), indices->sizes[d], data->sizes[d]);
    plan->gathered.sizes[d] = plan->digit_extents[d] = indices->sizes[d];
    plan->digit_strides[d] = d == axis ? number(b, 0) : product(b, data->sizes, d + 1, last + 1);
  }
  plan->digit_count = last;
  plan->lines = product(b, indices->sizes, 0, last);
  plan->count = indices->sizes[last];
  plan->row = number(b, 1);
  plan->step = plan->digit_strides[last];
  plan->sizes[0] = data->sizes[axis];
  plan->strides[0] = product(b, data->sizes, axis + 1, last + 1);
  plan->span = multiply(b, plan->sizes[0], plan->strides[0]);
}

static void plan_bags(Lowering *l, Plan *plan) {
  Builder *b = l->b;
  const Buffer *data = &plan->operands[ROLE_DATA], *indices = &plan->operands[ROLE_INDICES];
  if (op_has(&plan->op, ROLE_WEIGHTS))
    check_same_sizes(l, "rule B3: weights must have the indices' shape %s, but have %s",
                     indices->rank, indices->sizes, plan->operands[ROLE_WEIGHTS].sizes);
  plan->bags = indices->sizes[0];
  if (op_has(&plan->op, ROLE_OFFSETS)) {
    Value entries = plan->operands[ROLE_OFFSETS].sizes[0];
    CHECK(l, compare(b, entries, GREATER, 0),
          "rule B2: offsets must be a vector of at least one entry, but have shape [0]");
    plan->bags = add(b, entries, -1);
  }
  plan->gathered.rank = data->rank;
  for (int d = 0; d < data->rank; d++)
    plan->gathered.sizes[d] = d ? data->sizes[d] : plan->bags;
}

static void view_operands(Builder *b, Plan *plan) {
  for (int role = ROLE_INDICES; role < ROLE_COUNT; role++)
    if (role != ROLE_AXIS && plan->operands[role].bytes.ptr)
      plan->views[role] = buffer_view(b, &plan->operands[role]);
}

static bool fill(Lowering *l, Plan *plan) {
  Builder *b = l->b;
  const GatherOp *op = &plan->op;
  Axes axes = {0};
  if (!check_ranks(l, plan, &axes))
    return false;
  plan->gathered.element = plan->operands[op_source_role(op)].element;
  plan->tuple = axes.tuple;
  plan->outer = number(b, 1);
  plan->step = number(b, 0);
  Value axis = op_has(op, ROLE_AXIS) ? read_axis(l, plan, axes.batch_dims) : number(b, axes.axis);
  check_batches(l, &plan->operands[ROLE_DATA], &plan->operands[ROLE_INDICES], axes.batch_dims);
  if (op->addressing == ADDRESS_TAKE)
    plan_take(b, plan, axes.batch_dims, axis);
  else if (op->addressing == ADDRESS_ND)
    plan_nd(b, plan, axes.batch_dims);
  else
    plan_elements(l, plan, axes.axis);
  if (op_has_bags(op))
    plan_bags(l, plan);
  if (op_has(op, ROLE_GRAD))
    check_same_sizes(l, "rule D1: grad must have the forward result's shape %s, but has %s",
                     plan->gathered.rank, plan->gathered.sizes, plan->operands[ROLE_GRAD].sizes);
  view_operands(b, plan);
  return true;
}

bool plan_create(Lowering *l, Plan *out_plan) {
  *out_plan = (Plan){0};
  const GatherOp *op = &out_plan->op;
  op_decode(l->op, &out_plan->op);
  for (int role = 0; role < ROLE_COUNT; role++)
    if (op_has(op, role) && !(op_reads_elements(op, role) ? values_get : values_get_shape)(
                                l, op->operands[role], &out_plan->operands[role]))
      return false;
  Value written = op->operands[ROLE_INDICES];
  while (ir_producer(written).ptr && ir_attribute(ir_producer(written), REARRANGES_INDICES).ptr)
    written = ir_operand(ir_producer(written), 0);
  out_plan->written_indices = out_plan->operands[ROLE_INDICES];
  if (!mlirValueEqual(written, op->operands[ROLE_INDICES]) &&
      !values_get(l, written, &out_plan->written_indices))
    return false;
  return fill(l, out_plan);
}

void plan_create_sum(Builder *b, const Buffer *data, Value row, const Buffer *indices,
                     const Buffer *offsets, Value bags, Plan *out_plan) {
  Value one = number(b, 1), rows = divide(b, buffer_count(b, data), maximum(b, row, one));
  *out_plan = (Plan){
      .op = {.action = ACTION_BAG, .out_of_range = RANGE_UNCHECKED},
      .operands = {[ROLE_DATA] = *data, [ROLE_INDICES] = *indices, [ROLE_OFFSETS] = *offsets},
      .gathered = {.element = data->element},
      .lines = one,
      .count = buffer_count(b, indices),
      .row = row,
      .outer = one,
      .step = number(b, 0),
      .tuple = 1,
      .sizes = {rows},
      .strides = {one},
      .span = rows,
      .bags = bags,
  };
  view_operands(b, out_plan);
}
