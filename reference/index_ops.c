// The ops that give indices: affine's, and the index dialect's constants.
#include "reference/affine.h"

static bool give(Step *step, intptr_t which, int64_t index) {
  return step_define_integer(step, mlirOperationGetResult(step->op, which), index);
}

static bool evaluate_constant(Step *step) {
  return give(step, 0, upstream_integer(step->op, "value"));
}

static bool evaluate_truth(Step *step) {
  return give(step, 0, mlirBoolAttrGetValue(ir_attribute(step->op, "value")));
}

static bool evaluate_sizeof(Step *step) {
  return give(step, 0, element_of_value(ir_result(step->op)).bits);
}

// An affine.apply is the least of its one result.
static bool evaluate_map(Step *step) {
  MlirAffineMap map = affine_map_named(step, "map");
  Extreme extreme = ir_is(step->op, "affine.max") ? AFFINE_GREATEST : AFFINE_LEAST;
  return give(step, 0, affine_extreme(step, extreme, map, 0, 0, mlirAffineMapGetNumResults(map)));
}

// Reads a basis from its end, since its first size may be left out. The dynamic sizes are the op's
// last operands.
typedef struct {
  const Step *step;
  MlirAttribute sizes;
  intptr_t sizes_left, operands_left;
} Basis;

static Basis basis_of(const Step *step) {
  MlirAttribute sizes = ir_attribute(step->op, "static_basis");
  return (Basis){.step = step,
                 .sizes = sizes,
                 .sizes_left = mlirDenseArrayGetNumElements(sizes),
                 .operands_left = mlirOperationGetNumOperands(step->op)};
}

static uint64_t take_last_size(Basis *basis) {
  int64_t size = mlirDenseI64ArrayGetElement(basis->sizes, --basis->sizes_left);
  return mlirShapedTypeIsDynamicSize(size)
             ? step_integer(basis->step, ir_operand(basis->step->op, --basis->operands_left))
             : size;
}

static bool evaluate_linearize(Step *step) {
  Basis basis = basis_of(step);
  uint64_t sum = 0, stride = 1;
  for (int d = mlirDenseI32ArrayGetElement(ir_attribute(step->op, "operandSegmentSizes"), 0);
       d-- > 0;) {
    sum += stride * step_integer(step, ir_operand(step->op, d));
    stride *= d ? take_last_size(&basis) : 1;
  }
  return give(step, 0, (int64_t)sum);
}

static bool evaluate_delinearize(Step *step) {
  Basis basis = basis_of(step);
  int64_t linear = step_integer(step, ir_operand(step->op, 0)), stride = 1;
  for (intptr_t d = mlirOperationGetNumResults(step->op) - 1; d > 0; d--) {
    int64_t outer_stride = (int64_t)(stride * take_last_size(&basis));
    if (!give(step, d, affine_quotient(affine_modulo(linear, outer_stride), stride)))
      return false;
    stride = outer_stride;
  }
  bool rounds_down = stride && (__int128)linear % stride && (linear < 0) != (stride < 0);
  return give(step, 0, affine_quotient(linear, stride) - rounds_down);
}

Evaluator index_ops_find(MlirOperation op) {
  static const NamedEvaluator OPS[] = {
      {"index.constant", evaluate_constant},
      {"index.bool.constant", evaluate_truth},
      {"index.sizeof", evaluate_sizeof},
      {"affine.apply", evaluate_map},
      {"affine.min", evaluate_map},
      {"affine.max", evaluate_map},
      {"affine.linearize_index", evaluate_linearize},
      {"affine.delinearize_index", evaluate_delinearize},
  };
  return step_find_evaluator(op, OPS, COUNT_OF(OPS));
}
