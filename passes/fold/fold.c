#include "passes/fold/fold.h"
#include "dialect/shim.h"
#include "dialect/types.h"
#include "passes/fold/arrangements.h"
#include "passes/fold/entries.h"
#include "passes/fold/evaluation.h"
#include "passes/fold/report.h"
#include "passes/fold/rewrites.h"
#include "passes/ops/shape_checks.h"

static bool rewrite(Fold *f) {
  static bool (*const STEPS[])(Fold *) = {
      fold_normalise_axes, fold_uniform_source, fold_constant_operands,
      fold_known_entries,  fold_into_slice,     fold_identity,
      fold_nd_into_take,   fold_composition,    fold_away_checks,
  };
  for (int i = 0; i < op_result_count(&f->op); i++)
    if (type_has_foreign_encoding(type_of(mlirOperationGetResult(f->operation, i))) ||
        type_has_foreign_encoding(type_of(f->op.operands[ROLE_DATA])))
      return false;
  for (int step = 0; step < COUNT_OF(STEPS); step++) {
    if (!STEPS[step](f))
      continue;
    for (int i = 0; i < op_result_count(&f->op); i++)
      f->results[i] =
          build_cast(&f->b, f->results[i], type_of(mlirOperationGetResult(f->operation, i)));
    return true;
  }
  return false;
}

bool fold_to_attributes(MlirOperation op, const MlirAttribute *operands,
                        MlirAttribute *out_results) {
  return operands[0].ptr && fold_known_operands(op, operands, out_results);
}

bool fold_canonicalize(MlirOperation operation, MlirRewriterBase rewriter) {
  Budget budget = budget_for_one_op();
  Fold f;
  if (!fold_begin(operation, &budget, &f)) {
    Value constant = arrangements_fold(operation, &budget, rewriter);
    if (constant.ptr)
      mlirRewriterBaseReplaceOpWithValues(rewriter, operation, 1, &constant);
    return constant.ptr;
  }
  f.b.rewriter = rewriter;
  if (!rewrite(&f))
    return false;
  mlirRewriterBaseReplaceOpWithValues(rewriter, operation, op_result_count(&f.op), f.results);
  return true;
}

// Ops that were already unused are not ours to remove.
static void erase_with_unused_operands(MlirOperation op, Table *orphans) {
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++) {
    MlirOperation producer = ir_producer(ir_operand(op, i));
    bool *is_orphan = producer.ptr ? table_add(orphans, producer.ptr) : NULL;
    if (is_orphan)
      *is_orphan = true;
  }
  bool *was_orphan = table_find(orphans, op.ptr);
  if (was_orphan)
    *was_orphan = false;
  mlirOperationDestroy(op);
}

// The ops that replace one are folded next.
static void fold_under(MlirOperation root, Budget *budget, Table *orphans) {
  for (MlirOperation op = ir_next_under(root, root); op.ptr;) {
    Fold f;
    MlirOperation previous = shim_previous_op(op);
    MlirBlock block = mlirOperationGetBlock(op);
    bool is_folded =
        fold_begin(op, budget, &f)
            ? rewrite(&f)
            : (f.results[0] = arrangements_fold(op, budget, (MlirRewriterBase){0})).ptr != NULL;
    if (!is_folded) {
      op = ir_next_under(root, op);
      continue;
    }
    for (int i = 0; i < mlirOperationGetNumResults(op); i++)
      mlirValueReplaceAllUsesOfWith(mlirOperationGetResult(op, i), f.results[i]);
    MlirOperation first = previous.ptr ? ir_next(previous) : mlirBlockGetFirstOperation(block);
    MlirOperation next = mlirOperationEqual(first, op) ? ir_next_beyond(root, op) : first;
    erase_with_unused_operands(op, orphans);
    op = next;
  }
}

static void sweep(MlirOperation root, Table *orphans) {
  FOR_EACH_BLOCK(block, root)
    for (MlirOperation op = shim_last_op(block), previous; op.ptr; op = previous) {
      previous = shim_previous_op(op);
      sweep(op, orphans);
      const bool *is_orphan = table_find(orphans, op.ptr);
      if (ir_is_unused_constant(op) || (is_orphan && *is_orphan && is_removable(op)))
        erase_with_unused_operands(op, orphans);
    }
}

void fold_all(MlirOperation root, const FoldOptions *options) {
  Budget budget = budget_create(root, options->growth_limit);
  Table orphans = TABLE_OF(bool);
  fold_under(root, &budget, &orphans);
  sweep(root, &orphans);
  table_destroy(&orphans, NULL);
  // Afterwards, so that an op reports once, however often it was tried.
  if (options->reports)
    FOR_EACH_OP_UNDER(op, root)
  fold_report(op, &budget);
  budget_destroy(&budget);
}
