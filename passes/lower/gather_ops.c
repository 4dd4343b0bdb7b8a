#include "passes/lower/gather_ops.h"

#include "dialect/shim.h"
#include "dialect/types.h"
#include "passes/emit/numbers.h"
#include "passes/fusion/tables.h"
#include "passes/lower/updates.h"
#include "passes/plan/bad_values.h"
#include "passes/plan/create.h"
#include "passes/plan/keys.h"
#include "passes/plan/locate.h"
#include "passes/plan/spreads.h"
#include "passes/target/buffers.h"
#include "passes/target/checks.h"
#include "passes/target/target.h"
#include "passes/target/values.h"
#include "passes/target/walk.h"

#include <stdlib.h>

// Keeps empty tensors away from a kernel: without work or slices, the result is all zeros.
typedef struct {
  Branch has_passed, runs;
  Carried carried;
  Value can_run, is_bad;
  BadValueSearch outer_search;
} Guard;

static void guard_begin(Lowering *l, const Plan *plan, Guard *guard) {
  Builder *b = l->b;
  *guard =
      (Guard){.has_passed = branch_begin(b, check_all_passed(l), NULL), .outer_search = l->search};
  l->search = (BadValueSearch){.emit = bad_values_search_plan, .context = plan};
  Value is_needed = plan_has_work(b, plan);
  // Indices with no bag are an error in the offsets, which a GPU does not stop for.
  if (op_has(&plan->op, ROLE_OFFSETS))
    is_needed = bit_and(b, is_needed, compare(b, plan->bags, GREATER, 0));
  guard->can_run = bit_and(
      b, is_needed, tables_runs_without_slices(plan) ? truth(b, true) : plan_has_slices(b, plan));
  guard->is_bad = bit_and(b, is_needed, truth(b, plan->op.out_of_range != RANGE_ZERO));
  // With no slices only padding is good, and a call for shapes alone cannot tell what is padding.
  if (op_skips_padding(&plan->op) && l->frame->is_entry &&
      !is_exactly(plan_has_slices(b, plan), 1)) {
    Value has_elements = lowering_call(l, HOOK_PREFIX "has_elements", int_type(b, 32), 0, NULL);
    guard->is_bad = bit_and(b, guard->is_bad, compare(b, has_elements, UNEQUAL, 0));
  }
  guard->carried = *CARRY(&guard->is_bad);
  guard->runs = branch_begin(b, guard->can_run, &guard->carried);
}

static void guard_end(Lowering *l, const Plan *plan, Guard *guard, const Buffer *result) {
  Builder *b = l->b;
  branch_end(b, &guard->runs);
  l->search = guard->outer_search;
  EMIT_IF(b, bit_and(b, truth(b, !plan->op.accumulates), logical_not(b, guard->can_run)))
    buffer_clear(l, result);
  if (plan->op.out_of_range != RANGE_ZERO)
    bad_values_report_index(l, plan, guard->is_bad);
  branch_end(b, &guard->has_passed);
}

static void run(Lowering *l, const Plan *plan,
                Value (*emit)(Lowering *, const Plan *, const Buffer *), const Buffer *result) {
  Guard guard;
  guard_begin(l, plan, &guard);
  if (guard.runs.is_open)
    guard.is_bad = emit(l, plan, result);
  guard_end(l, plan, &guard, result);
}

static bool run_on_table(Lowering *l, Plan *plan, const Buffer *result) {
  Tree tree;
  Guard guard;
  bool ok = tables_find(l, plan, &tree);
  if (ok) {
    guard_begin(l, plan, &guard);
    if (guard.runs.is_open)
      guard.is_bad = tables_run(l, plan, &tree, result);
    guard_end(l, plan, &guard, result);
  }
  tree_destroy(&tree);
  return ok;
}

static bool create_result(Lowering *l, const Plan *plan, Buffer *out_result) {
  return values_create_result(l, op_result_count(&plan->op) - 1, plan->result_rank,
                              plan->result_sizes, out_result);
}

