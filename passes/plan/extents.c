#include "passes/plan/extents.h"

#include <string.h>

// With a constant axis every choice below is made at compile time.
static void plan_take(Builder *b, Plan *plan, Value axis) {
  int batch_dims = plan->axes.batch_dims;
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
}

// Its slices overlap: each starts one of data's own after the last.
static void plan_windows(Builder *b, Plan *plan, Value axis) {
  plan_take(b, plan, axis);
  plan->pitch = plan->row;
  plan->line_span = plan->span;
  plan->row = multiply(b, plan->row, plan->op.window);
  plan->span = plan->sizes[0] = subtract(b, plan->span, op_overhang(&plan->op));
}

static void plan_nd(Builder *b, Plan *plan, Value axis) {
  (void)axis;
  int batch_dims = plan->axes.batch_dims;
  const Buffer *data = &plan->operands[ROLE_DATA], *indices = &plan->operands[ROLE_INDICES];
  int end = batch_dims + plan->axes.tuple;
  plan->lines = product(b, data->sizes, 0, batch_dims);
  plan->count = product(b, indices->sizes, batch_dims, indices->rank - 1);
  plan->row = product(b, data->sizes, end, data->rank);
  plan->span = product(b, data->sizes, batch_dims, end);
  for (int t = 0; t < plan->axes.tuple; t++) {
    plan->sizes[t] = data->sizes[batch_dims + t];
    plan->strides[t] = product(b, data->sizes, batch_dims + t + 1, end);
  }
}

static void plan_elements(Builder *b, Plan *plan, Value axis_value) {
  (void)axis_value;
  int axis = plan->axes.axis;
  const Buffer *data = &plan->operands[ROLE_DATA], *indices = &plan->operands[ROLE_INDICES];
  int last = data->rank - 1;
  for (int d = 0; d <= last; d++) {
    plan->digit_extents[d] = indices->sizes[d];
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

// One for each Addressing.
static const struct {
  const char *name;
  void (*plan)(Builder *b, Plan *plan, Value axis);
} PLANS[] = {
    {.name = "take", .plan = plan_take},
    {.name = "windows", .plan = plan_windows},
    {.name = "elements", .plan = plan_elements},
    {.name = "nd", .plan = plan_nd},
};

bool extents_find(Builder *b, Plan *plan, Value axis) {
  plan->outer = number(b, 1);
  plan->step = plan->origin = number(b, 0);
  for (int i = 0; i < COUNT_OF(PLANS); i++)
    if (strcmp(PLANS[i].name, plan->op.kind->addressing->name) == 0) {
      PLANS[i].plan(b, plan, axis);
      plan->pitch = plan->pitch.ptr ? plan->pitch : plan->row;
      plan->line_span = plan->line_span.ptr ? plan->line_span : plan->span;
      return true;
    }
  return false;
}
