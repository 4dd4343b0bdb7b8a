#include "passes/import/import.h"

#include "dialect/shim.h"
#include "dialect/types.h"
#include "dialect/verify.h"
#include "passes/import/frameworks.h"
#include "passes/ops/marks.h"
#include "reference/number.h"

#include <ctype.h>
#include <string.h>

// A rule's message in the framework's own words, without our label.
static Error reworded(const Framework *framework, const char *message) {
  const char *words[][2] = {{"data", framework->data_name}, {"indices", framework->indices_name}};
  Error said = {0};
  if (strncmp(message, "rule ", strlen("rule ")) == 0)
    message = strchr(message, ':') + 2;
  while (*message) {
    size_t length = 1;
    while (isalpha((unsigned char)*message) &&
           (isalnum((unsigned char)message[length]) || message[length] == '_'))
      length++;
    const char *word = NULL;
    for (int i = 0; i < COUNT_OF(words); i++)
      if (strlen(words[i][0]) == length && memcmp(message, words[i][0], length) == 0)
        word = words[i][1];
    text_append(&said.text, "%.*s", (int)(word ? strlen(word) : length), word ? word : message);
    message += length;
  }
  return said;
}

static bool check_index_type(Import *import) {
  int widths = import->framework->index_widths;
  Element index = element_of_value(import->op.operands[ROLE_INDICES]);
  bool is_listed =
      index.kind == ELEMENT_SIGNED && index.bits == 8 * index.bytes && (widths & index.bits);
  if (widths == ANY_NUMBER || (element_is_integer(&index) && (widths == ANY_INTEGER || is_listed)))
    return true;
  Text allowed = {0};
  for (int bits = 16; bits <= 64; bits *= 2)
    if (widths & bits)
      text_append(&allowed, "%sint%d", allowed.length ? " or " : "", bits);
  return FAIL(&import->error, "indices must hold %s, not %s", widths ? allowed.chars : "integers",
              ir_type_text(index.type).chars);
}

static bool read_operands(Import *import) {
  static const char LETTERS[] = {
      [ROLE_GRAD] = 'g', [ROLE_DATA] = 'd', [ROLE_INDICES] = 'i', [ROLE_AXIS] = 'a', 0};
  const char *letters = import->framework->operands;
  int count = (int)mlirOperationGetNumOperands(import->source);
  int results = (int)mlirOperationGetNumResults(import->source);
  if (count != (int)strlen(letters) || results != 1)
    return FAIL(&import->error, "needs %d operands and one result, but has %d and %d",
                (int)strlen(letters), count, results);
  for (int i = 0; i <= count; i++) {
    Value value = i < count ? ir_operand(import->source, i) : ir_result(import->source);
    if (!mlirTypeIsATensor(type_of(value)))
      return FAIL(&import->error, "works on tensors, not on %s",
                  ir_type_text(type_of(value)).chars);
    if (!type_check_rank(type_of(value), &import->error))
      return false;
    if (i < count)
      import->op.operands[strchr(LETTERS, letters[i]) - LETTERS] = value;
  }
  return check_index_type(import);
}

static bool read_clauses(Import *import) {
  GatherOp *op = &import->op;
  const char *name = import->framework->attribute;
  if (name &&
      !import_read_integer(import, name, strcmp(name, "axis") == 0 ? &op->axis : &op->batch_dims))
    return false;
  Tensor axis;
  if (op_has(op, ROLE_AXIS) && tensor_of_value(op->operands[ROLE_AXIS], &axis) && axis.rank <= 1 &&
      tensor_count(&axis) == 1 && element_is_integer(&axis.element) &&
      element_is_summable(&axis.element))
    op_fix_axis(op, number_index_at(&axis, 0));
  return true;
}

static bool build_result(Import *import) {
  Builder *b = &import->b;
  MlirType declared = type_of(ir_result(import->source));
  if (import->result.ptr) {
    Shape made = type_shape(type_of(import->result)), wanted = type_shape(declared);
    if (!shape_meet(&made, &wanted) ||
        !mlirTypeEqual(ir_element_type(declared), ir_element_type(type_of(import->result))))
      return FAIL(&import->error, "the result is %s, but its type says %s",
                  ir_type_text(type_of(import->result)).chars, ir_type_text(declared).chars);
    import->result = build_cast(b, import->result, declared);
    return true;
  }
  if (!verify_parts(&import->op, &declared, &import->error))
    return false;
  MlirOperation made = build_gather(b, &import->op, &declared);
  if (import->gradient_form)
    mlirOperationSetAttributeByName(made, ir_string(GRADIENT_FORM),
                                    string_attribute(b, import->gradient_form));
  import->result = ir_result(made);
  return true;
}

static bool import_op(MlirOperation source, const Framework *framework,
                      const ImportOptions *options) {
  Import import = {.framework = framework,
                   .options = options,
                   .source = source,
                   .b = builder_before(source),
                   .op = framework->defaults};
  import.op.kind = op_kind(framework->op);
  MlirOperation earlier = shim_previous_op(source);
  if (!read_operands(&import) || !read_clauses(&import) ||
      (framework->adjust && !framework->adjust(&import)) ||
      (!import.is_left && !build_result(&import))) {
    Error said = reworded(framework, import.error.text.chars);
    return ir_report(source, &said);
  }
  if (import.is_left) {
    error_set(&import.error, "'%s' is left as it is: %s", framework->name, import.error.text.chars);
    shim_emit_remark(import.b.location, import.error.text.chars);
    return true;
  }
  mlirValueReplaceAllUsesOfWith(ir_result(source), import.result);
  erase_unused_between(earlier, source);
  mlirOperationDestroy(source);
  return true;
}

bool import_all(MlirOperation root, const ImportOptions *options) {
  bool ok = true;
  for (MlirOperation op = ir_next_under(root, root), next; op.ptr; op = next) {
    const Framework *framework = frameworks_find(op);
    next = framework ? ir_next_beyond(root, op) : ir_next_under(root, op);
    ok &= !framework || import_op(op, framework, options);
  }
  return ok;
}
