#include "passes/infer/infer.h"

#include "dialect/dequantize.h"
#include "dialect/shim.h"
#include "dialect/types.h"
#include "passes/ops/shape_checks.h"
#include "passes/ops/sizes.h"

#include <stdlib.h>

typedef struct {
  MlirOperation op;
  bool is_started;
  int calls, other_uses; // another use fixes its type
  Shape *results;        // what is believed of them, once it is done
} Function;

typedef struct {
  MlirOperation module;
  Table functions; // by name attribute
  Table shapes;    // what is believed of a cast's or a call's result
  int depth;
  Error error;
} Inference;

static bool infer_function(Inference *inference, Function *function);

static Shape believed(const Inference *inference, Value value) {
  const Shape *known = table_find(&inference->shapes, value.ptr);
  return known ? *known : value_shape(value);
}

static bool believe(Inference *inference, Value value, const Shape *shape) {
  Shape *known = table_add(&inference->shapes, value.ptr);
  if (known)
    *known = *shape;
  return known || FAIL_FOR_MEMORY(&inference->error);
}

static bool is_refinable(MlirType type) {
  return mlirTypeIsATensor(type) && !type_has_foreign_encoding(type) && type_check_rank(type, NULL);
}

// The type that says what `shape` does, if it can be another.
static MlirType refined(MlirType type, const Shape *shape) {
  return is_refinable(type) ? type_of_shape_with_bounds(shape, ir_element_type(type)) : type;
}

// Only gather ops and casts accept any type; the other users get the one that they had.
static void retype(Value value, MlirType type) {
  MlirType old = type_of(value);
  if (mlirTypeEqual(old, type))
    return;
  mlirValueSetType(value, type);
  Value as_before = {0};
  FOR_EACH_USE(use, value) {
    MlirOperation user = mlirOpOperandGetOwner(use), producer = ir_producer(value);
    if (ir_in_dialect(user, "gather") || ir_is(user, "tensor.cast"))
      continue;
    if (!as_before.ptr) {
      Builder b = builder_before(
          producer.ptr ? producer : mlirBlockGetFirstOperation(mlirBlockArgumentGetOwner(value)));
      if (producer.ptr)
        builder_move_after(&b, producer);
      as_before = build_cast(&b, value, old);
    }
    mlirOperationSetOperand(user, mlirOpOperandGetOperandNumber(use), as_before);
  }
}

// Gives an operand another type, through no more casts than it needs.
static void convert_operand(MlirOperation user, intptr_t which, MlirType type) {
  Value value = ir_operand(user, which);
  MlirOperation cast = ir_producer(value);
  Builder b = builder_before(user);
  if (mlirTypeEqual(type_of(value), type))
    return;
  if (ir_is(cast, "tensor.cast") && mlirTypeEqual(type_of(ir_operand(cast, 0)), type))
    value = ir_operand(cast, 0);
  mlirOperationSetOperand(user, which, build_cast(&b, value, type));
}

static bool infer_gather(Inference *inference, MlirOperation operation, const GatherOp *op) {
  OpShapes shapes;
  sizes_read(operation, op, true, &shapes);
  for (int role = 0; role < ROLE_COUNT; role++)
    if (op_has(op, role))
      shapes.operands[role] = believed(inference, op->operands[role]);
  if (!rules_infer(op, &shapes, &inference->error))
    return false;
  for (int i = 0; i < op_result_count(op); i++) {
    Value result = mlirOperationGetResult(operation, i);
    retype(result, refined(type_of(result), &shapes.results[i]));
  }
  return true;
}

static bool infer_cast(Inference *inference, MlirOperation cast) {
  Shape shape = believed(inference, ir_operand(cast, 0)),
        said = type_shape(type_of(ir_result(cast)));
  if (!shape_meet(&shape, &said))
    return FAIL(&inference->error, "the operand has shape %s, but the result's type says %s",
                shape_text(&shape).chars, shape_text(&said).chars);
  return believe(inference, ir_result(cast), &shape);
}

static Function *find_function(const Inference *inference, MlirAttribute reference) {
  return table_find(&inference->functions, ir_referenced_name(reference).ptr);
}

// A call inside an inner module names that module's functions.
static bool is_own_call(const Inference *inference, MlirOperation op) {
  if (!ir_is(op, "func.call"))
    return false;
  while (op.ptr && !ir_is(op, "builtin.module") && !ir_is(op, "gpu.module"))
    op = mlirOperationGetParentOperation(op);
  return mlirOperationEqual(op, inference->module);
}

