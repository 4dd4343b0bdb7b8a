#include "lib/compiler/held_constants.h"

#include "dialect/element.h"
#include "dialect/shim.h"
#include "lib/runtime/device.h"

#include <mlir-c/Dialect/LLVM.h>
#include <stdlib.h>
#include <string.h>

enum { LEAST_BYTES = 64 << 10, ALIGNMENT = 64 };

struct HeldConstant {
  HeldConstant *next;
  MlirStringRef symbol;
  const void *data;
  void *copy; // if the original is not aligned
};

// Whether an attribute stores its elements as code reads them.
static bool is_stored_plainly(MlirAttribute value) {
  Element element = element_of_type(ir_element_type(mlirAttributeGetType(value)));
  return element.kind != ELEMENT_OPAQUE && element.bits == 8 * element.part_bytes;
}

static bool hold(MlirOperation global, MlirStringRef bytes, HeldConstant **list, Error *error) {
  HeldConstant *held = malloc(sizeof *held);
  if (!held)
    return FAIL_FOR_MEMORY(error);
  *held = (HeldConstant){.next = *list,
                         .symbol = mlirStringAttrGetValue(ir_attribute(global, "sym_name")),
                         .data = bytes.data};
  *list = held;
  if ((uintptr_t)bytes.data % ALIGNMENT) {
    if (!HOST_DEVICE.allocate(bytes.length, NULL, &held->copy, NULL))
      return FAIL_AS(error, ERROR_TOO_LARGE, "out of memory for a constant of %zu bytes",
                     bytes.length);
    held->data = memcpy(held->copy, bytes.data, bytes.length);
  }
  mlirOperationRemoveAttributeByName(global, ir_string("value"));
  mlirOperationSetAttributeByName(
      global, ir_string("linkage"),
      mlirLLVMLinkageAttrGet(mlirOperationGetContext(global), MlirLLVMLinkageExternal));
  return true;
}

bool held_constants_take(MlirOperation module, HeldConstant **list, Error *error) {
  FOR_EACH_OP(op, ir_first_block(module)) {
    MlirAttribute value = ir_attribute(op, "value");
    MlirStringRef bytes;
    bool is_strings;
    if (ir_is(op, "llvm.mlir.global") && ir_attribute(op, "constant").ptr && value.ptr &&
        shim_constant_bytes(value, &bytes, &is_strings) && bytes.length >= LEAST_BYTES &&
        is_stored_plainly(value) && !hold(op, bytes, list, error))
      return false;
  }
  return true;
}

const void *held_constants_find(const HeldConstant *list, const char *symbol) {
  while (list && !mlirStringRefEqual(list->symbol, ir_string(symbol)))
    list = list->next;
  return list ? list->data : NULL;
}

void held_constants_destroy(HeldConstant *list) {
  for (HeldConstant *next; list; list = next) {
    next = list->next;
    free(list->copy);
    free(list);
  }
}
