#include "lib/compiler/rounding.h"

#include "dialect/calls.h"
#include "reference/number.h"
#include "reference/slices.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

// A float value whose bits reach the result.
typedef struct Source {
  MlirValue value;
  struct Source *next;
} Source;

typedef struct {
  Calls calls;
  Table seen; // from value to Source
  Source *waiting;
} Search;

static void add_source(Search *search, MlirValue value) {
  if (!ir_producer(value).ptr || element_of_value(value).kind != ELEMENT_FLOAT)
    return;
  Source *source = table_add(&search->seen, value.ptr);
  if (!source || source->value.ptr)
    return;
  *source = (Source){.value = value, .next = search->waiting};
  search->waiting = source;
}

static void add_operands(Search *search, MlirOperation op) {
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++)
    add_source(search, ir_operand(op, i));
}

static MlirValue returned(MlirOperation function, intptr_t result) {
  return ir_operand(mlirBlockGetTerminator(ir_first_block(function)), result);
}

// A region's arguments need no search: each comes from an operand or from a terminator.
static void add_yielded(Search *search, MlirOperation op) {
  FOR_EACH_BLOCK(block, op) {
    MlirOperation end = mlirBlockGetTerminator(block);
    for (MlirOperation giver = end; giver.ptr; giver = ir_next_under(end, giver))
      add_operands(search, giver);
  }
}

// Adds what the value copies. False if it is computed instead.
static bool follow_copy(Search *search, MlirValue value) {
  MlirOperation producer = ir_producer(value);
  GatherOp op;
  if (op_decode(producer, &op)) {
    add_source(search, op.operands[ROLE_DATA]);
    return op_copies(&op);
  }
  add_operands(search, producer);
  add_yielded(search, producer);
  if (ir_is(producer, "func.call")) {
    add_source(search, returned(calls_callee(&search->calls, producer),
                                mlirOpResultGetResultNumber(value)));
    return true;
  }
  return ir_in_dialect(producer, "tensor") || ir_in_dialect(producer, "scf") ||
         ir_is(producer, "affine.for") || ir_is(producer, "affine.if") ||
         ir_is(producer, "arith.constant") || ir_is(producer, "linalg.transpose") ||
         ir_is(producer, "linalg.broadcast");
}

bool rounding_is_computed(MlirOperation function, int result) {
  Search search = {.calls = calls_create(mlirOperationGetParentOperation(function)),
                   .seen = TABLE_OF(Source)};
  add_source(&search, returned(function, result));
  bool is_copy = true;
  while (is_copy && search.waiting) {
    MlirValue value = search.waiting->value;
    search.waiting = search.waiting->next;
    is_copy = follow_copy(&search, value);
  }
  table_destroy(&search.seen, NULL);
  calls_destroy(&search.calls);
  return !is_copy;
}

double rounding_magnitude(Number number) {
  return (isfinite(number.real) ? fabs(number.real) : 0) +
         (isfinite(number.imaginary) ? fabs(number.imaginary) : 0);
}

static void use_magnitudes(Tensor *operand, Tensor *storage) {
  tensor_destroy(storage);
  if (!tensor_create_dense_copy(operand, storage, NULL))
    return;
  for (int64_t i = 0, count = tensor_count(storage); i < count; i++)
    number_set(storage, i, (Number){.real = rounding_magnitude(number_at(storage, i))});
  *operand = tensor_borrow(storage);
}

static int compare_sources(const void *a, const void *b) {
  int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
  return (left > right) - (left < right);
}

static int64_t longest_bag(const Evaluation *e) {
  const Tensor *offsets = &e->operands[ROLE_OFFSETS];
  if (!op_has(e->op, ROLE_OFFSETS))
    return max64(e->operands[ROLE_INDICES].sizes[1], 1);
  int64_t longest = 1, count = tensor_count(&e->operands[ROLE_INDICES]);
  for (int64_t i = 1; i < tensor_count(offsets); i++) {
    int64_t from = number_index_at(offsets, i - 1), to = number_index_at(offsets, i);
    if (0 <= from && from <= to && to <= count)
      longest = max64(longest, to - from);
  }
  return longest;
}

// The most slices that meet in one sum.
static int64_t most_terms(const Evaluation *e) {
  Slices slices;
  if (op_has_bags(e->op))
    return e->op->kind->action == ACTION_BAG && e->op->reduction != REDUCE_MAX ? longest_bag(e) : 1;
  if (!slices_create(e, &slices, NULL))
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
  double terms = (double)most_terms(e) + e->op->accumulates;
  rounding->steps += terms * roundoff(&sum) + roundoff(&source->element);
  rounding->smallest += terms * (sum.bits == 64 ? DBL_MIN : FLT_MIN);
  use_magnitudes(source, &rounding->magnitudes[0]);
  if (e->op->accumulates)
    use_magnitudes(&e->operands[ROLE_DATA], &rounding->magnitudes[1]);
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
