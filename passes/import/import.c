#include "passes/import/import.h"

#include "dialect/shim.h"
#include "dialect/support.h"
#include "passes/import/producers.h"
#include "passes/import/rewrite.h"
#include "passes/import/stablehlo/helpers.h"
#include "passes/import/types.h"

typedef struct {
  MlirOperation root;
  const ImportOptions *options;
  Table orphans; // of bool, by op
} Importing;

static bool is_due(const Importing *all, const ImportRow *row, bool plain_ops) {
  if (row->comes_first)
    return !plain_ops && all->options->is_whole_program;
  return row->is_plain == plain_ops && (row->op || row->rewrite);
}

// An error would name only the torch.operator.
static void name_the_unknown(MlirOperation op) {
  Builder b = builder_before(op);
  Text reason = foreign_label(op);
  text_append(&reason, " is none of the ops in docs/frameworks.md");
  mlirOperationSetAttributeByName(op, ir_string(LEFT_BECAUSE), string_attribute(&b, reason.chars));
}

static bool rewrite_all(Importing *all, bool plain_ops) {
  bool ok = true;
  for (MlirOperation op = ir_next_under(all->root, all->root), next; op.ptr; op = next) {
    const ImportRow *row = producers_find(op);
    next = row ? ir_next_beyond(all->root, op) : ir_next_under(all->root, op);
    if (row && is_due(all, row, plain_ops))
      ok &= rewrite_op(op, row, all->options, &all->orphans);
    else if (!row && !plain_ops && foreign_is_named_as_gather(op))
      rewrite_explain_left(op, all->options, "no import is known for an op of this name");
    else if (!row && plain_ops && ir_is(op, "torch.operator"))
      name_the_unknown(op);
  }
  return ok;
}

// Upstream's ops are left to the verifier, and to whoever runs them.
static const ImportRow *foreign_row(MlirOperation op) {
  return support_find(op) ? NULL : producers_find(op);
}

static bool is_unused(MlirOperation op) {
  for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++)
    if (ir_is_used(mlirOperationGetResult(op, i)))
      return false;
  return true;
}

// In a host, ops that were already unused are not ours to remove. A gather op keeps its errors.
static bool may_erase(const Importing *all, MlirOperation op) {
  const bool *noted = table_find(&all->orphans, op.ptr);
  bool is_orphan = noted && *noted;
  if ((!is_orphan && !all->options->is_whole_program) || !is_unused(op))
    return false;
  const ImportRow *row = foreign_row(op);
  if (row)
    return !row->has_effect && (is_orphan || row->is_plain);
  return is_orphan && (ir_is_constant(op) || shim_is_dead(op)) &&
         (!ir_in_dialect(op, "gather") ||
          (all->options->is_whole_program && verify_op_cannot_fail(op)));
}

static void sweep(Importing *all, MlirOperation root) {
  FOR_EACH_BLOCK(block, root)
    for (MlirOperation op = shim_last_op(block), previous; op.ptr; op = previous) {
      previous = shim_previous_op(op);
      if (!may_erase(all, op)) {
        sweep(all, op);
        continue;
      }
      rewrite_note_operands(op, &all->orphans);
      mlirOperationDestroy(op);
    }
}

static bool has_foreign_ops(MlirOperation root) {
  FOR_EACH_OP_UNDER(op, root) {
    if (foreign_row(op) && !ir_is_constant(op))
      return true;
  }
  return false;
}

bool import_all(MlirOperation root, const ImportOptions *options) {
  Importing all = {.root = root, .options = options, .orphans = TABLE_OF(bool)};
  bool has_plain_ops = options->is_whole_program && has_foreign_ops(root);
  // A private function may still be named as the entry.
  stablehlo_inline_helpers(root, !options->is_whole_program);
  if (has_plain_ops)
    shim_replace_types(root, foreign_type_as_builtin);
  // Gathers come first, while the arithmetic around them is still as their producer spells it.
  bool ok = rewrite_all(&all, false);
  sweep(&all, root);
  if (ok && has_plain_ops) {
    ok = rewrite_all(&all, true);
    sweep(&all, root);
  }
  table_destroy(&all.orphans, NULL);
  return ok;
}
