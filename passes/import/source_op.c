#include "passes/import/source_op.h"

#include "dialect/shim.h"
#include "dialect/types.h"
#include "passes/import/tensors.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

bool import_read_integer(Import *import, const char *name, int64_t *value) {
  MlirAttribute attribute = foreign_attribute(import->source, name);
  int64_t found;
  if (!attribute.ptr)
    return true;
  if (!shim_integer_read(attribute, &found))
    return FAIL(&import->error, "the attribute '%s' must be an integer that fits 64 signed bits",
                name);
  *value = found;
  return true;
}

bool import_read_list(Import *import, const char *name, int count, Dims *out_list) {
  return (dims_read(foreign_attribute(import->source, name), out_list) &&
          out_list->count == count) ||
         FAIL(&import->error, "the attribute '%s' must list %d integers", name, count);
}

bool import_read_tensor(Import *import, Value operand, Value *out_tensor) {
  *out_tensor = foreign_to_tensor(&import->b, operand);
  if (!out_tensor->ptr || rank_of(*out_tensor) == UNRANKED)
    return LEAVE(import, "%s is no tensor of known rank and element type",
                 ir_type_text(type_of(operand)).chars);
  return type_check_rank(type_of(*out_tensor), &import->error);
}

bool import_read_result_sizes(Import *import, Value *out_sizes) {
  if (!mlirShapedTypeHasStaticShape(import->declared))
    return LEAVE(import, "its result must have a static shape");
  for (int d = 0; d < mlirShapedTypeGetRank(import->declared); d++)
    out_sizes[d] = number(&import->b, mlirShapedTypeGetDimSize(import->declared, d));
  return true;
}

bool import_concatenation(Import *import, MlirOperation list, int dimension) {
  int count = (int)mlirOperationGetNumOperands(list), rank = type_shape(import->declared).rank;
  Value *parts = calloc(count + 1, sizeof *parts);
  bool ok = (parts || FAIL_FOR_MEMORY(&import->error)) &&
            (count > 0 || FAIL(&import->error, "has nothing to join"));
  for (int i = 0; ok && i < count; i++)
    ok = import_read_tensor(import, ir_operand(list, i), &parts[i]) &&
         (rank_of(parts[i]) == rank || FAIL(&import->error, "must join tensors of rank %d", rank));
  if (ok)
    import->results[0] = build_concat(&import->b, count, parts, dimension);
  free(parts);
  return ok;
}

int import_implied_index_rank(const Import *import) {
  const GatherOp *op = &import->op;
  int data = rank_of(op->operands[ROLE_DATA]);
  int gathered =
      op_has(op, ROLE_GRAD) ? rank_of(op->operands[ROLE_GRAD]) : type_shape(import->declared).rank;
  return gathered == UNRANKED || data == UNRANKED ? UNRANKED : (int)max64(gathered - data + 1, 0);
}

Value import_build_op(Import *import) {
  MlirOperation made = build_gather_inferred(&import->b, &import->op, &import->error);
  return made.ptr ? ir_result(made) : (Value){0};
}

void import_reword(Import *import, int count, const char *const words[][2]) {
  Text said = {0};
  for (const char *rest = import->error.text.chars; *rest;) {
    size_t length = 1;
    while (isalpha((unsigned char)*rest) &&
           (isalnum((unsigned char)rest[length]) || rest[length] == '_'))
      length++;
    const char *word = NULL;
    for (int i = 0; i < count; i++)
      if (strlen(words[i][0]) == length && memcmp(rest, words[i][0], length) == 0)
        word = words[i][1];
    text_append(&said, "%.*s", (int)(word ? strlen(word) : length), word ? word : rest);
    rest += length;
  }
  import->error.text = said;
}

bool import_as_identity(Import *import) {
  import->results[0] = import->tensors[0];
  return true;
}

bool import_as_known(Import *import) {
  Value own = ir_result(import->source);
  import->results[0] = foreign_to_tensor(&import->b, own);
  if (!mlirValueEqual(import->results[0], own))
    return true;
  if (!ir_constant_value(own).ptr)
    return LEAVE(import, "its elements cannot be read from its attributes or its operand's type");
  import->results[0] = constant_of(&import->b, ir_constant_value(own));
  return true;
}

bool import_as_return(Import *import) {
  Value results[MOST_IMPORTED_OPERANDS];
  intptr_t count = mlirOperationGetNumOperands(import->source);
  if (count > COUNT_OF(results) ||
      !ir_is(mlirOperationGetParentOperation(import->source), "func.func"))
    return LEAVE(import, "it must end a function, with at most %d results", COUNT_OF(results));
  MlirType type = ir_function_type(mlirOperationGetParentOperation(import->source));
  bool agrees = count == mlirFunctionTypeGetNumResults(type) && !ir_next(import->source).ptr;
  for (intptr_t i = 0; agrees && i < count; i++) {
    results[i] = ir_operand(import->source, i);
    agrees = mlirTypeEqual(type_of(results[i]), mlirFunctionTypeGetResult(type, i));
  }
  if (!agrees)
    return FAIL(&import->error, "must come last, and give what its function's type says");
  // It is put after the source, since it verifies only once that is gone.
  builder_move_after(&import->b, import->source);
  CREATE(&import->b, "func.return", .more = results, .more_count = count);
  return true;
}

bool import_as_static_reshape(Import *import) {
  Value sizes[MAX_RANK];
  if (!import_read_result_sizes(import, sizes))
    return false;
  import->results[0] =
      build_reshape(&import->b, import->tensors[0], type_shape(import->declared).rank, sizes);
  return true;
}
