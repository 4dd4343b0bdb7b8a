#include "passes/target/walk.h"

#include "passes/target/buffers.h"

Access access_compact(Builder *b, int rank, const Value *sizes) {
  Access access = {.offset = number(b, 0)};
  for (int d = rank - 1; d >= 0; d--)
    access.strides[d] =
        d == rank - 1 ? number(b, 1) : multiply(b, access.strides[d + 1], sizes[d + 1]);
  return access;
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

static bool continues_into_next(const Walk *walk, int d) {
  for (int i = 0; i < walk->count; i++)
    if (!is_product(walk->accesses[i].strides[d], walk->accesses[i].strides[d + 1],
                    walk->sizes[d + 1]))
      return false;
  return true;
}

void walk_prepare(Builder *b, Walk *walk) {
  int first = (int)max64(walk->rank - 1, walk->least_column_dimension);
  while (first > walk->least_column_dimension && continues_into_next(walk, first - 1))
    first--;
  walk->row_rank = first;
  walk->grid = (Grid){.rows = product(b, walk->sizes, 0, first),
                      .columns = product(b, walk->sizes, first, walk->rank)};
}

Value walk_row_start(Builder *b, const Walk *walk, int access) {
  const Access *through = &walk->accesses[access];
  Value position = through->offset, rest = walk->grid.row;
  for (int d = walk->row_rank - 1; d >= 0; d--) {
    Value outer = d ? divide(b, rest, walk->sizes[d]) : number(b, 0);
    Value coordinate = subtract(b, rest, multiply(b, outer, walk->sizes[d]));
    position = add(b, position, multiply(b, coordinate, through->strides[d]));
    rest = outer;
  }
  return position;
}

Value walk_position(Builder *b, const Walk *walk, int access) {
  Value start = walk_row_start(b, walk, access);
  if (walk->row_rank == walk->rank)
    return start;
  return add(b, start,
             multiply(b, walk->grid.column, walk->accesses[access].strides[walk->rank - 1]));
}

static Value view_words(Builder *b, const Buffer *buffer, int word_bytes) {
  return view(b, buffer->bytes, int_type(b, 8 * word_bytes),
              divide(b, buffer_size_in_bytes(b, buffer), word_bytes));
}

void walk_move(Lowering *l, int rank, const Value *sizes, const Buffer *to, const Access *to_access,
               const Buffer *from, const Access *from_access) {
  Builder *b = l->b;
  int word_bytes = (int)min64(to->element.part_bytes, sizeof(int64_t));
  int words = to->element.bytes / word_bytes;
  Walk walk = {.rank = rank, .count = 2, .accesses = {*to_access, *from_access}};
  for (int d = 0; d < rank; d++)
    walk.sizes[d] = sizes[d];
  // An element of several words adds a dimension.
  for (int i = 0; words > 1 && i < walk.count; i++) {
    Access *access = &walk.accesses[i];
    access->offset = multiply(b, access->offset, words);
    for (int d = 0; d < rank; d++)
      access->strides[d] = multiply(b, access->strides[d], words);
    access->strides[rank] = number(b, 1);
  }
  if (words > 1)
    walk.sizes[walk.rank++] = number(b, words);
  Value target = view_words(b, to, word_bytes), source = view_words(b, from, word_bytes);
  walk_prepare(b, &walk);
  EMIT_GRID(l, "move", walk.grid)
    store(b, load(b, source, walk_position(b, &walk, 1), 0), target, walk_position(b, &walk, 0));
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
