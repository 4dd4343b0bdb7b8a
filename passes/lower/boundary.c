#include "passes/lower/boundary.h"

#include "dialect/types.h"
#include "passes/fusion/choose.h"
#include "passes/lower/updates.h"
#include "passes/target/buffers.h"
#include "passes/target/values.h"
#include "passes/target/walk.h"

#include <mlir-c/Dialect/LLVM.h>

static bool check_type(Lowering *l, MlirType type) {
  Element element = element_of_type(mlirTypeIsATensor(type) ? ir_element_type(type) : type);
  if (type_has_foreign_encoding(type))
    return FAIL(&l->error, "%s has an encoding, and only plain tensors can be compiled",
                ir_type_text(type).chars);
  return type_check_limits(type, &l->error) && values_check_element(l, &element);
}

static Placement read_table(Lowering *l, int which, int rank) {
  Builder *b = l->b;
  Value layout = stack_array(b, index_type(b), rank + 1);
  Placement placement = {.bytes = HOOK(l, "table", memref_type(int_type(b, 8)), number(b, which),
                                       address_of(b, layout))};
  placement.access.offset = load(b, layout, number(b, 0), 0);
  for (int d = 0; d < rank; d++)
    placement.access.strides[d] = load(b, layout, number(b, d + 1), 0);
  return placement;
}

// The runtime has checked each input against its type before the entry runs.
static bool read_argument(Lowering *l, int which, Value argument) {
  Builder *b = l->b;
  const Shape *example = l->options->examples ? &l->options->examples[which] : NULL;
  Shape shape = value_shape(argument);
  if (!check_type(l, type_of(argument)))
    return false;
  if (shape.rank == UNRANKED && !example)
    return FAIL(&l->error, "argument %d of @%s is unranked, and compiling needs its rank", which,
                ir_symbol_text(l->function).chars);
  if (shape.rank == UNRANKED)
    shape = shape_of_rank(example->rank);
  Buffer buffer = {.element = element_of_value(argument), .rank = shape.rank};
  buffer.last_size =
      example && example->rank > 0 ? example->dims[example->rank - 1] : (Interval){0, UNBOUNDED};
  for (int d = 0; d < shape.rank; d++)
    buffer.sizes[d] = interval_is_exact(shape.dims[d])
                          ? number(b, shape.dims[d].low)
                          : HOOK(l, "input_size", index_type(b), number(b, which), number(b, d));
  buffer.bytes = HOOK(l, "input", memref_type(int_type(b, 8)), number(b, which));
  if (!l->target->has_own_memory)
    buffer.host_bytes = buffer.bytes;
  if (mlirTypeIsATensor(type_of(argument)) && is_read_as_table(l, argument))
    *(Placement *)lowering_record(l, &l->placements, argument.ptr) =
        read_table(l, which, shape.rank);
  if (mlirTypeIsATensor(type_of(argument)))
    *(Buffer *)lowering_record(l, &l->buffers, argument.ptr) = buffer;
  else
    mlirValueReplaceAllUsesOfWith(argument, values_read(l, &buffer, number(b, 0)));
  return true;
}

bool boundary_read_arguments(Lowering *l) {
  MlirBlock body = ir_first_block(l->function);
  for (int i = 0; i < mlirBlockGetNumArguments(body); i++)
    if (!read_argument(l, i, mlirBlockGetArgument(body, i)))
      return false;
  return true;
}

static Value result_memory(Lowering *l, int which, Value size) {
  return HOOK(l, "result", memref_type(int_type(l->b, 8)), number(l->b, which), size);
}

// A result that we allocated is written straight into the caller's tensor. Any other is copied,
// as is one that host code fills: that code runs even in a call that asks only for shapes.
static void write_result(Lowering *l, int which, const Buffer *buffer, Table *claimed) {
  Builder *b = l->b;
  MlirOperation allocation = ir_producer(buffer->bytes);
  bool is_ours = table_find(&l->allocations, allocation.ptr) && !buffer->is_filled_by_host &&
                 !table_find(claimed, allocation.ptr);
  for (int d = 0; d < buffer->rank; d++)
    HOOK(l, "result_size", VOID, number(b, which), buffer->sizes[d]);
  if (is_ours) {
    *(int *)lowering_record(l, claimed, allocation.ptr) = which;
    return;
  }
  Buffer copy = *buffer;
  copy.bytes = result_memory(l, which, buffer_size_in_bytes(b, buffer));
  walk_copy(l, &copy, buffer);
}

bool boundary_write_results(Lowering *l) {
  Builder *b = l->b;
  MlirBlock body = ir_first_block(l->function);
  MlirOperation end = l->op = mlirBlockGetTerminator(body);
  if (!ir_is(end, "func.return"))
    return FAIL(&l->error, "a function must end with 'func.return'");
  builder_move_before(b, end);
  for (int i = 0; i < mlirOperationGetNumOperands(end); i++) {
    Value value = ir_operand(end, i);
    Buffer buffer;
    if (!check_type(l, type_of(value)))
      return false;
    if (!mlirTypeIsATensor(type_of(value)))
      buffer = values_box(l, value);
    else if (!values_get(l, value, &buffer))
      return false;
    write_result(l, i, &buffer, &l->claimed);
  }
  updates_finish(l);
  CREATE(b, "func.return");
  mlirOperationDestroy(end);
  return true;
}

static bool is_unread_input(MlirOperation op) {
  return ir_is(op, "func.call") &&
         mlirStringRefEqual(mlirFlatSymbolRefAttrGetValue(ir_attribute(op, "callee")),
                            ir_string("gather_runtime_input")) &&
         !ir_is_used(ir_result(op));
}

void boundary_finish(Lowering *l) {
  Builder *b = l->b;
  MlirBlock body = ir_first_block(l->function);
  FOR_EACH_OP(op, body) {
    const int *which = table_find(&l->claimed, op.ptr);
    if (which) {
      builder_move_before(b, op);
      mlirValueReplaceAllUsesOfWith(ir_result(op), result_memory(l, *which, ir_operand(op, 0)));
    }
  }
  memory_release_all(l);
  erase_dead_ops(l->function);
  FOR_EACH_OP(op, body)
    if (table_find(&l->claimed, op.ptr) || is_unread_input(op))
      mlirOperationDestroy(op);
  while (mlirBlockGetNumArguments(body))
    mlirBlockEraseArgument(body, mlirBlockGetNumArguments(body) - 1);
  MlirType entry = mlirLLVMPointerTypeGet(b->context, 0);
  mlirBlockAddArgument(body, entry, b->location);
  mlirOperationSetAttributeByName(
      l->function, ir_string("function_type"),
      mlirTypeAttrGet(mlirFunctionTypeGet(b->context, 1, &entry, 0, NULL)));
  mlirOperationRemoveAttributeByName(l->function, ir_string("arg_attrs"));
  mlirOperationRemoveAttributeByName(l->function, ir_string("res_attrs"));
  if (l->shapes_need_data)
    mlirOperationSetAttributeByName(l->function, ir_string(SHAPES_NEED_DATA),
                                    unit_attribute(b, true));
}
