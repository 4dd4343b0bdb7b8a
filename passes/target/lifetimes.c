// Each block is read once, backwards, so that an op's users are known before it.
#include "passes/target/lifetimes.h"

#include "dialect/shim.h"

typedef struct {
  int64_t from_the_end; // 0 for the terminator
  MlirOperation op;
} Place;

// Any such result may be a view of any memory that the op uses.
static bool holds_memory(MlirOperation op, Value result) {
  return mlirTypeIsAMemRef(type_of(result)) || mlirTypeIsAUnrankedMemRef(type_of(result)) ||
         ir_is(op, "memref.extract_aligned_pointer_as_index");
}

// Null for a use in another block.
static const Place *need_of_user(const Table *needs, MlirOpOperand use) {
  MlirOperation user = mlirOpOperandGetOwner(use);
  if (ir_is(user, "bufferization.to_tensor"))
    return NULL;
  while (user.ptr && !table_find(needs, user.ptr))
    user = mlirOperationGetParentOperation(user);
  return user.ptr ? table_find(needs, user.ptr) : NULL;
}

static Place find_last_need(const Table *needs, Place own) {
  Place last = own;
  for (intptr_t i = 0; i < mlirOperationGetNumResults(own.op); i++) {
    Value result = mlirOperationGetResult(own.op, i);
    if (!holds_memory(own.op, result))
      continue;
    FOR_EACH_USE(use, result) {
      const Place *need = need_of_user(needs, use);
      if (!need)
        return (Place){0};
      if (need->from_the_end < last.from_the_end)
        last = *need;
    }
  }
  return last;
}

typedef struct {
  Lowering *l;
  bool (*is_chosen)(const Lowering *l, MlirOperation op);
  void (*release)(Lowering *l, MlirOperation allocation);
} Releasing;

static void release_under(const Releasing *r, MlirOperation root) {
  Lowering *l = r->l;
  FOR_EACH_BLOCK(block, root) {
    Table needs = TABLE_OF(Place); // by op: it, or the last that needs the memory in its results
    int64_t from_the_end = 0;
    for (MlirOperation op = shim_last_op(block); op.ptr; op = shim_previous_op(op)) {
      release_under(r, op);
      Place own = {.from_the_end = from_the_end++, .op = op}, last = find_last_need(&needs, own);
      *(Place *)lowering_record(l, &needs, op.ptr) = last;
      if (last.from_the_end > 0 && r->is_chosen(l, op)) {
        builder_move_after(l->b, last.op);
        l->b->location = mlirOperationGetLocation(op);
        r->release(l, op);
        if (ir_is(op, "memref.alloc"))
          mlirOperationSetAttributeByName(op, ir_string(IS_RELEASED), unit_attribute(l->b, true));
      }
    }
    table_destroy(&needs, NULL);
  }
}

void lifetimes_release(Lowering *l, bool (*is_chosen)(const Lowering *l, MlirOperation op),
                       void (*release)(Lowering *l, MlirOperation allocation)) {
  release_under(&(Releasing){.l = l, .is_chosen = is_chosen, .release = release}, l->function);
}
