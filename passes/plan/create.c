#include "passes/plan/create.h"

#include "dialect/into.h"
#include "dialect/tensor.h"
#include "dialect/types.h"
#include "dialect/verify.h"
#include "passes/emit/numbers.h"
#include "passes/ops/scaling.h"
#include "passes/ops/sizes.h"
#include "passes/plan/extents.h"
#include "passes/plan/spreads.h"
#include "passes/target/buffers.h"
#include "passes/target/checks.h"
#include "passes/target/values.h"
#include "reference/number.h"

#include <string.h>

// The rules on ranks are decided here, at compile time. The length of a tuple comes from the
// indices, else from the gathered tensor's rank, else from an example.
static bool resolve_rule(Lowering *l, const Plan *plan, OpShapes *out_shapes, ShapeRule *out_rule) {
  const GatherOp *op = &plan->op;
  into_or_op_read_types(l->op, op, out_shapes);
  for (int role = 0; role < ROLE_COUNT; role++)
    if (op_has(op, role))
      out_shapes->operands[role] =
          shape_of_values(plan->operands[role].rank, plan->operands[role].sizes);
  OpShapes narrowed = *out_shapes;
  if (!rules_infer(op, &narrowed, &l->error))
    return false;
  if (op_has_tuples(op)) {
    Shape *indices = &out_shapes->operands[ROLE_INDICES];
    Interval *tuple = &indices->dims[indices->rank - 1];
    *tuple = rules_resolve_by_rank(op, out_shapes, out_rule)
                 ? interval_exactly(out_rule->axes.tuple)
                 : plan->operands[ROLE_INDICES].last_size;
    if (!interval_is_exact(*tuple))
      return FAIL(&l->error, "the length of the index tuples decides the result's rank, so either "
                             "the last dimension of indices must be static or the result ranked");
  }
  MlirType elements[MAX_RESULTS];
  narrowed = *out_shapes;
  return rules_infer(op, &narrowed, &l->error) &&
         verify_elements(op, &narrowed, elements, &l->error) &&
         (op_has(op, ROLE_AXIS) ? rules_resolve_first_axis : rules_resolve)(op, out_shapes,
                                                                            out_rule);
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

static void require(void *lowering, Value holds, const char *message, int count, const Value *left,
                    const Value *right) {
  check_sides(lowering, holds, message, count, left, right);
}

// With a run-time axis, each later one gives other sizes.
static void choose_gathered_sizes(const Sizing *sizing, Plan *plan, const OpShapes *shapes,
                                  Value axis) {
  Builder *b = sizing->b;
  ShapeRule other;
  for (int a = sizing->rule->axes.axis + 1;
       op_has(&plan->op, ROLE_AXIS) && rules_resolve_axis(&plan->op, shapes, a, &other); a++) {
    Value sizes[MAX_RANK];
    for (int d = sizing_evaluate(sizing, &other.gathered, sizes); d-- > 0;)
      plan->gathered.sizes[d] =
          choose(b, compare(b, axis, EQUAL, a), sizes[d], plan->gathered.sizes[d]);
  }
}

static void take_for_granted(void *lowering, Value holds, const char *message, int count,
                             const Value *left, const Value *right) {
  (void)lowering, (void)holds, (void)message, (void)count, (void)left, (void)right;
}

static void apply_rule(Lowering *l, Plan *plan, const ShapeRule *rule, const OpShapes *shapes,
                       Value axis, bool checks) {
  Sizing sizing = {.b = l->b,
                   .rule = rule,
                   .sizes[OF_GATHERED] = plan->gathered.sizes,
                   .require = checks ? require : take_for_granted,
                   .context = l};
  for (int role = 0; role < ROLE_COUNT; role++)
    sizing.sizes[role] = plan->operands[role].sizes;
  sizing_check_bounds(&sizing);
  plan->gathered.rank = sizing_evaluate(&sizing, &rule->gathered, plan->gathered.sizes);
  choose_gathered_sizes(&sizing, plan, shapes, axis);
  sizing_check_matches(&sizing);
  plan->result_rank =
      sizing_evaluate(&sizing, &rule->results[op_result_count(&plan->op) - 1], plan->result_sizes);
}

static void view_operands(Builder *b, Plan *plan) {
  for (int role = ROLE_INDICES; role < ROLE_COUNT; role++)
    if (role != ROLE_AXIS && plan->operands[role].bytes.ptr)
      plan->views[role] = buffer_view(b, &plan->operands[role]);
}

static bool fill(Lowering *l, Plan *plan, bool checks) {
  Builder *b = l->b;
  const GatherOp *op = &plan->op;
  OpShapes shapes;
  ShapeRule rule;
  if (!resolve_rule(l, plan, &shapes, &rule))
    return false;
  plan->gathered.element = plan->operands[op_source_role(op)].element;
  plan->axes = rule.axes;
  Value axis =
      op_has(op, ROLE_AXIS) ? read_axis(l, plan, rule.axes.batch_dims) : number(b, rule.axes.axis);
  memcpy(plan->data_places, rule.data_places, sizeof rule.data_places);
  memcpy(plan->index_places, rule.index_places, sizeof rule.index_places);
  plan->window_place = rule.window_place;
  apply_rule(l, plan, &rule, &shapes, axis, checks);
  if (!extents_find(b, plan, axis))
    return FAIL(&l->error, "has no plan");
  if (op_has_bags(op))
    plan->bags = plan->gathered.sizes[0];
  view_operands(b, plan);
  return true;
}

static bool rearranges_indices(MlirOperation op) {
  return (ir_is(op, "linalg.transpose") || ir_is(op, "tensor.reshape") ||
          ir_is(op, "tensor.cast")) &&
         ir_attribute(op, REARRANGES_INDICES).ptr;
}

static bool read_grad(Lowering *l, Plan *plan) {
  Value grad = plan->op.operands[ROLE_GRAD];
  Scaling scaling;
  if (lowering_deferral(l, ir_producer(grad)) && scaling_decode(ir_producer(grad), &scaling)) {
    plan->factor = scaling_factor(l->b, &scaling);
    grad = scaling.tensor;
  }
  if (!lowering_deferral(l, ir_producer(grad)))
    return values_get(l, grad, &plan->operands[ROLE_GRAD]);
  MlirOperation gradient = l->op;
  Plan spread;
  l->op = ir_producer(grad);
  bool ok = plan_create(l, PLAN_READS, &spread);
  l->op = gradient;
  if (!ok || !values_get_shape(l, grad, &plan->operands[ROLE_GRAD]))
    return false;
  spreads_read_through(l, &spread, plan);
  return true;
}

static bool read_operands(Lowering *l, bool reads_elements, Plan *plan) {
  const GatherOp *op = &plan->op;
  for (int role = 0; role < ROLE_COUNT; role++) {
    bool is_read = reads_elements && role != ROLE_DATA && op_reads_elements(op, role);
    if (role == ROLE_GRAD && is_read
            ? !read_grad(l, plan)
            : op_has(op, role) && !(is_read ? values_get : values_get_shape)(l, op->operands[role],
                                                                             &plan->operands[role]))
      return false;
  }
  Value written = op->operands[ROLE_INDICES];
  while (op_has_bags(op) && rearranges_indices(ir_producer(written)))
    written = ir_operand(ir_producer(written), 0);
  plan->written_indices = plan->operands[ROLE_INDICES];
  return mlirValueEqual(written, op->operands[ROLE_INDICES]) ||
         values_get(l, written, &plan->written_indices);
}

bool plan_create(Lowering *l, PlanSteps steps, Plan *out_plan) {
  *out_plan = (Plan){0};
  into_or_op_decode(l->op, &out_plan->op);
  // A GPU goes on after a bad index or offset, so a later op may be given anything.
  out_plan->distrusts_offsets = l->target->has_own_memory;
  if (l->target->has_own_memory && out_plan->op.out_of_range == RANGE_UNCHECKED)
    out_plan->op.out_of_range = RANGE_CLAMP;
  return read_operands(l, steps & PLAN_READS, out_plan) && fill(l, out_plan, steps & PLAN_CHECKS);
}

void plan_create_sum(Builder *b, const Plan *gradient, const Groups *groups, Plan *out_plan) {
  const Buffer *data = &gradient->operands[ROLE_GRAD], *indices = &groups->order,
               *offsets = &groups->starts;
  Value row = gradient->row;
  Value one = number(b, 1), rows = divide(b, buffer_count(b, data), maximum(b, row, one));
  *out_plan = (Plan){
      .op = {.kind = op_kind("gather.bag"),
             .out_of_range = RANGE_UNCHECKED,
             .accumulates = gradient->op.accumulates},
      .operands = {[ROLE_DATA] = *data, [ROLE_INDICES] = *indices, [ROLE_OFFSETS] = *offsets},
      .gathered = {.element = data->element},
      .lines = one,
      .count = buffer_count(b, indices),
      .row = row,
      .outer = one,
      .step = number(b, 0),
      .axes = {.tuple = 1},
      .sizes = {rows},
      .strides = {one},
      .span = rows,
      .origin = number(b, 0),
      .pitch = row,
      .line_span = rows,
      .bags = groups->count,
      .factor = gradient->factor,
      .bag_rows = groups->rows,
      .is_in_place = gradient->is_in_place,
  };
  view_operands(b, out_plan);
}
