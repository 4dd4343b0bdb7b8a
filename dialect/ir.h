// Short names for reading IR through the C API.
#pragma once

#include "dialect/error.h"

#include <mlir-c/BuiltinAttributes.h>
#include <mlir-c/BuiltinTypes.h>
#include <mlir-c/IR.h>

// The current op may be erased or moved, and ops put before it are not visited.
#define FOR_EACH_OP(op, block)                                                                     \
  for (MlirOperation op = mlirBlockGetFirstOperation(block), op##_next = ir_next(op); (op).ptr;    \
       (op) = op##_next, op##_next = ir_next(op))

#define FOR_EACH_BLOCK(block, op)                                                                  \
  for (MlirBlock block = ir_first_block(op); (block).ptr; (block) = ir_next_block(block))

// At any depth, each op before those in its regions. The current op must stay.
#define FOR_EACH_OP_UNDER(op, root)                                                                \
  for (MlirOperation op = ir_next_under(root, root); (op).ptr; (op) = ir_next_under(root, op))

// The current use may be redirected.
#define FOR_EACH_USE(use, value)                                                                   \
  for (MlirOpOperand use = mlirValueGetFirstUse(value), use##_next = ir_next_use(use); (use).ptr;  \
       (use) = use##_next, use##_next = ir_next_use(use))

static inline MlirStringRef ir_string(const char *text) {
  return mlirStringRefCreateFromCString(text);
}
static inline MlirValue ir_operand(MlirOperation op, intptr_t i) {
  return mlirOperationGetOperand(op, i);
}
static inline MlirValue ir_result(MlirOperation op) { return mlirOperationGetResult(op, 0); }
static inline MlirAttribute ir_attribute(MlirOperation op, const char *name) {
  return mlirOperationGetAttributeByName(op, ir_string(name));
}
static inline MlirOperation ir_next(MlirOperation op) {
  return op.ptr ? mlirOperationGetNextInBlock(op) : op;
}
static inline MlirOpOperand ir_next_use(MlirOpOperand use) {
  return use.ptr ? mlirOpOperandGetNextUse(use) : use;
}
static inline bool ir_is_used(MlirValue value) { return mlirValueGetFirstUse(value).ptr != NULL; }

// These run over the blocks of all an op's regions, and give null at the end.
MlirBlock ir_first_block(MlirOperation op);
MlirBlock ir_next_block(MlirBlock block);

// These walk all that `root` holds without recursion, and give null at the end. The second skips
// the regions of `op`.
MlirOperation ir_next_under(MlirOperation root, MlirOperation op);
MlirOperation ir_next_beyond(MlirOperation root, MlirOperation op);

// False for a null op.
bool ir_is(MlirOperation op, const char *name);
bool ir_in_dialect(MlirOperation op, const char *dialect);
// Null for a block argument.
MlirOperation ir_producer(MlirValue value);
bool ir_has_one_use(MlirValue value);
// The attribute of a constant op, upstream's or a framework's, or null.
MlirAttribute ir_constant_value(MlirValue value);
static inline bool ir_is_constant(MlirOperation op) {
  return op.ptr && mlirOperationGetNumResults(op) == 1 && ir_constant_value(ir_result(op)).ptr;
}
// MLIR cannot tell that an unregistered one is dead.
static inline bool ir_is_unused_constant(MlirOperation op) {
  return ir_is_constant(op) && !ir_is_used(ir_result(op));
}
static inline bool ir_is_array(MlirType type) {
  return mlirTypeIsATensor(type) || mlirTypeIsAMemRef(type);
}
// The element type of a shaped type; any other type is its own.
MlirType ir_element_type(MlirType type);

MlirType ir_function_type(MlirOperation function);
// With a body.
bool ir_is_public_function(MlirOperation op);
// The op of that symbol name in a module, or null. It searches; dialect/calls.h keeps an index.
MlirOperation ir_lookup(MlirOperation module, MlirStringRef name);
// The first name of a symbol reference, as a string attribute.
MlirAttribute ir_referenced_name(MlirAttribute reference);
// The only block of a function; fails for a declaration, for several blocks, or without a return.
bool ir_function_body(MlirOperation function, MlirBlock *out_body, Error *error);

Text ir_name_text(MlirOperation op);
Text ir_symbol_text(MlirOperation op);
// For a message: a long name is shortened, and a control character is written as in MLIR.
Text ir_symbol_label(MlirOperation op);
Text ir_type_text(MlirType type);
// "file:line:column: ", or nothing if the location has none.
Text ir_location_text(MlirLocation location);
// An MlirStringCallback that appends to a Text.
void ir_append_to_text(MlirStringRef piece, void *text);

// Emits "'name' op message" as an error at the op, and returns false.
bool ir_report(MlirOperation op, const Error *error);
// The same for an error whose text starts with its location.
bool ir_report_located(MlirContext context, const Error *error);
// Reports the first op, from `root` down, that fails the check.
bool ir_check_all(MlirOperation root, bool (*check)(MlirOperation op, Error *error));

// FAIL, with the op's location in front.
#define FAIL_AT(error, op, ...) (error_set(error, __VA_ARGS__), ir_locate(op, error), false)
void ir_locate(MlirOperation op, Error *error);