static bool serves_one_call(const Function *function) {
  return !ir_is_public_function(function->op) && function->calls == 1 && !function->other_uses;
}

// A call checks its arguments' bounds. Upstream would take the cast to a static size on trust.
static bool fixes_a_size_by_bounds(const Shape *given, const Shape *both) {
  for (int d = 0; d < given->rank; d++)
    if (interval_is_exact(both->dims[d]) && !interval_is_exact(given->dims[d]))
      return true;
  return false;
}

static bool pass_arguments(Inference *inference, MlirOperation call, const Function *callee) {
  MlirBlock body = ir_first_block(callee->op);
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(call); i++) {
    Value parameter = mlirBlockGetArgument(body, i);
    Shape given = believed(inference, ir_operand(call, i)), both = value_shape(parameter);
    if (!shape_meet(&both, &given))
      return FAIL(&inference->error, "argument %d of @%s has shape %s, but its type says %s",
                  (int)i, ir_symbol_label(callee->op).chars, shape_text(&given).chars,
                  shape_text(&both).chars);
    if (serves_one_call(callee) && !callee->is_started && !fixes_a_size_by_bounds(&given, &both)) {
      retype(parameter, refined(type_of(parameter), &both));
      convert_operand(call, i, type_of(parameter));
    }
  }
  return true;
}

static bool infer_call(Inference *inference, MlirOperation call) {
  Function *callee = find_function(inference, ir_attribute(call, "callee"));
  if (!callee)
    return true;
  if (inference->depth > MAX_CALL_DEPTH && !callee->is_started)
    return FAIL(&inference->error, "calls nest deeper than the limit of %d", MAX_CALL_DEPTH);
  if (!pass_arguments(inference, call, callee) || !infer_function(inference, callee))
    return false;
  // A call that closes a cycle has been passed already when the callee's results are known.
  if (!callee->results)
    callee->other_uses++;
  for (intptr_t i = 0; callee->results && i < mlirOperationGetNumResults(call); i++) {
    Value result = mlirOperationGetResult(call, i);
    retype(result, mlirFunctionTypeGetResult(ir_function_type(callee->op), i));
    if (!believe(inference, result, &callee->results[i]))
      return false;
  }
  return true;
}

static bool infer_dequantize(Inference *inference, Value result, const Dequantize *op) {
  Shape operands[QUANTISED_PARTS] = {0}, shape = value_shape(result);
  for (int part = 0; part < QUANTISED_PARTS; part++)
    if (op->operands[part].ptr)
      operands[part] = believed(inference, op->operands[part]);
  if (!dequantize_infer(op, operands, &shape, &inference->error))
    return false;
  retype(result, refined(type_of(result), &shape));
  return true;
}

static bool infer_op(Inference *inference, MlirOperation op) {
  GatherOp gather;
  if (op_decode(op, &gather))
    return infer_gather(inference, op, &gather);
  Dequantize dequantize;
  if (dequantize_decode(op, &dequantize))
    return infer_dequantize(inference, ir_result(op), &dequantize);
  if (ir_is(op, "tensor.cast"))
    return infer_cast(inference, op);
  return !is_own_call(inference, op) || infer_call(inference, op);
}

static bool infer_under(Inference *inference, MlirOperation root) {
  for (MlirOperation op = root; op.ptr; op = ir_next_under(root, op)) {
    if (infer_op(inference, op))
      continue;
    if (inference->error.text.length)
      ir_report(op, &inference->error);
    inference->error.text.length = 0;
    return false;
  }
  return true;
}

static bool returns(MlirBlock block) { return ir_is(mlirBlockGetTerminator(block), "func.return"); }

// Nothing checks the bounds in a function's result type, so only the returned values count.
static MlirType refine_result(Inference *inference, Function *function, intptr_t which) {
  MlirType type = mlirFunctionTypeGetResult(ir_function_type(function->op), which);
  Shape *hull = &function->results[which];
  bool is_first = true;
  *hull = type_shape(type);
  FOR_EACH_BLOCK(block, function->op)
    if (returns(block)) {
      Shape shape = believed(inference, ir_operand(mlirBlockGetTerminator(block), which));
      if (is_first)
        *hull = shape;
      shape_join(hull, &shape);
      is_first = false;
    }
  if (function->other_uses)
    return type;
  type = refined(type, hull);
  FOR_EACH_BLOCK(block, function->op)
    if (returns(block))
      convert_operand(mlirBlockGetTerminator(block), which, type);
  return type;
}

