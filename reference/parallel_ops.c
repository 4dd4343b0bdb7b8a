// Loops whose turns may run in any order. Here they run in row-major order, as compiled code's do.
#include "dialect/support.h"
#include "reference/affine.h"
#include "reference/number.h"
#include "reference/regions.h"

#include <math.h>

static bool create_turns(Step *step, intptr_t loops, Points *out_turns) {
  *out_turns = points_of_loop((int)loops);
  return loops <= MAX_RANK || FAIL_AS(step->error, ERROR_UNSUPPORTED,
                                      "%d loops are past the limit of %d", (int)loops, MAX_RANK);
}

// `finish` does what the terminator says, while the turn's values are there.
static bool run_turns(Step *step, Points *turns, Passed *shared,
                      bool (*finish)(Step *step, MlirOperation terminator)) {
  MlirBlock body = region_block(step, 0);
  MlirOperation terminator;
  bool ok = points_check_steps(turns, step->error);
  while (ok && points_next(turns, step)) {
    ok = region_enter(step, body, turns, shared, &terminator) && finish(step, terminator);
    region_leave(step, body);
  }
  return ok;
}

static Tensor *result_so_far(const Step *step, intptr_t which) {
  return table_find(step->values, mlirOperationGetResult(step->op, which).ptr);
}

static bool insert_slices(Step *step, MlirOperation terminator) {
  FOR_EACH_OP(op, ir_first_block(terminator)) {
    Step insertion = *step;
    insertion.op = op;
    if (!tensor_ops_insert_in_place(&insertion))
      return step_locate(&insertion);
  }
  return true;
}

static bool evaluate_forall(Step *step) {
  Mixed from[MAX_RANK], to[MAX_RANK], steps[MAX_RANK];
  Points turns;
  intptr_t next = 0;
  if (!create_turns(step, mlirDenseArrayGetNumElements(ir_attribute(step->op, "staticStep")),
                    &turns))
    return false;
  upstream_read_list(step->op, "staticLowerBound", &next, from);
  upstream_read_list(step->op, "staticUpperBound", &next, to);
  upstream_read_list(step->op, "staticStep", &next, steps);
  for (int d = 0; d < turns.rank; d++)
    turns.ranges[d] = (Range){.from = step_resolve(step, from[d]),
                              .to = step_resolve(step, to[d]),
                              .step = step_resolve(step, steps[d])};
  Passed shared;
  bool ok = passed_create(step, next, &shared);
  for (int i = 0; ok && i < shared.count; i++) {
    ok = step_copy_to_result(step, i, &shared.at[i]);
    if (ok)
      shared.at[i] = tensor_borrow(result_so_far(step, i));
  }
  ok = ok && run_turns(step, &turns, &shared, insert_slices);
  passed_destroy(&shared);
  return ok;
}

static bool reduce_by_regions(Step *step, MlirOperation terminator) {
  Step reduction = *step;
  reduction.op = terminator;
  bool ok = true;
  for (int i = 0; ok && i < mlirOperationGetNumOperands(terminator); i++) {
    Tensor pair[] = {tensor_borrow(result_so_far(step, i)),
                     tensor_borrow(step_operand(&reduction, i))},
           reduced;
    MlirBlock block = region_block(&reduction, i);
    MlirOperation end;
    ok = region_enter(step, block, NULL, &(Passed){.count = COUNT_OF(pair), .at = pair}, &end) &&
         tensor_create_dense_copy(step_value(step, ir_operand(end, 0)), &reduced, step->error);
    region_leave(step, block);
    if (ok) {
      tensor_destroy(result_so_far(step, i));
      *result_so_far(step, i) = reduced;
    }
  }
  return ok;
}

// The operands are the lower bounds, the upper bounds, the steps and the initial values.
static bool evaluate_parallel(Step *step) {
  intptr_t loops = mlirBlockGetNumArguments(region_block(step, 0));
  Points turns;
  if (!create_turns(step, loops, &turns))
    return false;
  for (int d = 0; d < loops; d++)
    turns.ranges[d] = (Range){.from = step_integer(step, ir_operand(step->op, d)),
                              .to = step_integer(step, ir_operand(step->op, loops + d)),
                              .step = step_integer(step, ir_operand(step->op, 2 * loops + d))};
  Passed initial;
  return passed_finish(step, passed_create(step, 3 * loops, &initial), &initial) &&
         run_turns(step, &turns, NULL, reduce_by_regions);
}

