#include "passes/plan/bad_values.h"

#include "passes/emit/numbers.h"
#include "passes/plan/locate.h"
#include "passes/target/buffers.h"
#include "passes/target/checks.h"
#include "passes/target/target.h"

static void add_as_written(Builder *b, Message *message, const Element *element, Value stored) {
  Value value = number_widen(b, element, stored);
  if (element->kind == ELEMENT_FLOAT) {
    Value wide = convert(b, "arith.extf", value, mlirF64TypeGet(b->context));
    message_add_as(message, element->bits <= 32 ? 'f' : 'g',
                   as_index(b, convert(b, "arith.bitcast", wide, int_type(b, 64))));
    return;
  }
  bool is_signed = element->kind == ELEMENT_SIGNED;
  message_add_as(message, is_signed ? 'd' : 'u', resize(b, value, index_type(b), is_signed));
}

static void report_index(Lowering *l, const Plan *plan, Value position, Value stored, Value size) {
  Builder *b = l->b;
  const Buffer *indices = &plan->written_indices;
  Message message = message_begin(l);
  message_add(&message, "indices");
  for (int d = 0; d < indices->rank; d++) {
    Value coordinate = divide(b, position, product(b, indices->sizes, d + 1, indices->rank));
    message_add(&message, "%s%d%s", d ? "," : "[",
                d ? modulo(b, coordinate, indices->sizes[d]) : coordinate,
                d == indices->rank - 1 ? "]" : "");
  }
  message_add(&message, " = ");
  add_as_written(b, &message, &indices->element, stored);
  Value zero = number(b, 0);
  message_add(&message, " is not in [%d, %d)",
              plan->op.wrap_negative ? subtract(b, zero, size) : zero, size);
  check_fail(l, &message);
}

// Only the first failure counts, so this one shows only if the searches before it found nothing.
void bad_values_fail_if_unfound(Lowering *l, Value met_bad_value) {
  CHECK(l, logical_not(l->b, met_bad_value),
        "a kernel met a bad index or offset that is no longer there");
}

// The elements of one of the plan's operands, where the search can read them.
static Value view_to_search(Lowering *l, const Plan *plan, int role, const Buffer *buffer) {
  if (!l->kernel) {
    if (!buffer->host_bytes.ptr && l->target->has_own_memory)
      lowering_call(l, HOOK_PREFIX "begin_search", VOID, 0, NULL);
    return buffer_host_view(l, buffer);
  }
  if (mlirValueEqual(buffer->bytes, plan->operands[role].bytes))
    return plan->views[role];
  Builder inside = kernel_step_out(l);
  Value values = buffer_view(l->b, buffer);
  kernel_step_back(l, inside);
  return values;
}

typedef Value IsBad(Builder *b, const Plan *plan, Value position);

// Gives `count` if there is none.
static Value find_first(Builder *b, const Plan *plan, Value count, IsBad *is_bad) {
  Value at = number(b, 0), end = count;
  Loop each = while_begin(b, CARRY(&at, &end));
  while_test(b, &each, compare(b, at, LESS, end));
  end = choose(b, is_bad(b, plan, at), at, end);
  at = add(b, at, 1);
  while_end(b, &each);
  return end;
}

static Value size_for_index(Builder *b, const Plan *plan, Value position) {
  Value size = plan->sizes[0];
  for (int t = 1; t < plan->axes.tuple; t++)
    size = choose(b, compare(b, modulo(b, position, plan->axes.tuple), EQUAL, t), plan->sizes[t],
                  size);
  return size;
}

static Value is_bad_index(Builder *b, const Plan *plan, Value position) {
  Value size = size_for_index(b, plan, position);
  GatherOp strict = plan->op;
  strict.out_of_range = RANGE_ERROR;
  Value index = locate_read_index(b, plan, position);
  if (plan->op.out_of_range == RANGE_CLAMP)
    return bit_and(b, compare(b, size, EQUAL, 0), locate_is_kept(b, &strict, index));
  return logical_not(b, locate_place(b, &strict, index, size).is_allowed);
}

void bad_values_find_index(Lowering *l, const Plan *plan, Value met_bad_index) {
  Builder *b = l->b;
  if (plan->axes.tuple == 0)
    return;
  EMIT_IF(b, met_bad_index) {
    Plan written = *plan;
    written.operands[ROLE_INDICES] = plan->written_indices;
    Value values = written.views[ROLE_INDICES] =
        view_to_search(l, plan, ROLE_INDICES, &plan->written_indices);
    Value count = buffer_count(b, &plan->written_indices);
    Value first = find_first(b, &written, count, is_bad_index);
    EMIT_IF(b, compare(b, first, LESS, count))
      report_index(l, plan, first, load(b, values, first, 0), size_for_index(b, plan, first));
  }
}

void bad_values_search_plan(Lowering *l, const void *plan) {
  bad_values_find_index(l, plan, truth(l->b, true));
}

void bad_values_report_index(Lowering *l, const Plan *plan, Value met_bad_index) {
  bad_values_find_index(l, plan, met_bad_index);
  // With no slices there is no kernel, and every index may be padding.
  if (op_skips_padding(&plan->op))
    met_bad_index = bit_and(l->b, met_bad_index, plan_has_slices(l->b, plan));
  if (plan->axes.tuple > 0)
    bad_values_fail_if_unfound(l, met_bad_index);
}

static Value is_bad_offset(Builder *b, const Plan *plan, Value i) {
  Value offset = locate_bag(b, plan, i), zero = number(b, 0);
  Value previous = locate_bag(b, plan, maximum(b, add(b, i, -1), zero));
  Value low = choose(b, compare(b, i, EQUAL, plan->bags), plan->count, maximum(b, previous, zero));
  Value high = choose(b, compare(b, i, EQUAL, 0), zero, plan->count);
  return bit_or(b, compare(b, offset, LESS, low), compare(b, offset, GREATER, high));
}

static void search_offsets(Lowering *l, const void *context) {
  Builder *b = l->b;
  Plan plan = *(const Plan *)context;
  const Buffer *offsets = &plan.operands[ROLE_OFFSETS];
  plan.views[ROLE_OFFSETS] = view_to_search(l, &plan, ROLE_OFFSETS, offsets);
  Value first = find_first(b, &plan, offsets->sizes[0], is_bad_offset);
  EMIT_IF(b, compare(b, first, LESS, offsets->sizes[0])) {
    Message message = message_begin(l);
    message_add(&message, "offsets[%d] = ", first);
    add_as_written(b, &message, &offsets->element, load(b, plan.views[ROLE_OFFSETS], first, 0));
    message_add(&message,
                ", but offsets must start at 0, never fall, and end at the index count %d",
                plan.count);
    check_fail(l, &message);
  }
}

void bad_values_check_offsets(Lowering *l, const Plan *plan) {
  Builder *b = l->b;
  Plan as_written = *plan;
  as_written.distrusts_offsets = false;
  BadValueSearch outer = l->search;
  l->search = (BadValueSearch){.emit = search_offsets, .context = &as_written};
  EMIT_IF(b, check_all_passed(l)) {
    Grid grid = {.rows = number(b, 1), .columns = plan->operands[ROLE_OFFSETS].sizes[0]};
    EMIT_GRID(l, "check_offsets", grid)
      kernel_report(l, is_bad_offset(b, &as_written, grid.column));
    EMIT_IF(b, grid.met_bad_index) {
      search_offsets(l, &as_written);
      bad_values_fail_if_unfound(l, grid.met_bad_index);
    }
  }
  l->search = outer;
}