static bool zero_points(Lowering *l, const Element *element, Buffer *out_buffer) {
  int64_t count = element_zero_point_count(element);
  MlirType storage = storage_type(l->b, element);
  MlirAttribute *points = calloc(count, sizeof *points);
  if (!points)
    return FAIL_FOR_MEMORY(&l->error);
  for (int64_t i = 0; i < count; i++)
    points[i] = mlirIntegerAttrGet(storage, element_zero_point(element, i));
  MlirType type = mlirRankedTensorTypeGet(1, &count, storage, mlirAttributeGetNull());
  bool ok = buffer_of_constant(l, mlirDenseElementsAttrGet(type, count, points), out_buffer);
  free(points);
  return ok;
}

// The copy has left zero bits where a quantised type needs its zero points.
static bool write_zero_points(Lowering *l, const Plan *plan, const Buffer *result) {
  Builder *b = l->b;
  Buffer points;
  if (!zero_points(l, &result->element, &points))
    return false;
  int along = points.rank ? element_quantised_dimension(&result->element) : -1;
  Value source = buffer_view(b, &points), target = buffer_view(b, result);
  Value run_length = product(b, result->sizes, along + 1, result->rank);
  Grid grid = {.rows = plan_slices(b, plan), .columns = plan->row};
  EMIT_IF(b, check_all_passed(l))
    EMIT_GRID(l, "zero_points", grid) {
      Located at = locate_numbered_slice(b, plan, grid.row);
      EMIT_IF(b, logical_not(b, at.is_valid)) {
        Value position = add(b, multiply(b, grid.row, plan->row), grid.column);
        Value channel = along < 0
                            ? number(b, 0)
                            : modulo(b, divide(b, position, run_length), result->sizes[along]);
        store(b, load(b, source, channel, 0), target, position);
      }
    }
  return true;
}

static bool lower_copy(Lowering *l, Plan *plan) {
  Builder *b = l->b;
  Buffer result;
  if (!create_result(l, plan, &result))
    return false;
  int along = element_quantised_dimension(&result.element);
  if (along >= 0) {
    Value channels = number(b, element_zero_point_count(&result.element));
    int from = element_quantised_dimension(&plan->operands[ROLE_DATA].element);
    CHECK(l, compare(b, result.sizes[along], EQUAL, channels),
          "rule Q3: the type has %d scales, but dimension %d is %d", channels, number(b, from),
          result.sizes[along]);
  }
  if (lowering_deferral(l, l->op))
    return true;
  if (!run_on_table(l, plan, &result))
    return false;
  if (result.element.kind == ELEMENT_QUANTISED && plan->op.out_of_range == RANGE_ZERO)
    return write_zero_points(l, plan, &result);
  return true;
}

static bool lower_bag(Lowering *l, Plan *plan) {
  Buffer result;
  if (!create_result(l, plan, &result))
    return false;
  if (op_has(&plan->op, ROLE_OFFSETS))
    bad_values_check_offsets(l, plan);
  return run_on_table(l, plan, &result);
}

static bool lower_gradient(Lowering *l, Plan *plan) {
  Buffer result;
  if (!create_result(l, plan, &result))
    return false;
  if (!plan->op.accumulates) {
    run(l, plan, l->target->gradient, &result);
    return true;
  }
  if (!values_get(l, plan->op.operands[ROLE_DATA], &plan->operands[ROLE_DATA]))
    return false;
  updates_begin(l, plan, &result);
  run(l, plan, updates_check_indices, &result);
  updates_end(l, plan, &result);
  return true;
}

