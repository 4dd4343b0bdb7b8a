#include "passes/fold/arrangements.h"

#include "dialect/types.h"
#include "passes/fold/constants.h"
#include "passes/ops/marks.h"
#include "passes/ops/structured.h"
#include "reference/interpreter.h"

// An op, after all that it uses.
typedef struct {
  int count;
  MlirOperation at[4 * MAX_RANK];
} Closure;

static bool add_op(Closure *closure, MlirOperation op) {
  for (int i = 0; i < closure->count; i++)
    if (closure->at[i].ptr == op.ptr)
      return true;
  if (closure->count == COUNT_OF(closure->at))
    return false;
  closure->at[closure->count++] = op;
  return true;
}

// A constant, or what the builders make directly of constants.
static bool add_known(Closure *closure, Value value) {
  MlirOperation op = ir_producer(value);
  bool is_simple =
      ir_is(op, "tensor.empty") || ir_is(op, "tensor.from_elements") || ir_is(op, "tensor.cast");
  for (intptr_t i = 0; is_simple && i < mlirOperationGetNumOperands(op); i++)
    is_simple = ir_is_constant(ir_producer(ir_operand(op, i))) &&
                add_op(closure, ir_producer(ir_operand(op, i)));
  return (is_simple || ir_is_constant(op)) && add_op(closure, op);
}

static bool is_inside(MlirOperation root, Value value) {
  MlirOperation producer = ir_producer(value);
  MlirBlock block =
      producer.ptr ? mlirOperationGetBlock(producer) : mlirBlockArgumentGetOwner(value);
  return mlirBlockGetParentOperation(block).ptr == root.ptr;
}

static bool find_closure(MlirOperation root, Closure *closure) {
  for (MlirOperation op = root; op.ptr; op = ir_next_under(root, op))
    for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++)
      if (!is_inside(root, ir_operand(op, i)) && !add_known(closure, ir_operand(op, i)))
        return false;
  return add_op(closure, root);
}

// A user may write the mark on any op, and this one must cost no more than its result's size.
static bool is_an_arrangement(MlirOperation op) {
  Structured structured;
  bool dequantizes = ir_is(op, "gather.dequantize");
  if ((!dequantizes &&
       !mlirOperationGetDiscardableAttributeByName(op, ir_string(FOLDS_WITH_A_GATHER)).ptr) ||
      mlirOperationGetNumResults(op) != 1 || !mlirTypeIsARankedTensor(type_of(ir_result(op))) ||
      mlirRankedTensorTypeGetEncoding(type_of(ir_result(op))).ptr)
    return false;
  if (dequantizes)
    return true;
  return ir_in_dialect(op, "tensor")
             ? !ir_first_block(op).ptr && !ir_is(op, "tensor.empty")
             : structured_decode(op, &structured) && structured_is_elementwise(&structured);
}

Value arrangements_fold(MlirOperation op, Budget *budget, MlirRewriterBase rewriter) {
  Closure closure;
  closure.count = 0;
  if (!is_an_arrangement(op) || !find_closure(op, &closure))
    return (Value){0};
  Shape shape = type_shape(type_of(ir_result(op)));
  Tensor result;
  Error error = {0};
  if (!shape_is_static(&shape) ||
      !budget_take_room(budget, op, cost_of_shape(&shape, element_of_value(ir_result(op)).bytes)) ||
      !interpreter_run_ops(closure.count, closure.at, &result, &error))
    return (Value){0};
  Builder b = builder_before(op);
  b.rewriter = rewriter;
  Value constant = constants_build(&b, &result, false);
  if (constant.ptr)
    budget_note_result(budget, constant);
  return constant;
}
