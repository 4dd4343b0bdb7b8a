// Branches, sequential loops and assertions.
#include "reference/affine.h"
#include "reference/regions.h"

#include <mlir-c/IntegerSet.h>

// An `else` may be left out.
static bool run_branch(Step *step, intptr_t region) {
  MlirBlock block = region_block(step, region);
  Passed passed = {0};
  return !block.ptr || passed_finish(step, region_run(step, block, NULL, &passed), &passed);
}

static bool evaluate_execute_region(Step *step) { return run_branch(step, 0); }

static bool evaluate_if(Step *step) {
  return run_branch(step, !step_integer(step, ir_operand(step->op, 0)));
}

static bool evaluate_affine_if(Step *step) {
  MlirIntegerSet set = mlirIntegerSetAttrGetValue(ir_attribute(step->op, "condition"));
  bool holds = true;
  for (intptr_t i = 0; i < mlirIntegerSetGetNumConstraints(set); i++) {
    int64_t side = affine_evaluate_operands(step, mlirIntegerSetGetConstraint(set, i), 0,
                                            mlirIntegerSetGetNumDims(set));
    holds &= mlirIntegerSetIsConstraintEq(set, i) ? side == 0 : side >= 0;
  }
  return run_branch(step, !holds);
}

// The default region comes first.
static bool evaluate_switch(Step *step) {
  MlirAttribute cases = ir_attribute(step->op, "cases");
  int64_t wanted = step_integer(step, ir_operand(step->op, 0));
  for (intptr_t i = 0; i < mlirDenseArrayGetNumElements(cases); i++)
    if (mlirDenseI64ArrayGetElement(cases, i) == wanted)
      return run_branch(step, i + 1);
  return run_branch(step, 0);
}

// The op's last operands are what the first turn gets.
static bool run_turns(Step *step, Points *turns) {
  Passed passed;
  bool ok = passed_create(
      step, mlirOperationGetNumOperands(step->op) - mlirOperationGetNumResults(step->op), &passed);
  while (ok && points_next(turns, step))
    ok = region_run(step, region_block(step, 0), turns, &passed);
  return passed_finish(step, ok, &passed);
}

static bool evaluate_for(Step *step) {
  int bits = step_operand(step, 0)->element.bits;
  if (bits > 64)
    return FAIL_AS(step->error, ERROR_UNSUPPORTED,
                   "the reference interpreter cannot count a loop's turns in more than 64 bits");
  bool is_unsigned = ir_attribute(step->op, "unsignedCmp").ptr;
  __int128 highest = ((__int128)1 << (bits - !is_unsigned)) - 1, given[3];
  for (int i = 0; i < COUNT_OF(given); i++)
    given[i] = step_integer(step, ir_operand(step->op, i)) & (is_unsigned ? highest : -1);
  Points turns = points_of_loop(1);
  Range range = turns.ranges[0] = (Range){.from = given[0], .to = given[1], .step = given[2]};
  if (!points_check_steps(&turns, step->error))
    return false;
  __int128 count = (range.to - range.from + range.step - 1) / range.step;
  if (count > 0 && range.from + count * range.step > highest)
    return FAIL(step->error, "a loop's counter would overflow its type");
  return run_turns(step, &turns);
}

static bool evaluate_affine_for(Step *step) {
  MlirAffineMap lower = affine_map_named(step, "lowerBoundMap"),
                upper = affine_map_named(step, "upperBoundMap");
  Points turns = points_of_loop(1);
  turns.ranges[0] = (Range){
      .from = affine_extreme(step, AFFINE_GREATEST, lower, 0, 0, mlirAffineMapGetNumResults(lower)),
      .to = affine_extreme(step, AFFINE_LEAST, upper, mlirAffineMapGetNumInputs(lower), 0,
                           mlirAffineMapGetNumResults(upper)),
      .step = upstream_integer(step->op, "step")};
  return points_check_steps(&turns, step->error) && run_turns(step, &turns);
}

// The test passes on its verdict, and after it what the body or the results get.
static bool evaluate_while(Step *step) {
  Passed passed;
  bool ok = passed_create(step, 0, &passed);
  for (bool is_first = true; ok; is_first = false) {
    ok = region_run(step, region_block(step, 0), NULL, &passed);
    if (!ok || !(*tensor_at(&passed.at[0], 0) & 1) || !(is_first || points_may_go_on(step)))
      break;
    ok = region_run(step, region_block(step, 1), NULL, &passed);
  }
  return passed_finish(step, ok, &passed);
}

static bool evaluate_assert(Step *step) {
  return step_integer(step, ir_operand(step->op, 0)) ||
         FAIL(step->error, "%s", mlirStringAttrGetValue(ir_attribute(step->op, "msg")).data);
}

Evaluator control_ops_find(MlirOperation op) {
  static const NamedEvaluator OPS[] = {
      {"scf.execute_region", evaluate_execute_region},
      {"scf.if", evaluate_if},
      {"affine.if", evaluate_affine_if},
      {"scf.index_switch", evaluate_switch},
      {"scf.for", evaluate_for},
      {"affine.for", evaluate_affine_for},
      {"scf.while", evaluate_while},
      {"cf.assert", evaluate_assert},
  };
  return step_find_evaluator(op, OPS, COUNT_OF(OPS));
}