static bool lower_spread(Lowering *l, Plan *plan) {
  Builder *b = l->b;
  Buffer result;
  if (!create_result(l, plan, &result))
    return false;
  if (op_has(&plan->op, ROLE_OFFSETS))
    bad_values_check_offsets(l, plan);
  if (lowering_deferral(l, l->op)) {
    if (l->options->explains)
      shim_emit_remark(b->location, "gather.bag_spread: never stored, because a gradient adds up "
                                    "the bags' own rows");
    return true;
  }
  const Element *element = &result.element;
  Value grad = buffer_view(b, &plan->operands[ROLE_GRAD]), target = buffer_view(b, &result);
  Grid grid = {.rows = plan->count, .columns = plan_row_parts(b, plan)};
  EMIT_IF(b, bit_and(b, check_all_passed(l), compare(b, plan->bags, GREATER, 0))) {
    Value bags = op_has(&plan->op, ROLE_OFFSETS) ? spreads_find_bags(l, plan) : (Value){0};
    EMIT_GRID(l, "spread", grid) {
      Value bag =
          bags.ptr ? as_index(b, load(b, bags, grid.row, 0)) : locate_bag_of(b, plan, grid.row);
      Value at = add(b, multiply(b, bag, grid.columns), grid.column);
      Value value = number_widen(b, element, load(b, grad, at, 0));
      if (op_has(&plan->op, ROLE_WEIGHTS)) {
        Value other = apply(b, "arith.xori", at, number(b, element->parts - 1));
        value =
            number_weighted(b, element, value, number_widen(b, element, load(b, grad, other, 0)),
                            compare(b, other, LESS, at), plan->views[ROLE_WEIGHTS], grid.row);
      }
      if (plan->op.reduction == REDUCE_MEAN)
        value = number_over(
            b, value, subtract(b, locate_bag(b, plan, add(b, bag, 1)), locate_bag(b, plan, bag)));
      store(b, number_narrow(b, element, value), target,
            add(b, multiply(b, grid.row, grid.columns), grid.column));
    }
  }
  return true;
}

// Groups the indices by row; then each row's sum is a bag of %grad's slices.
static bool lower_sparse_gradient(Lowering *l, Plan *plan) {
  Builder *b = l->b;
  Element i64 = element_of_type(int_type(b, 64));
  Buffer keys = buffer_create(l, i64, 1, &plan->count);
  run(l, plan, keys_write, &keys);
  l->shapes_need_data = true;
  Value has_keys =
      bit_and(b, check_all_passed(l), bit_and(b, plan_has_work(b, plan), plan_has_slices(b, plan)));
  Groups groups =
      l->target->group(l, &keys, choose(b, has_keys, plan->count, number(b, 0)), plan->span);
  Buffer rows, values;
  Value n = plan->result_sizes[0] = groups.count;
  if (!values_create_result(l, 0, 1, &n, &rows) || !create_result(l, plan, &values))
    return false;
  Plan sum;
  plan_create_sum(b, plan, &groups, &sum);
  EMIT_IF(b, bit_and(b, bit_and(b, has_keys, check_all_passed(l)), compare(b, n, GREATER, 0))) {
    keys.sizes[0] = n;
    walk_copy(l, &rows, &keys);
    spreads_follow_groups(l, plan, &groups, &sum);
    l->target->bag(l, &sum, &values);
  }
  return true;
}

bool gather_ops_lower(Lowering *l) {
  static bool (*const BY_ACTION[])(Lowering *, Plan *) = {
      [ACTION_COPY] = lower_copy,         [ACTION_BAG] = lower_bag,
      [ACTION_GRADIENT] = lower_gradient, [ACTION_SPARSE_GRADIENT] = lower_sparse_gradient,
      [ACTION_SPREAD] = lower_spread,
  };
  Plan plan;
  // A spread checks its offsets here, wherever its rows are read.
  bool waits = lowering_deferral(l, l->op) && !ir_is(l->op, "gather.bag_spread");
  return plan_create(l, waits ? PLAN_CHECKS : PLAN_CHECKS_AND_READS, &plan) &&
         BY_ACTION[plan.op.kind->action](l, &plan);
}