typedef struct {
  const char *op;
  Number identity;
  bool flips_sign_bit; // of the identity, whose place depends on the type
} Reduction;

// In the order of arith's AtomicRMWKind. Its `assign` reduces nothing.
static const Reduction REDUCTIONS[] = {
    {.op = "arith.addf"},
    {.op = "arith.addi"},
    {.op = "arith.andi", .identity.integer = UINT64_MAX},
    {.op = NULL},
    {.op = "arith.maximumf", .identity.real = -INFINITY},
    {.op = "arith.maxnumf", .identity.real = NAN},
    {.op = "arith.maxsi", .flips_sign_bit = true},
    {.op = "arith.maxui"},
    {.op = "arith.minimumf", .identity.real = INFINITY},
    {.op = "arith.minnumf", .identity.real = NAN},
    {.op = "arith.minsi", .identity.integer = UINT64_MAX, .flips_sign_bit = true},
    {.op = "arith.minui", .identity.integer = UINT64_MAX},
    {.op = "arith.mulf", .identity.real = 1},
    {.op = "arith.muli", .identity.integer = 1},
    {.op = "arith.ori"},
    {.op = "arith.xori"},
};

static const Reduction *reduction_of(const Step *step, intptr_t result) {
  return &REDUCTIONS[mlirIntegerAttrGetValueInt(
      mlirArrayAttrGetElement(ir_attribute(step->op, "reductions"), result))];
}

static bool reduce_by_kinds(Step *step, MlirOperation terminator) {
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(terminator); i++)
    arith_ops_apply(reduction_of(step, i)->op, result_so_far(step, i), 0,
                    step_value(step, ir_operand(terminator, i)), 0);
  return true;
}

static bool start_reduction(Step *step, int which) {
  const Reduction *reduction = reduction_of(step, which);
  MlirValue value = mlirOperationGetResult(step->op, which);
  Element element = element_of_value(value);
  if (!reduction->op || mlirTypeIsAShaped(mlirValueGetType(value)) ||
      !(support_class(&element) & (INTEGERS | FLOATS | NARROW_FLOATS)))
    return FAIL_AS(step->error, ERROR_UNSUPPORTED,
                   "the reference interpreter cannot run reduction %d of this 'affine.parallel'",
                   which);
  Number identity = reduction->identity;
  identity.integer ^= (uint64_t)reduction->flips_sign_bit << (element.bits - 1);
  Tensor *result = step_create_result(step, which, 0, NULL);
  if (result)
    number_set(result, 0, identity);
  return result;
}

// Each loop's bound is the extreme of its group of the map's results.
static bool evaluate_affine_parallel(Step *step) {
  MlirAffineMap lower = affine_map_named(step, "lowerBoundsMap"),
                upper = affine_map_named(step, "upperBoundsMap");
  MlirAttribute steps = ir_attribute(step->op, "steps");
  Points turns;
  if (!create_turns(step, mlirArrayAttrGetNumElements(steps), &turns))
    return false;
  for (int d = 0, lows = 0, highs = 0; d < turns.rank; d++) {
    int low_end =
        lows + mlirDenseElementsAttrGetInt32Value(ir_attribute(step->op, "lowerBoundsGroups"), d);
    int high_end =
        highs + mlirDenseElementsAttrGetInt32Value(ir_attribute(step->op, "upperBoundsGroups"), d);
    turns.ranges[d] =
        (Range){.from = affine_extreme(step, AFFINE_GREATEST, lower, 0, lows, low_end),
                .to = affine_extreme(step, AFFINE_LEAST, upper, mlirAffineMapGetNumInputs(lower),
                                     highs, high_end),
                .step = mlirIntegerAttrGetValueInt(mlirArrayAttrGetElement(steps, d))};
    lows = low_end;
    highs = high_end;
  }
  for (int i = 0; i < mlirOperationGetNumResults(step->op); i++)
    if (!start_reduction(step, i))
      return false;
  return run_turns(step, &turns, NULL, reduce_by_kinds);
}

Evaluator parallel_ops_find(MlirOperation op) {
  static const NamedEvaluator OPS[] = {
      {"scf.forall", evaluate_forall},
      {"scf.parallel", evaluate_parallel},
      {"affine.parallel", evaluate_affine_parallel},
  };
  return step_find_evaluator(op, OPS, COUNT_OF(OPS));
}
