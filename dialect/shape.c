#include "dialect/shape.h"

#include <inttypes.h>

bool interval_meet(Interval *interval, Interval other) {
  Interval both = {max64(interval->low, other.low), min64(interval->high, other.high)};
  if (both.low > both.high)
    return false;
  *interval = both;
  return true;
}

Text interval_text(Interval interval) {
  Text text = {0};
  if (interval_is_exact(interval))
    text_append(&text, "%" PRId64, interval.low);
  else if (interval.high != UNBOUNDED)
    text_append(&text, "[%" PRId64 ", %" PRId64 "]", interval.low, interval.high);
  else if (interval.low > 0)
    text_append(&text, "[%" PRId64 ", ?]", interval.low);
  else
    text_append(&text, "?");
  return text;
}

Shape shape_of_rank(int rank) {
  Shape shape = {.rank = rank};
  for (int d = 0; d < rank; d++)
    shape.dims[d] = (Interval){0, UNBOUNDED};
  return shape;
}

Shape shape_of_sizes(int rank, const int64_t *sizes) {
  Shape shape = {.rank = rank};
  for (int d = 0; d < rank; d++)
    shape.dims[d] = interval_exactly(sizes[d]);
  return shape;
}

bool shape_is_static(const Shape *shape) {
  for (int d = 0; d < shape->rank; d++)
    if (!interval_is_exact(shape->dims[d]))
      return false;
  return shape->rank != UNRANKED;
}

static int64_t saturating_product(int64_t a, int64_t b) {
  int64_t product;
  return __builtin_mul_overflow(a, b, &product) ? UNBOUNDED : product;
}

Interval shape_product(const Shape *shape, int from, int to) {
  Interval product = {1, 1};
  for (int d = from; d < to; d++) {
    product.low = saturating_product(product.low, shape->dims[d].low);
    product.high = saturating_product(product.high, shape->dims[d].high);
  }
  return product;
}

bool shape_meet(Shape *shape, const Shape *other) {
  if (other->rank == UNRANKED)
    return true;
  Shape both = *other;
  if (shape->rank != UNRANKED && shape->rank != other->rank)
    return false;
  for (int d = 0; d < shape->rank; d++)
    if (!interval_meet(&both.dims[d], shape->dims[d]))
      return false;
  *shape = both;
  return true;
}

bool shape_is_within(const Shape *inner, const Shape *outer) {
  if (outer->rank != UNRANKED && inner->rank != outer->rank)
    return false;
  for (int d = 0; d < outer->rank; d++)
    if (inner->dims[d].low < outer->dims[d].low || inner->dims[d].high > outer->dims[d].high)
      return false;
  return true;
}

void shape_join(Shape *shape, const Shape *other) {
  if (shape->rank != other->rank)
    shape->rank = UNRANKED;
  for (int d = 0; d < shape->rank; d++) {
    shape->dims[d].low = min64(shape->dims[d].low, other->dims[d].low);
    shape->dims[d].high = max64(shape->dims[d].high, other->dims[d].high);
  }
}

Text shape_text(const Shape *shape) {
  Text text = {0};
  text_append(&text, shape->rank == UNRANKED ? "unranked" : "[");
  for (int d = 0; d < shape->rank; d++)
    text_append(&text, "%s%s", d ? ", " : "", interval_text(shape->dims[d]).chars);
  if (shape->rank != UNRANKED)
    text_append(&text, "]");
  return text;
}

void shape_lowest_sizes(const Shape *shape, int64_t *out_sizes) {
  for (int d = 0; d < shape->rank; d++)
    out_sizes[d] = shape->dims[d].low;
}
