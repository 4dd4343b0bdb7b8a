#include "passes/upstream/positions.h"

#include "passes/emit/tensors.h"
#include "passes/target/checks.h"

Value positions_check_element(Lowering *l, const Buffer *tensor, int first_coordinate) {
  Builder *b = l->b;
  Value position = number(b, 0);
  for (int d = 0; d < tensor->rank; d++) {
    Value i = ir_operand(l->op, first_coordinate + d);
    CHECK(l, compare(b, i, BELOW, tensor->sizes[d]),
          "position %d of dimension %d is not in [0, %d)", i, number(b, d), tensor->sizes[d]);
    position = add(b, multiply(b, position, tensor->sizes[d]), i);
  }
  return position;
}

int positions_check_slice(Lowering *l, const Buffer *large, Value *out_sizes, Access *out_access) {
  Builder *b = l->b;
  Slice slice;
  upstream_read_slice(l->op, &slice);
  Access whole = access_compact(b, large->rank, large->sizes);
  Value one = number(b, 1);
  int rank = 0;
  out_access->offset = number(b, 0);
  for (int d = 0; d < slice.rank; d++) {
    Value offset = mixed_value(b, slice.offsets[d]), size = mixed_value(b, slice.sizes[d]);
    Value stride = mixed_value(b, slice.strides[d]), limit = large->sizes[d];
    // By division, since the last position might overflow.
    Value goes_back = compare(b, stride, LESS, 0);
    Value room = choose(b, goes_back, offset, subtract(b, add(b, limit, -1), offset));
    Value length = choose(b, goes_back, subtract(b, number(b, 0), stride), stride);
    Value steps = divide(b, room, choose(b, compare(b, stride, EQUAL, 0), one, length));
    Value ends_inside =
        bit_or(b, compare(b, stride, EQUAL, 0), compare(b, add(b, size, -1), AT_MOST, steps));
    Value fits = bit_and(b, compare(b, size, GREATER, 0),
                         bit_and(b, compare(b, offset, BELOW, limit), ends_inside));
    CHECK(l, bit_or(b, compare(b, size, EQUAL, 0), fits),
          "a slice of %d from %d in steps of %d does not fit dimension %d of size %d", size, offset,
          stride, number(b, d), limit);
    out_access->offset = add(b, out_access->offset, multiply(b, offset, whole.strides[d]));
    if (slice.is_kept[d]) {
      out_sizes[rank] = size;
      out_access->strides[rank++] = multiply(b, stride, whole.strides[d]);
    }
  }
  return rank;
}

int positions_check_insertion(Lowering *l, const Buffer *small, const Buffer *large,
                              Value *out_sizes, Access *out_access) {
  int rank = positions_check_slice(l, large, out_sizes, out_access);
  check_sides(l, all_equal(l->b, rank, small->sizes, out_sizes),
              "the source has shape %s, but the slice has %s", rank, small->sizes, out_sizes);
  return rank;
}
