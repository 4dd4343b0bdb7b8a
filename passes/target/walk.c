#include "passes/target/walk.h"

#include "passes/target/buffers.h"

Access access_compact(Builder *b, int rank, const Value *sizes) {
  Access access = {.offset = number(b, 0)};
  for (int d = rank - 1; d >= 0; d--)
    access.strides[d] =
        d == rank - 1 ? number(b, 1) : multiply(b, access.strides[d + 1], sizes[d + 1]);
  return access;
}

Value access_is_compact(Builder *b, const Access *access, int rank, const Value *sizes) {
  return all_equal(b, rank, access->strides, access_compact(b, rank, sizes).strides);
}

// Whether `value` is, by its construction, x * y.
static bool is_product(Value value, Value x, Value y) {
  int64_t known, left, right;
  if (is_known(value, &known) && is_known(x, &left))
    return left == 0 ? known == 0
                     : is_known(y, &right) && (uint64_t)left * right == (uint64_t)known;
  if (is_exactly(x, 1) || is_exactly(y, 1))
    return mlirValueEqual(value, is_exactly(x, 1) ? y : x);
  MlirOperation producer = ir_producer(value);
  return ir_is(producer, "arith.muli") && mlirValueEqual(ir_operand(producer, 0), x) &&
         mlirValueEqual(ir_operand(producer, 1), y);
}

Joins access_joins(const Access *access, int rank, const Value *sizes) {
  Joins joins = 0;
  for (int d = 0; d + 1 < rank; d++)
    joins |= (Joins)is_product(access->strides[d], access->strides[d + 1], sizes[d + 1]) << d;
  return joins;
}

static Value view_words(Builder *b, const Buffer *buffer, int word_bytes) {
  return view(b, buffer->bytes, int_type(b, 8 * word_bytes),
              divide(b, buffer_size_in_bytes(b, buffer), word_bytes));
}

// An element of several words adds a dimension.
static Access in_words(Builder *b, const Access *access, int rank, int words) {
  Access scaled = {.offset = multiply(b, access->offset, words)};
  for (int d = 0; d < rank; d++)
    scaled.strides[d] = multiply(b, access->strides[d], words);
  scaled.strides[rank] = number(b, 1);
  return scaled;
}

void walk_move(Lowering *l, int rank, const Value *sizes, const Buffer *to, const Access *to_access,
               const Buffer *from, const Access *from_access) {
  Builder *b = l->b;
  int word_bytes = (int)min64(to->element.part_bytes, sizeof(int64_t));
  int words = to->element.bytes / word_bytes;
  Access written = in_words(b, to_access, rank, words),
         read = in_words(b, from_access, rank, words);
  Value extents[MAX_LOOPS], at[MAX_LOOPS];
  for (int d = 0; d < rank; d++)
    extents[d] = sizes[d];
  if (words > 1 || rank == 0)
    extents[rank++] = number(b, words);
  Joins joins = access_joins(&written, rank, extents) & access_joins(&read, rank, extents);
  int first_column = joins_last_run(joins, rank);
  Value target = view_words(b, to, word_bytes), source = view_words(b, from, word_bytes);
  Grid grid = {.rows = product(b, extents, 0, first_column),
               .columns = product(b, extents, first_column, rank)};
  EMIT_GRID(l, "move", grid) {
    split_position(b, grid.row, extents, joins, 0, first_column, at);
    split_position(b, grid.column, extents, joins, first_column, rank, at);
    store(b, load(b, source, access_position(b, &read, rank, at), 0), target,
          access_position(b, &written, rank, at));
  }
}

void walk_copy(Lowering *l, const Buffer *to, const Buffer *from) {
  Value count = buffer_count(l->b, to);
  Access all = access_compact(l->b, 1, &count);
  walk_move(l, 1, &count, to, &all, from, &all);
}

void walk_fill(Lowering *l, const Buffer *to, const Buffer *from) {
  Value count = buffer_count(l->b, to), zero = number(l->b, 0);
  Access all = access_compact(l->b, 1, &count), first = {zero, {zero}};
  walk_move(l, 1, &count, to, &all, from, &first);
}
