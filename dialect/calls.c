#include "dialect/calls.h"

#include "dialect/shape.h"
#include "dialect/table.h"

typedef struct {
  bool is_entered, is_done;
  int64_t depth, ops; // with everything that it calls
} Extent;

static bool measure_function(Table *seen, MlirOperation function, MlirLocation where, int depth,
                             Extent *out_extent, Error *error);

static bool measure_op(Table *seen, MlirOperation op, int depth, Extent *extent, Error *error) {
  extent->ops++;
  if (ir_is(op, "func.call")) {
    Extent callee;
    if (!measure_function(seen, ir_callee(op), mlirOperationGetLocation(op), depth + 1, &callee,
                          error))
      return false;
    extent->depth = max64(extent->depth, callee.depth + 1);
    extent->ops += callee.ops;
    if (extent->ops > MAX_OPS_THROUGH_CALLS)
      return FAIL_AT(error, op, "the calls expand to more than the limit of %d ops",
                     MAX_OPS_THROUGH_CALLS);
  }
  FOR_EACH_BLOCK(block, op)
    FOR_EACH_OP(inner, block)
      if (!measure_op(seen, inner, depth, extent, error))
        return false;
  return true;
}

static bool measure_function(Table *seen, MlirOperation function, MlirLocation where, int depth,
                             Extent *out_extent, Error *error) {
  MlirBlock body;
  if (!ir_function_body(function, &body, error))
    return FAIL(error, "%s%s", ir_location_text(where).chars, error->text.chars);
  Extent *extent = table_add(seen, function.ptr);
  if (!extent)
    return FAIL_FOR_MEMORY(error);
  if (extent->is_entered && !extent->is_done)
    return FAIL(error, "%s@%s calls itself, and recursion is not supported",
                ir_location_text(where).chars, ir_symbol_text(function).chars);
  if (depth + extent->depth > MAX_CALL_DEPTH)
    return FAIL(error, "%scalls nest deeper than the limit of %d", ir_location_text(where).chars,
                MAX_CALL_DEPTH);
  if (!extent->is_done) {
    extent->is_entered = true;
    if (!measure_op(seen, function, depth, extent, error))
      return false;
    extent->is_done = true;
  }
  *out_extent = *extent;
  return true;
}

bool calls_check(MlirOperation function, Error *error) {
  Table seen = TABLE_OF(Extent);
  Extent extent;
  bool ok =
      measure_function(&seen, function, mlirOperationGetLocation(function), 0, &extent, error);
  table_destroy(&seen, NULL);
  return ok;
}
