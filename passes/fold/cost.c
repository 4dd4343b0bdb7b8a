#include "passes/fold/cost.h"

#include "passes/fold/options.h"
#include "reference/slices.h"

int64_t cost_sum(int64_t a, int64_t b) {
  int64_t sum;
  return __builtin_add_overflow(a, b, &sum) ? UNBOUNDED : sum;
}

int64_t cost_of_shape(const Shape *shape, int element_bytes) {
  int64_t bytes;
  return __builtin_mul_overflow(shape_product(shape, 0, shape->rank).high, element_bytes, &bytes)
             ? UNBOUNDED
             : bytes;
}

static int64_t stored_count(const Tensor *constant) {
  return constant->layout == LAYOUT_SPLAT ? 1 : tensor_count(constant);
}

int64_t cost_of_storing(const Tensor *constant) {
  return stored_count(constant) * constant->element.bytes;
}

static int64_t text_bytes(const Tensor *strings, int64_t from, int64_t count) {
  int64_t bytes = 0;
  for (int64_t i = from; i < from + count; i++)
    bytes += (int64_t)((const MlirStringRef *)tensor_at(strings, i))->length;
  return bytes;
}

// A constant holds its own copy of each string's text, unless it is a splat.
static void add_text(const Evaluation *e, int64_t growth_limit, Cost *cost) {
  const Tensor *data = &e->operands[ROLE_DATA];
  Slices slices;
  if (data->layout == LAYOUT_SPLAT || !slices_create(e, &slices, NULL))
    return;
  for (int64_t slice = 0; slice < slices.count; slice++) {
    int64_t source = slices_source(&slices, slice);
    if (source != NOWHERE)
      cost->made = cost_sum(cost->made, text_bytes(data, source, slices.row));
  }
  slices_destroy(&slices);
  if (cost_grows_too_much(*cost, growth_limit))
    cost->read[ROLE_DATA] += text_bytes(data, 0, tensor_count(data));
}

Cost cost_of(const Evaluation *e, int64_t growth_limit) {
  Cost cost = {0};
  for (int role = 0; role < ROLE_COUNT; role++) {
    if (!op_reads_elements(e->op, role))
      continue;
    cost.read[role] = cost_of_storing(&e->operands[role]);
    if (role != ROLE_DATA && e->operands[role].layout == LAYOUT_SPLAT)
      cost.terms = max64(cost.terms, tensor_count(&e->operands[role]));
  }
  for (int i = 0; i < op_result_count(e->op); i++)
    cost.made = cost_sum(cost.made, cost_of_shape(&e->results[i], e->elements[i].bytes));
  if (e->elements[0].kind == ELEMENT_OPAQUE && cost_is_within_limits(cost, growth_limit))
    add_text(e, growth_limit, &cost);
  return cost;
}

int64_t cost_total_read(Cost cost) {
  int64_t total = 0;
  for (int role = 0; role < ROLE_COUNT; role++)
    total += cost.read[role];
  return total;
}

bool cost_grows_too_much(Cost cost, int64_t growth_limit) {
  return cost.made > max64(growth_limit, cost_total_read(cost));
}

bool cost_is_within_limits(Cost cost, int64_t growth_limit) {
  return !cost_grows_too_much(cost, growth_limit) &&
         cost.terms <= max64(max64(growth_limit, DEFAULT_GROWTH_LIMIT), cost_total_read(cost));
}
