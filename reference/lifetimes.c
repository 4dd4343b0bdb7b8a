#include "reference/lifetimes.h"

#include "dialect/tensor.h"

typedef struct {
  int64_t holders; // the values with uses left
  Tensor *owner;   // null for elements that are not the function's to free
} Storage;

Lifetimes lifetimes_create(Table *values) {
  return (Lifetimes){
      .values = values, .uses_left = TABLE_OF(int64_t), .storages = TABLE_OF(Storage)};
}

void lifetimes_destroy(Lifetimes *lifetimes) {
  table_destroy(&lifetimes->uses_left, NULL);
  table_destroy(&lifetimes->storages, NULL);
}

// The op that defines a value counts as a use, so one that nobody reads is freed too.
static bool begin(Lifetimes *lifetimes, MlirValue value) {
  Tensor *tensor = table_find(lifetimes->values, value.ptr);
  if (!tensor || !tensor->data)
    return true;
  Storage *storage = table_add(&lifetimes->storages, tensor->data);
  int64_t *uses_left = table_add(&lifetimes->uses_left, value.ptr);
  if (!storage || !uses_left)
    return false;
  storage->holders++;
  if (tensor->owns_data)
    storage->owner = tensor;
  *uses_left = 1;
  FOR_EACH_USE(use, value)
    ++*uses_left;
  return true;
}

static void end_use(Lifetimes *lifetimes, MlirValue value) {
  int64_t *uses_left = table_find(&lifetimes->uses_left, value.ptr);
  if (!uses_left || --*uses_left > 0)
    return;
  const Tensor *tensor = table_find(lifetimes->values, value.ptr);
  Storage *storage = table_find(&lifetimes->storages, tensor->data);
  if (--storage->holders > 0 || !storage->owner)
    return;
  tensor_destroy(storage->owner);
  storage->owner = NULL;
}

bool lifetimes_pass(Lifetimes *lifetimes, MlirOperation op, Error *error) {
  intptr_t results = mlirOperationGetNumResults(op);
  for (intptr_t i = 0; i < results; i++)
    if (!begin(lifetimes, mlirOperationGetResult(op, i)))
      return FAIL_FOR_MEMORY(error);
  for (intptr_t i = 0; i < results; i++)
    end_use(lifetimes, mlirOperationGetResult(op, i));
  for (MlirOperation user = op; user.ptr; user = ir_next_under(op, user))
    for (intptr_t i = 0; i < mlirOperationGetNumOperands(user); i++)
      end_use(lifetimes, ir_operand(user, i));
  return true;
}
