#include "passes/plan/strategy.h"

#include "dialect/shim.h"

static void explain(const Lowering *l, const Strategy *strategy, bool is_certain) {
  Text text = {0};
  text_append(&text, "%s: %s", ir_name_text(l->op).chars, strategy->what);
  if (strategy->width)
    text_append(&text, " (width %d)", (int)strategy->width);
  text_append(&text, ", %s %s", is_certain ? "because" : "chosen at run time if", strategy->why);
  shim_emit_remark(l->b->location, text.chars);
}

static Value run_from(Lowering *l, const Plan *plan, const Buffer *result,
                      const Strategy *strategies, int count, bool is_certain) {
  Builder *b = l->b;
  Value applies = count == 1 ? truth(b, true) : strategies->applies;
  Value met_bad_index = truth(b, false);
  EMIT_FORK(b, fork, applies, CARRY(&met_bad_index)) {
    is_certain &= !fork.branch.op.ptr;
    if (fork.is_true && l->options->explains)
      explain(l, strategies, is_certain);
    met_bad_index = fork.is_true ? strategies->emit(l, plan, result, strategies)
                                 : run_from(l, plan, result, strategies + 1, count - 1, is_certain);
  }
  return plan->op.out_of_range == RANGE_ERROR ? met_bad_index : truth(b, false);
}

Value strategy_run(Lowering *l, const Plan *plan, const Buffer *result, const Strategy *strategies,
                   int count) {
  return run_from(l, plan, result, strategies, count, true);
}
