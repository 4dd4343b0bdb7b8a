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

void bad_values_find_index(Lowering *l, const Plan *plan, Value met_bad_index) {
  Builder *b = l->b;
  const Buffer *indices = &plan->written_indices;
  GatherOp strict = plan->op;
  strict.out_of_range = RANGE_ERROR;
  if (plan->axes.tuple == 0)
    return;
  EMIT_IF(b, met_bad_index) {
    Value values = buffer_host_view(l, indices);
    EMIT_LOOP(b, each, number(b, 0), buffer_count(b, indices), 1) {
      Value size = plan->sizes[0], stored = load(b, values, each.i, 0);
      for (int t = 1; t < plan->axes.tuple; t++)
        size = choose(b, compare(b, modulo(b, each.i, plan->axes.tuple), EQUAL, t), plan->sizes[t],
                      size);
      Value index = number_as_index(b, &indices->element, stored, index_type(b));
      Value is_bad = plan->op.out_of_range == RANGE_CLAMP
                         ? compare(b, size, EQUAL, 0)
                         : logical_not(b, locate_place(b, &strict, index, size).is_valid);
      EMIT_IF(b, is_bad)
        report_index(l, plan, each.i, stored, size);
    }
  }
}

void bad_values_report_index(Lowering *l, const Plan *plan, Value met_bad_index) {
  bad_values_find_index(l, plan, met_bad_index);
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

void bad_values_check_offsets(Lowering *l, const Plan *plan) {
  Builder *b = l->b;
  const Buffer *offsets = &plan->operands[ROLE_OFFSETS];
  EMIT_IF(b, check_all_passed(l)) {
    Grid grid = {.rows = number(b, 1), .columns = offsets->sizes[0]};
    EMIT_GRID(l, "check_offsets", grid)
      kernel_report(l, is_bad_offset(b, plan, grid.column));
    EMIT_IF(b, grid.met_bad_index) {
      Plan on_host = *plan;
      on_host.views[ROLE_OFFSETS] = buffer_host_view(l, offsets);
      EMIT_LOOP(b, each, number(b, 0), offsets->sizes[0], 1)
        EMIT_IF(b, is_bad_offset(b, &on_host, each.i)) {
          Message message = message_begin(l);
          message_add(&message, "offsets[%d] = ", each.i);
          add_as_written(b, &message, &offsets->element,
                         load(b, on_host.views[ROLE_OFFSETS], each.i, 0));
          message_add(&message,
                      ", but offsets must start at 0, never fall, and end at the index count %d",
                      plan->count);
          check_fail(l, &message);
        }
      bad_values_fail_if_unfound(l, grid.met_bad_index);
    }
  }
}
