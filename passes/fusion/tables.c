#include "passes/fusion/tables.h"

#include "dialect/shim.h"
#include "passes/fusion/arrange.h"
#include "passes/fusion/choose.h"
#include "passes/fusion/nests.h"
#include "passes/fusion/read.h"
#include "passes/plan/coded_table.h"
#include "passes/plan/layout.h"
#include "passes/target/buffers.h"
#include "passes/target/values.h"

bool tables_runs_without_slices(const Plan *plan) {
  return op_has(&plan->op, ROLE_WEIGHTS) && plan->op.out_of_range == RANGE_ZERO;
}

static bool is_deferred(const Lowering *l, const Plan *plan) {
  return lowering_deferral(l, ir_producer(plan->op.operands[ROLE_DATA]));
}

bool tables_find(Lowering *l, Plan *plan, Tree *out_tree) {
  Buffer *data = &plan->operands[ROLE_DATA];
  *out_tree = (Tree){0};
  if (!values_check_element(l, &data->element))
    return false;
  return nests_can_read(&plan->op) ? tree_of_plan(l, plan, out_tree)
                                   : values_get(l, plan->op.operands[ROLE_DATA], data);
}

// Before an op's last kernel.
static void join_batch(Lowering *l) {
  if (l->batch.count > 0 && table_find(&l->batch, ir_result(l->op).ptr))
    lowering_call(l, HOOK_PREFIX "hold_next", VOID, 0, NULL);
}

static Value run_tuned(Lowering *l, const Plan *plan, const Buffer *result) {
  join_batch(l);
  return (op_has_bags(&plan->op) ? l->target->bag : l->target->copy)(l, plan, result);
}

// Gives where the tuned kernels can run `out_plan`.
static Value plan_in_place(Lowering *l, Tree *tree, Plan *out_plan) {
  Builder *b = l->b;
  const Source *data = tree->root->operands[0];
  bool is_viewed = data->kind != SOURCE_MEMORY;
  Value has_slices =
      tables_runs_without_slices(out_plan) ? plan_has_slices(b, out_plan) : truth(b, true);
  Placement placement;
  if (!is_viewed && !data->memory.has_strides) {
    out_plan->operands[ROLE_DATA].bytes = data->memory.placement.bytes;
    return has_slices;
  }
  tree_arrange(b, tree, is_viewed);
  if (!source_place(b, data, &placement))
    return truth(b, false);
  Value fits = layout_adopt(l, out_plan, &placement);
  // A transposition fits only by the luck of a size of 1, which is not worth a kernel.
  if (tree->rearranges && !is_exactly(fits, 1))
    return truth(b, false);
  return bit_and(b, bit_and(b, fits, has_slices), is_viewed ? tree->is_compact : truth(b, true));
}

static Value run_on_stored_table(Lowering *l, const Plan *plan, const Buffer *result) {
  Plan stored = *plan;
  if (values_get(l, plan->op.operands[ROLE_DATA], &stored.operands[ROLE_DATA]))
    return run_tuned(l, &stored, result);
  l->late_error = l->error;
  return truth(l->b, false);
}

static void explain(const Lowering *l, const Plan *plan, Value is_tuned, Value stores) {
  if (!l->options->explains || !is_deferred(l, plan))
    return;
  Text text = {0};
  text_append(&text, "%s: %s the %s that makes its table%s", ir_name_text(l->op).chars,
              is_exactly(stores, 1) ? "stores the result of" : "reads through",
              ir_name_text(ir_producer(plan->op.operands[ROLE_DATA])).chars,
              is_exactly(stores, 1)     ? ", because it reads all of it, or more"
              : !is_exactly(stores, 0)  ? ", unless at run time it reads all of it, or more"
              : is_exactly(is_tuned, 0) ? ", and computes only the rows that it takes"
                                        : ", in place");
  shim_emit_remark(l->b->location, text.chars);
}

static Value run_on_any_table(Lowering *l, const Plan *plan, Tree *tree, const Buffer *result) {
  Builder *b = l->b;
  Plan in_place = *plan;
  Value is_tuned = plan_in_place(l, tree, &in_place), met_bad_index = truth(b, false);
  bool may_be_tuned = !is_exactly(is_tuned, 0);
  Value stores = may_be_tuned ? truth(b, false)
                              : bit_and(b, tree_stores_table(l, plan), plan_has_slices(b, plan));
  explain(l, plan, is_tuned, stores);
  EMIT_FORK(b, fork, bit_or(b, is_tuned, stores), CARRY(&met_bad_index)) {
    if (!fork.is_true)
      met_bad_index =
          (op_has_bags(&plan->op) ? nests_run_bag : nests_run_tree)(l, tree, result, may_be_tuned);
    else
      met_bad_index =
          may_be_tuned ? run_tuned(l, &in_place, result) : run_on_stored_table(l, plan, result);
  }
  return met_bad_index;
}

// Gives where the target's own kernel for quantised rows can run.
static Value place_codes(Lowering *l, const Plan *plan, Tree *tree, CodedTable *out_table) {
  Builder *b = l->b;
  const Source *data = tree->root->operands[0];
  if (data->kind != SOURCE_CODES || !l->target->read_coded || data->shape.rank != 2 ||
      plan->axes.axis != 0 || plan->axes.tuple != 1 || plan->digit_count > 0 ||
      op_has_window(&plan->op))
    return truth(b, false);
  *out_table = (CodedTable){.op = data->codes.op, .block = data->codes.block};
  tree_arrange(b, tree, false);
  for (int part = 0; part < QUANTISED_PARTS; part++) {
    Placement placement;
    if (!data->operands[part])
      continue;
    if (!source_place(b, data->operands[part], &placement))
      return truth(b, false);
    Buffer stored = data->operands[part]->shape;
    stored.bytes = placement.bytes;
    out_table->views[part] = buffer_view(b, &stored);
    out_table->accesses[part] = placement.access;
  }
  Value fits =
      bit_and(b, compare(b, out_table->accesses[CODES].strides[1], EQUAL, 1),
              compare(b, modulo(b, out_table->block, l->target->fewest_coded_values), EQUAL, 0));
  return bit_and(b, fits, plan_has_slices(b, plan));
}

Value tables_run(Lowering *l, const Plan *plan, Tree *tree, const Buffer *result) {
  Builder *b = l->b;
  if (!tree->root)
    return run_tuned(l, plan, result);
  CodedTable coded;
  Value met_bad_index = truth(b, false);
  EMIT_FORK(b, decodes, place_codes(l, plan, tree, &coded), CARRY(&met_bad_index)) {
    if (decodes.is_true)
      join_batch(l);
    met_bad_index = decodes.is_true ? l->target->read_coded(l, plan, &coded, result)
                                    : run_on_any_table(l, plan, tree, result);
  }
  return met_bad_index;
}
