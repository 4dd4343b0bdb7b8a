#include "passes/fusion/cuts.h"

#include <string.h>

// A product of sizes, as a constant and the values that only the run tells.
typedef struct {
  uint64_t known;
  int count;
  Value unknown[2 * MAX_RANK];
} Factors;

static bool add_factor(Factors *factors, Value size, int depth) {
  int64_t known;
  MlirOperation producer = ir_producer(size);
  if (is_known(size, &known))
    factors->known *= (uint64_t)known;
  else if (ir_is(producer, "arith.muli") && depth < MAX_RANK)
    return add_factor(factors, ir_operand(producer, 0), depth + 1) &&
           add_factor(factors, ir_operand(producer, 1), depth + 1);
  else if (factors->count < COUNT_OF(factors->unknown))
    factors->unknown[factors->count++] = size;
  else
    return false;
  return true;
}

static bool factorise(const Buffer *shape, int from, int to, Factors *out_factors) {
  *out_factors = (Factors){.known = 1};
  for (int d = from; d < to; d++)
    if (!add_factor(out_factors, shape->sizes[d], 0))
      return false;
  return true;
}

static bool are_equal(const Factors *x, const Factors *y) {
  return x->known == y->known && x->count == y->count &&
         memcmp(x->unknown, y->unknown, x->count * sizeof *x->unknown) == 0;
}

static bool is_cut(const Buffer *own, int at, const Buffer *operand, int operand_at) {
  Factors x, y;
  return (factorise(own, 0, at, &x) && factorise(operand, 0, operand_at, &y) &&
          are_equal(&x, &y)) ||
         (factorise(own, at, own->rank, &x) && factorise(operand, operand_at, operand->rank, &y) &&
          are_equal(&x, &y));
}

Cuts cuts_find(const Buffer *own, const Buffer *operand) {
  Cuts cuts = {.groups = 1};
  for (int at = 1; at < own->rank; at++)
    for (int other = cuts.operand[cuts.groups - 1] + 1; other < operand->rank; other++)
      if (is_cut(own, at, operand, other)) {
        cuts.own[cuts.groups] = at;
        cuts.operand[cuts.groups++] = other;
        break;
      }
  cuts.own[cuts.groups] = own->rank;
  cuts.operand[cuts.groups] = operand->rank;
  return cuts;
}
