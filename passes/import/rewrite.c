#include "passes/import/rewrite.h"

#include "dialect/shim.h"
#include "dialect/support.h"
#include "dialect/types.h"
#include "dialect/verify.h"
#include "passes/import/tensors.h"
#include "passes/import/types.h"
#include "passes/ops/marks.h"
#include "reference/number.h"

#include <string.h>

static bool check_index_type(Import *import) {
  int widths = import->row->index_widths;
  if (!op_has(&import->op, ROLE_INDICES) || widths == ANY_NUMBER)
    return true;
  Element index = element_of_value(import->op.operands[ROLE_INDICES]);
  bool is_listed =
      index.kind == ELEMENT_SIGNED && index.bits == 8 * index.bytes && (widths & index.bits);
  if (element_is_integer(&index) && (widths == ANY_INTEGER || is_listed))
    return true;
  Text allowed = {0};
  for (int bits = 16; bits <= 64; bits *= 2)
    if (widths & bits)
      text_append(&allowed, "%sint%d", allowed.length ? " or " : "", bits);
  return FAIL(&import->error, "indices must hold %s, not %s", widths ? allowed.chars : "integers",
              ir_type_text(index.type).chars);
}

static bool check_counts(Import *import) {
  const char *letters = import->row->operands;
  int count = (int)mlirOperationGetNumOperands(import->source),
      results = (int)mlirOperationGetNumResults(import->source);
  int least = (int)strcspn(letters, "/*"), most = (int)strlen(letters) - (letters[least] == '/');
  bool has_results = import->row->has_other_results || results == 1;
  return (count >= least && (count <= most || strchr(letters, '*')) && has_results) ||
         FAIL(&import->error, "needs %d operands and one result, but has %d and %d", least, count,
              results);
}

// Only a producer's own tensor type may leave the element type open.
static bool check_tensor_type(Import *import, MlirType written, MlirType builtin) {
  if (mlirTypeIsATensor(builtin) &&
      (import->row->op || import->row->takes_any_rank || mlirShapedTypeHasRank(builtin)))
    return type_check_rank(builtin, &import->error);
  Text text = ir_type_text(written);
  if (mlirTypeIsATensor(builtin) || strstr(text.chars, "tensor"))
    return LEAVE(import, "%s is no tensor of known rank and element type", text.chars);
  return FAIL(&import->error, "works on tensors, not on %s", text.chars);
}

static bool read_operand(Import *import, int which, char letter) {
  static const char ROLES[] = {
      [ROLE_GRAD] = 'g', [ROLE_DATA] = 'd', [ROLE_INDICES] = 'i', [ROLE_AXIS] = 'a', 0};
  Value operand = ir_operand(import->source, which);
  if (letter == '-' || (letter == 'o' && foreign_is(ir_producer(operand), "torch.constant.none")))
    return true;
  if (!check_tensor_type(import, type_of(operand), foreign_type_in_host(type_of(operand))))
    return false;
  import->tensors[which] = foreign_to_tensor(&import->b, operand);
  if (strchr(ROLES, letter))
    import->op.operands[strchr(ROLES, letter) - ROLES] = import->tensors[which];
  return true;
}

static bool read_operands(Import *import) {
  if (!check_counts(import))
    return false;
  const char *letter = import->row->operands;
  for (int i = 0; i < min64(mlirOperationGetNumOperands(import->source), MOST_IMPORTED_OPERANDS);
       i++) {
    letter += *letter == '/';
    if (!read_operand(import, i, *letter))
      return false;
    letter += letter[1] != '*';
  }
  if (mlirOperationGetNumResults(import->source) == 0)
    return true;
  MlirType written = type_of(ir_result(import->source));
  import->declared = foreign_type_in_host(written);
  bool may_be_unranked = !import->row->is_plain && mlirTypeIsATensor(import->declared);
  return (may_be_unranked ? type_check_rank(import->declared, &import->error)
                          : check_tensor_type(import, written, import->declared)) &&
         check_index_type(import);
}

static bool read_clauses(Import *import) {
  GatherOp *op = &import->op;
  for (int i = 0; i < COUNT_OF(import->row->attributes); i++) {
    const char *name = import->row->attributes[i];
    if (name &&
        !import_read_integer(import, name, strcmp(name, "axis") == 0 ? &op->axis : &op->batch_dims))
      return false;
  }
  Tensor axis;
  if (op_has(op, ROLE_AXIS) && tensor_of_value(op->operands[ROLE_AXIS], &axis) && axis.rank <= 1 &&
      tensor_count(&axis) == 1 && element_is_integer(&axis.element) &&
      element_is_summable(&axis.element))
    op_fix_axis(op, number_index_at(&axis, 0));
  return true;
}

static bool build_op(Import *import) {
  if (!verify_parts(&import->op, &import->declared, &import->error))
    return false;
  MlirOperation made = build_gather(&import->b, &import->op, &import->declared);
  if (import->gradient_form)
    mlirOperationSetAttributeByName(made, ir_string(GRADIENT_FORM),
                                    string_attribute(&import->b, import->gradient_form));
  import->results[0] = ir_result(made);
  return true;
}

