#include "passes/llvm/switches.h"

#include "passes/emit/tensors.h"

#include <stdlib.h>

typedef struct {
  MlirOperation op;
  Value chosen; // the number of the region that runs
  MlirType *types;
  Value *results; // room to work in
  intptr_t count;
} Switch;

// Makes a region run the chosen one of the switch's regions [first, end).
static void fill(Builder *b, const Switch *s, MlirRegion region, intptr_t first, intptr_t end) {
  if (end - first == 1) {
    mlirRegionTakeBody(region, mlirOperationGetRegion(s->op, first));
    return;
  }
  intptr_t middle = (first + end) / 2;
  builder_move_to_end(b, mlirRegionGetFirstBlock(region));
  MlirOperation fork = CREATE(b, "scf.if", .operands = {compare(b, s->chosen, LESS, middle)},
                              .types = s->types, .type_count = s->count, .regions = 2);
  for (intptr_t i = 0; i < s->count; i++)
    s->results[i] = mlirOperationGetResult(fork, i);
  CREATE(b, "scf.yield", .more = s->results, .more_count = s->count);
  fill(b, s, mlirOperationGetRegion(fork, 0), first, middle);
  fill(b, s, mlirOperationGetRegion(fork, 1), middle, end);
}

// The default is region 0, and the cases follow it.
static bool replace(MlirOperation op) {
  Builder b = builder_before(op);
  Switch s = {.op = op, .chosen = number(&b, 0), .count = mlirOperationGetNumResults(op)};
  s.types = calloc(s.count, sizeof *s.types);
  s.results = calloc(s.count, sizeof *s.results);
  bool ok = s.types && s.results;
  if (ok) {
    intptr_t regions = mlirOperationGetNumRegions(op);
    for (intptr_t i = 1; i < regions; i++) {
      int64_t label = mlirDenseI64ArrayGetElement(ir_attribute(op, "cases"), i - 1);
      s.chosen = choose(&b, compare(&b, ir_operand(op, 0), EQUAL, label), number(&b, i), s.chosen);
    }
    for (intptr_t i = 0; i < s.count; i++)
      s.types[i] = type_of(mlirOperationGetResult(op, i));
    MlirOperation whole =
        CREATE(&b, "scf.execute_region", .types = s.types, .type_count = s.count, .regions = 1);
    fill(&b, &s, mlirOperationGetRegion(whole, 0), 0, regions);
    for (intptr_t i = 0; i < s.count; i++)
      mlirValueReplaceAllUsesOfWith(mlirOperationGetResult(op, i),
                                    mlirOperationGetResult(whole, i));
    mlirOperationDestroy(op);
  }
  free(s.types);
  free(s.results);
  Error error;
  return ok || FAIL_FOR_MEMORY(&error) || ir_report(op, &error);
}

bool switches_replace_by_ifs(MlirOperation root) {
  FOR_EACH_BLOCK(block, root)
    FOR_EACH_OP(op, block)
      if (!switches_replace_by_ifs(op) ||
          (ir_is(op, "scf.index_switch") && touches_tensors(op) && !replace(op)))
        return false;
  return true;
}
