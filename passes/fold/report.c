#include "passes/fold/report.h"

#include "dialect/shim.h"
#include "passes/fold/evaluation.h"

#include <inttypes.h>

static bool warn_of_bad_index(const Fold *f) {
  Evaluation e = {0};
  Error error = {0};
  if (!f->has_constant_indices || !fold_prepare_evaluation(f, &e))
    return false;
  const Tensor *offsets = &e.operands[ROLE_OFFSETS];
  bool is_splat = f->indices.layout == LAYOUT_SPLAT;
  if (op_has(&f->op, ROLE_OFFSETS) &&
      (is_splat || !offsets->data ||
       (offsets->layout == LAYOUT_SPLAT && tensor_count(offsets) > DEFAULT_GROWTH_LIMIT)))
    return false;
  for (int d = 0; is_splat && d < f->indices.rank - op_has_tuples(&f->op); d++)
    e.operands[ROLE_INDICES].sizes[d] = min64(f->indices.sizes[d], 1);
  if (evaluation_check_indices(&e, &error))
    return false;
  error_set(&error, "%s, so this op fails when it is run", error.text.chars);
  shim_emit_warning(f->b.location, error.text.chars);
  return true;
}

// Empty if no limit is the reason.
static Text reason_left(const Fold *f, const Evaluation *e) {
  Text text = {0};
  if (!f->has_constant_indices && op_reads_elements(&f->op, ROLE_INDICES)) {
    text_append(&text, "not folded: too many ops share its constant indices");
    return text;
  }
  int64_t limit = f->budget->growth_limit;
  Cost cost = cost_of(e, limit);
  if (cost_grows_too_much(cost, limit))
    text_append(&text,
                "not folded: the result of %" PRId64 " bytes is over the limit of %" PRId64
                " and larger than the %" PRId64 " bytes of constants that it reads",
                cost.made, limit, cost_total_read(cost));
  else if (!cost_is_within_limits(cost, limit))
    text_append(&text,
                "not folded: it would visit %" PRId64
                " elements of a splat, which is over the limit",
                cost.terms);
  else if (f->budget->has_refused)
    text_append(&text,
                "not folded: with the folds before it, the result of %" PRId64
                " bytes would take the module over the limit of %" PRId64,
                cost.made, limit);
  return text;
}

void fold_report(MlirOperation operation, Budget *budget) {
  Fold f;
  if (!fold_begin(operation, budget, &f) || warn_of_bad_index(&f))
    return;
  Evaluation e = {0};
  Text reason = fold_prepare_constant_evaluation(&f, &e) ? reason_left(&f, &e) : (Text){0};
  if (reason.length)
    shim_emit_remark(f.b.location, reason.chars);
}
