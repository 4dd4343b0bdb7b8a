#include "lib/compiler/rounding.h"

#include "dialect/table.h"
#include "reference/number.h"
#include "reference/slices.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static bool is_computed(MlirValue value, Table *seen);

static bool has_computed_operand(MlirOperation op, Table *seen) {
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++)
    if (is_computed(ir_operand(op, i), seen))
      return true;
  return false;
}

static bool is_computed(MlirValue value, Table *seen) {
  MlirOperation producer = ir_producer(value);
  GatherOp op;
  if (!producer.ptr || element_of_value(value).kind != ELEMENT_FLOAT ||
      table_find(seen, value.ptr) || !table_add(seen, value.ptr))
    return false;
  if (op_decode(producer, &op))
    return !op_copies(&op) || is_computed(op.operands[ROLE_DATA], seen);
  if (ir_is(producer, "func.call")) {
    MlirOperation end = mlirBlockGetTerminator(ir_first_block(ir_callee(producer)));
    return is_computed(ir_operand(end, mlirOpResultGetResultNumber(value)), seen) ||
           has_computed_operand(producer, seen);
  }
  bool moves = ir_in_dialect(producer, "tensor") || ir_is(producer, "arith.constant") ||
               ir_is(producer, "linalg.transpose") || ir_is(producer, "linalg.broadcast");
  return !moves || has_computed_operand(producer, seen);
}

bool rounding_is_computed(MlirOperation function, int result) {
  Table seen = TABLE_OF(bool);
  bool found =
      is_computed(ir_operand(mlirBlockGetTerminator(ir_first_block(function)), result), &seen);
  table_destroy(&seen, NULL);
  return found;
}

static void use_magnitudes(Tensor *operand, Tensor *storage) {
  tensor_destroy(storage);
  if (!tensor_create_dense_copy(operand, storage, NULL))
    return;
  for (int64_t i = 0, count = tensor_count(storage); i < count; i++) {
    Number number = number_at(storage, i);
    number_set(storage, i, (Number){0, fabs(number.real) + fabs(number.imaginary), 0});
  }
  *operand = tensor_borrow(storage);
}

static int compare_sources(const void *a, const void *b) {
  int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
  return (left > right) - (left < right);
}

// The most slices that meet in one sum. A bag's are added in order on every back end.
static int64_t most_terms(const Evaluation *e) {
  Slices slices;
  if (op_has_bags(e->op) || !slices_create(e, &slices, NULL))
    return 1;
  int64_t *sources = calloc(slices.count + 1, sizeof *sources), most = 1;
  for (int64_t i = 0; sources && i < slices.count; i++)
    sources[i] = slices_source(&slices, i);
  if (sources)
    qsort(sources, slices.count, sizeof *sources, compare_sources);
  for (int64_t i = 0, first = 0; sources && i < slices.count; i++) {
    first = sources[i] == sources[first] ? first : i;
    most = sources[i] == NOWHERE ? most : max64(most, i - first + 1);
  }
  free(sources);
  slices_destroy(&slices);
  return most;
}

static double roundoff(const Element *element) {
  return ldexp(1, -element->format.mantissa_bits - 1);
}

void rounding_observe(void *context, Evaluation *e) {
  Rounding *rounding = context;
  Tensor *source = &e->operands[op_source_role(e->op)];
  if (op_copies(e->op) || source->element.kind != ELEMENT_FLOAT)
    return;
  Element sum = number_sum_element(&source->element);
  double terms = (double)most_terms(e);
  rounding->steps += terms * roundoff(&sum) + roundoff(&source->element);
  rounding->smallest += terms * (sum.bits == 64 ? DBL_MIN : FLT_MIN);
  use_magnitudes(source, &rounding->magnitudes[0]);
  if (op_has(e->op, ROLE_WEIGHTS))
    use_magnitudes(&e->operands[ROLE_WEIGHTS], &rounding->magnitudes[1]);
}

// Each of two orders is within steps * magnitude of the exact sum. A GPU's division may be off by
// three units in the last place.
double rounding_bound(const Rounding *rounding, const Element *element, double magnitude) {
  enum { DIVISION_ROUNDOFFS = 6 };
  Element sum = number_sum_element(element);
  double least_step = ldexp(1, 1 - element->format.bias - element->format.mantissa_bits);
  return (2 * rounding->steps + DIVISION_ROUNDOFFS * roundoff(&sum)) * magnitude +
         rounding->smallest + least_step;
}

void rounding_destroy(Rounding *rounding) {
  for (int i = 0; i < COUNT_OF(rounding->magnitudes); i++)
    tensor_destroy(&rounding->magnitudes[i]);
}
