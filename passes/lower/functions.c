#include "passes/lower/functions.h"

#include "dialect/shim.h"
#include "passes/target/target.h"
#include "passes/target/values.h"

#include <string.h>

static bool has_no_late_error(Lowering *l) {
  if (l->late_error.text.length)
    l->error = l->late_error;
  return !l->late_error.text.length;
}

bool function_lower_ops(Lowering *l, MlirOperation first, OpLowering lower,
                        bool (*is_left)(MlirOperation op)) {
  for (MlirOperation op = first, next; op.ptr; op = next) {
    next = ir_next(op);
    l->op = op;
    l->b->location = mlirOperationGetLocation(op);
    builder_move_before(l->b, op);
    if (!lower(l) || !has_no_late_error(l))
      return false;
    if (!table_find(&l->replaced, op.ptr) && !(is_left && is_left(op)))
      FOR_EACH_BLOCK(block, op)
        if (!function_lower_ops(l, mlirBlockGetFirstOperation(block), lower, is_left))
          return false;
  }
  return true;
}

void function_give_tensor_if_used(Lowering *l, Value value) {
  const Buffer *buffer = table_find(&l->buffers, value.ptr);
  if (buffer && buffer->bytes.ptr && ir_is_used(value))
    mlirValueReplaceAllUsesOfWith(value, values_as_tensor(l, buffer, type_of(value)));
}

// From the last to the first, so that only the ops which stay count as users.
static void erase_replaced(Lowering *l, MlirOperation root, Table *erased) {
  FOR_EACH_BLOCK(block, root)
    for (MlirOperation op = shim_last_op(block), previous; op.ptr; op = previous) {
      previous = shim_previous_op(op);
      bool *is_erased = table_find(erased, op.ptr);
      if (!table_find(&l->replaced, op.ptr) || is_erased) {
        erase_replaced(l, op, erased);
        continue;
      }
      builder_move_before(l->b, op);
      l->b->location = mlirOperationGetLocation(op);
      for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++)
        function_give_tensor_if_used(l, mlirOperationGetResult(op, i));
      // A new op may get this one's address.
      lowering_record(l, erased, op.ptr);
      mlirOperationDestroy(op);
    }
}

void function_erase_replaced(Lowering *l) {
  Table erased = TABLE_OF(bool);
  erase_replaced(l, l->function, &erased);
  table_destroy(&erased, NULL);
}

bool function_lower(Lowering *l, MlirOperation function, OpLowering lower_body) {
  Table constants = TABLE_OF(Value);
  Builder b = builder_before(function);
  b.constants = &constants;
  // A host may compile its own functions for another processor than it named.
  b.widens_halves =
      l->frame->is_entry && !l->target->has_own_memory && l->options->processor.widens_halves;
  b.constant_block = ir_first_block(function);
  builder_move_before(&b, mlirBlockGetFirstOperation(b.constant_block));
  l->b = &b;
  l->op = l->function = function;
  l->shapes_need_data = false;
  bool ok = (lower_body(l) && has_no_late_error(l)) || ir_report(l->op, &l->error);
  Table *tables[] = {&constants,     &l->buffers, &l->allocations, &l->replaced, &l->deferred,
                     &l->placements, &l->claimed, &l->updates,     &l->batch};
  for (int i = 0; i < COUNT_OF(tables); i++)
    table_destroy(tables[i], NULL);
  l->b = NULL;
  return ok;
}

// A declaration may be left from an earlier lowering.
static bool leaves_the_hooks_names(MlirOperation op, Error *error) {
  MlirAttribute name = ir_attribute(op, "sym_name");
  bool is_declaration = ir_is(op, "func.func") && !ir_first_block(op).ptr;
  return !name.ptr || !mlirAttributeIsAString(name) || is_declaration ||
         strncmp(mlirStringAttrGetValue(name).data, HOOK_PREFIX, strlen(HOOK_PREFIX)) != 0 ||
         FAIL(error, "has a name that starts with " HOOK_PREFIX ", as only the runtime's may");
}

bool functions_check_names(MlirOperation root) {
  return ir_check_all(root, leaves_the_hooks_names);
}