static bool refine_signature(Inference *inference, Function *function) {
  MlirBlock body = ir_first_block(function->op);
  intptr_t inputs = mlirBlockGetNumArguments(body);
  intptr_t results = mlirFunctionTypeGetNumResults(ir_function_type(function->op));
  MlirType *types = calloc(inputs + results + 1, sizeof *types);
  function->results = calloc(results + 1, sizeof(Shape));
  bool ok = (types && function->results) || FAIL_FOR_MEMORY(&inference->error);
  for (intptr_t i = 0; ok && i < inputs + results; i++)
    types[i] = i < inputs ? type_of(mlirBlockGetArgument(body, i))
                          : refine_result(inference, function, i - inputs);
  if (ok)
    mlirOperationSetAttributeByName(
        function->op, ir_string("function_type"),
        mlirTypeAttrGet(mlirFunctionTypeGet(mlirOperationGetContext(function->op), inputs, types,
                                            results, types + inputs)));
  free(types);
  return ok;
}

static bool infer_function(Inference *inference, Function *function) {
  if (function->is_started)
    return true;
  function->is_started = true;
  inference->depth++;
  bool ok = infer_under(inference, function->op) && refine_signature(inference, function);
  inference->depth--;
  return ok;
}

static void count_references(Inference *inference, MlirAttribute attribute, bool is_call) {
  Function *function =
      mlirAttributeIsASymbolRef(attribute) ? find_function(inference, attribute) : NULL;
  if (function)
    ++*(is_call ? &function->calls : &function->other_uses);
  for (intptr_t i = 0;
       mlirAttributeIsAArray(attribute) && i < mlirArrayAttrGetNumElements(attribute); i++)
    count_references(inference, mlirArrayAttrGetElement(attribute, i), false);
}

static void count_uses(Inference *inference) {
  MlirOperation module = inference->module;
  for (MlirOperation op = ir_next_under(module, module); op.ptr;
       op = ir_is(op, "builtin.module") ? ir_next_beyond(module, op) : ir_next_under(module, op))
    for (intptr_t i = 0; !ir_in_dialect(op, "gather") && i < mlirOperationGetNumAttributes(op); i++)
      count_references(inference, mlirOperationGetAttribute(op, i).attribute,
                       is_own_call(inference, op));
}

static void erase_unused_casts(MlirOperation root) {
  FOR_EACH_BLOCK(block, root)
    for (MlirOperation op = shim_last_op(block), previous; op.ptr; op = previous) {
      previous = shim_previous_op(op);
      erase_unused_casts(op);
      if (ir_is(op, "tensor.cast") && is_removable(op))
        mlirOperationDestroy(op);
    }
}

static void release_function(void *function) { free(((Function *)function)->results); }

static bool is_defined_function(MlirOperation op) {
  return ir_is(op, "func.func") && ir_first_block(op).ptr;
}

// A function that serves one call waits for it, to learn of its arguments.
static bool infer_top_level(Inference *inference, MlirOperation op, bool is_second_round) {
  if (!is_defined_function(op))
    return is_second_round ||
           (ir_is(op, "builtin.module") ? infer_shapes(op) : infer_under(inference, op));
  Function *function = table_find(&inference->functions, ir_attribute(op, "sym_name").ptr);
  return (serves_one_call(function) && !is_second_round) || infer_function(inference, function);
}

static bool infer_module(Inference *inference) {
  MlirBlock body = ir_first_block(inference->module);
  bool ok = true;
  FOR_EACH_OP(op, body) {
    if (!is_defined_function(op))
      continue;
    Function *function = table_add(&inference->functions, ir_attribute(op, "sym_name").ptr);
    ok = ok && (function || FAIL_FOR_MEMORY(&inference->error));
    if (function)
      function->op = op;
  }
  count_uses(inference);
  for (int round = 0; round < 2; round++)
    FOR_EACH_OP(op, body)
      ok = ok && infer_top_level(inference, op, round == 1);
  return ok;
}

// A pass on any other op must not change what lies outside it, so signatures stay.
bool infer_shapes(MlirOperation root) {
  Inference inference = {
      .module = root, .functions = TABLE_OF(Function), .shapes = TABLE_OF(Shape)};
  bool ok =
      ir_is(root, "builtin.module") ? infer_module(&inference) : infer_under(&inference, root);
  if (inference.error.text.length)
    ir_report(root, &inference.error);
  erase_unused_casts(root);
  table_destroy(&inference.functions, release_function);
  table_destroy(&inference.shapes, NULL);
  return ok;
}