static bool give_declared_types(Import *import) {
  for (int i = 0; i < MOST_IMPORTED_RESULTS && import->results[i].ptr; i++) {
    MlirType written = type_of(mlirOperationGetResult(import->source, i));
    MlirType declared = foreign_type_in_host(written), made = type_of(import->results[i]);
    if (!verify_types_are_compatible(made, declared))
      return FAIL(&import->error, "the result is %s, but its type says %s",
                  ir_type_text(made).chars, ir_type_text(written).chars);
    import->results[i] = foreign_from_tensor(
        &import->b, build_cast(&import->b, import->results[i], declared), written);
  }
  return true;
}

static bool build_results(Import *import) {
  const ImportRow *row = import->row;
  return read_operands(import) && read_clauses(import) && (!row->rewrite || row->rewrite(import)) &&
         (import->results[0].ptr || !import->op.kind || build_op(import)) &&
         give_declared_types(import);
}

void rewrite_explain_left(MlirOperation op, const ImportOptions *options, const char *reason) {
  Builder b = builder_before(op);
  Text remark = foreign_label(op);
  text_append(&remark, " is left as it is: %s", reason);
  shim_emit_remark(b.location, remark.chars);
  if (options->is_whole_program && !support_find(op))
    mlirOperationSetAttributeByName(op, ir_string(LEFT_BECAUSE), string_attribute(&b, reason));
}

// A rule's message is given in the producer's own words, without our label.
static bool report(Import *import) {
  const char *message = import->error.text.chars;
  if (import->is_left) {
    if (*message)
      rewrite_explain_left(import->source, import->options, message);
    return true;
  }
  if (strncmp(message, "rule ", strlen("rule ")) == 0)
    error_set(&import->error, "%s", strchr(message, ':') + 2);
  const char *const words[][2] = {{"data", import->row->data_name},
                                  {"indices", import->row->indices_name}};
  import_reword(import, COUNT_OF(words), words);
  return ir_report(import->source, &import->error);
}

static void note_orphan(MlirOperation op, Table *orphans) {
  bool *is_orphan = op.ptr ? table_add(orphans, op.ptr) : NULL;
  if (is_orphan)
    *is_orphan = true;
}

void rewrite_note_operands(MlirOperation root, Table *orphans) {
  for (MlirOperation op = root; op.ptr; op = ir_next_under(root, op))
    for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++)
      note_orphan(ir_producer(ir_operand(op, i)), orphans);
}

static bool arranges_elements(MlirOperation op) {
  return ir_in_dialect(op, "linalg") || ir_is(op, "tensor.reshape") ||
         ir_is(op, "tensor.collapse_shape") || ir_is(op, "tensor.expand_shape") ||
         ir_is(op, "tensor.extract_slice") || ir_is(op, "tensor.insert_slice") ||
         ir_is(op, "tensor.concat") || ir_is(op, "tensor.bitcast");
}

// Nothing has verified an op of an unregistered dialect, so what it became may not verify.
static bool adopt_new_ops(Import *import, MlirOperation earlier, Table *orphans) {
  for (MlirOperation op = shim_previous_op(import->source); op.ptr != earlier.ptr;
       op = shim_previous_op(op)) {
    if (!mlirOperationVerify(op))
      return FAIL(&import->error, "has operands, attributes and results that do not agree");
    if (!import->row->is_plain && arranges_elements(op))
      mlirOperationSetAttributeByName(op, ir_string(FOLDS_WITH_A_GATHER),
                                      unit_attribute(&import->b, true));
    note_orphan(op, orphans);
  }
  return true;
}

static void replace_source(Import *import, Table *orphans) {
  bool is_still_used = false;
  if (import->absorbed.ptr) {
    mlirValueReplaceAllUsesOfWith(ir_result(import->absorbed), import->results[0]);
    note_orphan(import->absorbed, orphans);
  }
  for (int i = 0; i < mlirOperationGetNumResults(import->source); i++) {
    Value result = mlirOperationGetResult(import->source, i);
    if (i < MOST_IMPORTED_RESULTS && import->results[i].ptr)
      mlirValueReplaceAllUsesOfWith(result, import->results[i]);
    is_still_used |= ir_is_used(result);
  }
  rewrite_note_operands(import->source, orphans);
  if (!is_still_used)
    mlirOperationDestroy(import->source);
}

bool rewrite_op(MlirOperation source, const ImportRow *row, const ImportOptions *options,
                Table *orphans) {
  Import import = {.row = row,
                   .options = options,
                   .source = source,
                   .b = builder_before(source),
                   .op = row->defaults};
  import.op.kind = row->op ? op_kind(row->op) : NULL;
  MlirOperation earlier = shim_previous_op(source);
  if (build_results(&import) && adopt_new_ops(&import, earlier, orphans)) {
    replace_source(&import, orphans);
    return true;
  }
  while (shim_previous_op(source).ptr != earlier.ptr)
    mlirOperationDestroy(shim_previous_op(source));
  return report(&import);
}
