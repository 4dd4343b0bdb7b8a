#include "dialect/calls.h"

#include "dialect/shape.h"

typedef struct {
  bool is_entered, is_done;
  int64_t depth;
  int64_t ops, copied_ops; // with its calls inlined, and how many of those are its callees'
} Extent;

Calls calls_create(MlirOperation module) {
  return (Calls){.module = module, .symbols = TABLE_OF(MlirOperation), .extents = TABLE_OF(Extent)};
}

void calls_destroy(Calls *calls) {
  table_destroy(&calls->symbols, NULL);
  table_destroy(&calls->extents, NULL);
}

static bool index_symbols(Calls *calls) {
  FOR_EACH_OP(op, ir_first_block(calls->module)) {
    MlirAttribute name = ir_attribute(op, "sym_name");
    if (!name.ptr)
      continue;
    MlirOperation *symbol = table_add(&calls->symbols, name.ptr);
    if (!symbol)
      return false;
    *symbol = op;
  }
  return true;
}

MlirOperation calls_find(Calls *calls, MlirAttribute name) {
  calls->is_indexed = calls->is_indexed || index_symbols(calls);
  if (!calls->is_indexed) // a search needs no memory
    return ir_lookup(calls->module, mlirStringAttrGetValue(name));
  const MlirOperation *symbol = table_find(&calls->symbols, name.ptr);
  return symbol ? *symbol : (MlirOperation){0};
}

MlirOperation calls_callee(Calls *calls, MlirOperation call) {
  return calls_find(calls, ir_referenced_name(ir_attribute(call, "callee")));
}

static const Extent *measure(Calls *calls, MlirOperation function, MlirOperation from, int depth,
                             Error *error);

static bool add_op(Calls *calls, MlirOperation op, int depth, Extent *extent, Error *error) {
  // The calls beside it would name another module's symbols.
  if (ir_is(op, "func.func"))
    return FAIL_AT(error, op, "a function inside a function is not supported");
  extent->ops++;
  if (ir_is(op, "func.call")) {
    const Extent *callee = measure(calls, calls_callee(calls, op), op, depth + 1, error);
    if (!callee)
      return false;
    extent->depth = max64(extent->depth, callee->depth + 1);
    extent->ops += callee->ops;
    extent->copied_ops += callee->ops;
  }
  return extent->ops <= MAX_OPS_THROUGH_CALLS ||
         FAIL_AT(error, op, "%s more than the limit of %d ops",
                 extent->copied_ops ? "the calls expand to" : "the function has",
                 MAX_OPS_THROUGH_CALLS);
}

static bool may_enter(MlirOperation function, const Extent *extent, int depth, Error *error) {
  MlirBlock body;
  if (!ir_function_body(function, &body, error))
    return false;
  if (!extent)
    return FAIL_FOR_MEMORY(error);
  if (extent->is_entered && !extent->is_done)
    return FAIL(error, "@%s calls itself, and recursion is not supported",
                ir_symbol_label(function).chars);
  return depth + extent->depth <= MAX_CALL_DEPTH ||
         FAIL(error, "calls nest deeper than the limit of %d", MAX_CALL_DEPTH);
}

// Null on failure.
static const Extent *measure(Calls *calls, MlirOperation function, MlirOperation from, int depth,
                             Error *error) {
  Extent *extent = function.ptr ? table_add(&calls->extents, function.ptr) : NULL;
  if (!may_enter(function, extent, depth, error) || !extent) {
    ir_locate(from, error);
    return NULL;
  }
  if (extent->is_done)
    return extent;
  extent->is_entered = true;
  FOR_EACH_OP_UNDER(op, function)
  if (!add_op(calls, op, depth, extent, error))
    return NULL;
  extent->is_done = true;
  return extent;
}

bool calls_check(Calls *calls, MlirOperation function, Error *error) {
  const Extent *extent = measure(calls, function, function, 0, error);
  if (!extent)
    return false;
  calls->copied_ops += extent->copied_ops;
  return calls->copied_ops <= MAX_OPS_THROUGH_CALLS ||
         FAIL_AT(error, function, "the module's calls expand to more than the limit of %d ops",
                 MAX_OPS_THROUGH_CALLS);
}

bool calls_check_one(MlirOperation function, Error *error) {
  Calls calls = calls_create(mlirOperationGetParentOperation(function));
  bool ok = calls_check(&calls, function, error);
  calls_destroy(&calls);
  return ok;
}
