#include "passes/fold/fold.h"
#include "dialect/shim.h"
#include "dialect/types.h"
#include "passes/fold/entries.h"
#include "passes/fold/evaluation.h"
#include "passes/fold/rewrites.h"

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

bool fold_canonicalize(MlirOperation operation, MlirRewriterBase rewriter) {
  static const FoldOptions QUIET = {DEFAULT_GROWTH_LIMIT, false};
  Fold f;
  if (!fold_begin(operation, &QUIET, &f))
    return false;
  f.b.rewriter = rewriter;
  if (!rewrite(&f))
    return false;
  mlirRewriterBaseReplaceOpWithValues(rewriter, operation, op_result_count(&f.op), f.results);
  return true;
}

// An op that was rewritten for the last time reports once, however often it was tried.
static void report_what_is_left(MlirOperation operation, const FoldOptions *options) {
  Fold f;
  Evaluation e = {0};
  Error error = {0};
  if (!fold_begin(operation, options, &f) || !fold_prepare_evaluation(&f, &e))
    return;
  bool can_check = f.has_constant_indices && f.indices.layout != LAYOUT_SPLAT &&
                   (!op_has(&f.op, ROLE_OFFSETS) || e.operands[ROLE_OFFSETS].data);
  if (f.has_constant_indices && f.indices.layout == LAYOUT_SPLAT && !op_has(&f.op, ROLE_OFFSETS)) {
    can_check = true;
    for (int d = 0; d < f.indices.rank - op_has_tuples(&f.op); d++)
      e.operands[ROLE_INDICES].sizes[d] = min64(f.indices.sizes[d], 1);
  }
  if (can_check && !evaluation_check_indices(&e, &error)) {
    error_set(&error, "%s, so this op fails when it is run", error.text.chars);
    shim_emit_warning(f.b.location, error.text.chars);
  } else {
    fold_constant_operands(&f);
  }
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

static void fold_under(MlirOperation root, const FoldOptions *options, Table *orphans) {
  FOR_EACH_BLOCK(block, root)
    for (MlirOperation op = mlirBlockGetFirstOperation(block), previous; op.ptr;) {
      Fold f;
      fold_under(op, options, orphans);
      previous = shim_previous_op(op);
      if (!fold_begin(op, options, &f) || !rewrite(&f)) {
        op = ir_next(op);
        continue;
      }
      for (int i = 0; i < op_result_count(&f.op); i++)
        mlirValueReplaceAllUsesOfWith(mlirOperationGetResult(op, i), f.results[i]);
      erase_with_unused_operands(op, orphans);
      op = previous.ptr ? ir_next(previous) : mlirBlockGetFirstOperation(block);
    }
}

static void sweep(MlirOperation root, Table *orphans) {
  FOR_EACH_BLOCK(block, root)
    for (MlirOperation op = shim_last_op(block), previous; op.ptr; op = previous) {
      previous = shim_previous_op(op);
      sweep(op, orphans);
      const bool *is_orphan = table_find(orphans, op.ptr);
      if (ir_is_unused_constant(op) || (is_orphan && *is_orphan && shim_is_dead(op)))
        erase_with_unused_operands(op, orphans);
    }
}

static void report_under(MlirOperation root, const FoldOptions *options) {
  FOR_EACH_BLOCK(block, root)
    FOR_EACH_OP(op, block) {
      report_under(op, options);
      report_what_is_left(op, options);
    }
}

void fold_all(MlirOperation root, const FoldOptions *options) {
  Table orphans = TABLE_OF(bool);
  fold_under(root, &(FoldOptions){options->growth_limit, false}, &orphans);
  sweep(root, &orphans);
  table_destroy(&orphans, NULL);
  if (options->reports)
    report_under(root, options);
}
