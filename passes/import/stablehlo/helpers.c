#include "passes/import/stablehlo/helpers.h"

#include "dialect/shape.h"
#include "dialect/shim.h"
#include "passes/import/names.h"
#include "passes/ops/inline_calls.h"

enum { MOST_OPS = 200, FARTHEST_CALL = 6 };

typedef struct {
  Calls calls;
  Table inlined; // by function; the records are unused
} Helpers;

static bool takes_indices(MlirOperation op) {
  return foreign_is(op, "stablehlo.gather") || foreign_is(op, "stablehlo.dynamic_gather") ||
         foreign_is(op, "stablehlo.scatter");
}

typedef struct {
  int ops_left; // which also ends a recursion
  bool takes_indices;
} Survey;

// A private function of few ops, all of them StableHLO's, with those that it calls.
static bool calls_a_helper(Helpers *h, MlirOperation call, Survey *survey) {
  MlirOperation callee = calls_callee(&h->calls, call);
  MlirBlock body;
  if (!ir_function_body(callee, &body, NULL) || ir_is_public_function(callee))
    return false;
  FOR_EACH_OP_UNDER(op, callee) {
    survey->takes_indices |= takes_indices(op);
    bool is_stablehlo = mlirStringRefEqual(foreign_name(op).dialect, ir_string("stablehlo"));
    if (--survey->ops_left < 0 ||
        !(ir_is(op, "func.call") ? calls_a_helper(h, op, survey)
                                 : is_stablehlo || ir_is(op, "func.return")))
      return false;
  }
  return true;
}

static MlirOperation inline_helper(Helpers *h, MlirOperation root, MlirOperation call) {
  MlirOperation callee = calls_callee(&h->calls, call);
  table_add(&h->inlined, callee.ptr);
  return inline_call(root, call, callee, false);
}

// A call to a helper whose result reaches the indices through ops that only move or choose.
static MlirOperation find_call_behind(Helpers *h, MlirValue indices, int depth) {
  MlirOperation op = ir_producer(indices);
  if (ir_is(op, "func.call"))
    return calls_a_helper(h, op, &(Survey){.ops_left = MOST_OPS}) ? op : (MlirOperation){0};
  bool passes_on = foreign_is(op, "stablehlo.broadcast_in_dim") ||
                   foreign_is(op, "stablehlo.reshape") || foreign_is(op, "stablehlo.convert") ||
                   (depth == 0 && foreign_is(op, "stablehlo.concatenate"));
  MlirOperation found = {0};
  for (intptr_t i = 0; passes_on && depth < FARTHEST_CALL && !found.ptr &&
                       i < (depth ? 1 : MAX_RANK) && i < mlirOperationGetNumOperands(op);
       i++)
    found = find_call_behind(h, ir_operand(op, i), depth + 1);
  return found;
}

static void inline_into(Helpers *h, MlirOperation function) {
  for (MlirOperation op = ir_next_under(function, function); op.ptr;) {
    Survey survey = {.ops_left = MOST_OPS};
    if (ir_is(op, "func.call") && calls_a_helper(h, op, &survey) && survey.takes_indices) {
      op = inline_helper(h, function, op);
      continue;
    }
    MlirOperation call = takes_indices(op) && mlirOperationGetNumOperands(op) > 1
                             ? find_call_behind(h, ir_operand(op, 1), 0)
                             : (MlirOperation){0};
    if (call.ptr)
      inline_helper(h, function, call);
    else
      op = ir_next_under(function, op);
  }
}

static bool was_inlined(MlirOperation function, void *helpers) {
  return table_find(&((Helpers *)helpers)->inlined, function.ptr);
}

void stablehlo_inline_helpers(MlirOperation root, bool erases_unused) {
  if (!ir_is(root, "builtin.module"))
    return;
  Helpers h = {.calls = calls_create(root), .inlined = TABLE_OF(bool)};
  FOR_EACH_OP(function, ir_first_block(root))
    if (ir_is(function, "func.func"))
      inline_into(&h, function);
  calls_destroy(&h.calls);
  if (erases_unused && h.inlined.count > 0)
    shim_erase_unused_symbols(root, was_inlined, &h);
  table_destroy(&h.inlined, NULL);
}
