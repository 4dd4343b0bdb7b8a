// Each pass orders by 8 bits, lowest first, in two launches: one counts each tile's digits, and one
// moves its keys. A thread looks after one digit as well as one key.
#include "passes/gpu/sort.h"

#include "passes/gpu/block.h"
#include "passes/gpu/grid.h"

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };
_Static_assert((int)DIGITS == (int)THREADS_IN_A_BLOCK, "there is a thread for each digit");

// Each block adds up all the tiles' counts, so there must be few tiles.
Tiles tiles_of(Builder *b, Value keys) {
  enum { MOST_TILES = 256, FEWEST_ROUNDS = 2 };
  Value rounds =
      maximum(b, divide_up(b, keys, (int64_t)MOST_TILES * THREADS_IN_A_BLOCK), FEWEST_ROUNDS);
  Value length = multiply(b, rounds, THREADS_IN_A_BLOCK);
  return (Tiles){.count = divide_up(b, keys, length), .length = length};
}

typedef struct {
  Value keys, order; // memrefs with two halves, between which the passes go back and forth
  Value counts;      // of each digit in each tile
  Value count;
  Tiles tiles;
  Value shift, from, to; // of the current pass
} Sort;

static Value digit_of(Builder *b, const Sort *s, Value key) {
  return bit_and(b, apply(b, "arith.shrui", key, s->shift), DIGITS - 1);
}

static Value tile_end(Builder *b, const Sort *s, Value tile) {
  return minimum(b, multiply(b, add(b, tile, 1), s->tiles.length), s->count);
}

static void count_digits(Lowering *l, const Sort *s) {
  Builder *b = l->b;
  MlirType i32 = int_type(b, 32);
  Grid grid = grid_of_blocks(b, s->tiles.count);
  EMIT_GRID(l, "count_digits", grid) {
    Value counts = block_shared_array(l, i32, DIGITS);
    store(b, constant(b, i32, 0), counts, grid.column);
    block_barrier(b);
    EMIT_LOOP(b, each, add(b, multiply(b, grid.row, s->tiles.length), grid.column),
              tile_end(b, s, grid.row), THREADS_IN_A_BLOCK) {
      Value key = load_index(b, s->keys, add(b, s->from, each.i));
      atomically(b, ATOMIC_ADD, constant(b, i32, 1), counts, digit_of(b, s, key));
    }
    block_barrier(b);
    store(b, load(b, counts, grid.column, 0), s->counts,
          add(b, multiply(b, grid.row, DIGITS), grid.column));
  }
}

// Where the tile's first key with a digit goes: after all lower digits, and earlier tiles' of this.
static Value first_place(Lowering *l, const Sort *s, Value tile, Value digit) {
  Builder *b = l->b;
  Value earlier = number(b, 0), all = earlier, unused;
  EMIT_CARRYING_LOOP(b, each, number(b, 0), s->tiles.count, number(b, 1), CARRY(&earlier, &all)) {
    all = add(b, all, load_index(b, s->counts, add(b, multiply(b, each.i, DIGITS), digit)));
    earlier = choose(b, compare(b, each.i, LESS, tile), all, earlier);
  }
  return add(b, earlier, block_sum_below(b, block_sums_scratch(l), digit, all, &unused));
}

// `holders` has, for each digit, a bit for each thread whose key has it.
static Value holders_word(Builder *b, Value digit, Value word) {
  return add(b, multiply(b, word, DIGITS), digit);
}

static Value count_holders_below(Lowering *l, Value holders, Value digit, Value thread) {
  Builder *b = l->b;
  Value own_word = divide(b, thread, WORD_BITS);
  Value own = load(b, holders, holders_word(b, digit, own_word), 0);
  Value below = count_bits(l, bit_and(b, own, add(b, bit_in_word(b, thread), -1)));
  EMIT_CARRYING_LOOP(b, word, number(b, 0), own_word, number(b, 1), CARRY(&below))
    below = add(b, below, count_bits(l, load(b, holders, holders_word(b, digit, word.i), 0)));
  return below;
}

static Value count_and_clear_holders(Lowering *l, Value holders, Value digit) {
  Builder *b = l->b;
  Value count = number(b, 0);
  EMIT_CARRYING_LOOP(b, word, number(b, 0), number(b, WORDS_OF_A_BLOCK), number(b, 1),
                     CARRY(&count)) {
    Value at = holders_word(b, digit, word.i);
    count = add(b, count, count_bits(l, load(b, holders, at, 0)));
    store(b, constant(b, int_type(b, 32), 0), holders, at);
  }
  return count;
}

static void move_keys(Lowering *l, const Sort *s) {
  Builder *b = l->b;
  Grid grid = grid_of_blocks(b, s->tiles.count);
  EMIT_GRID(l, "move_keys", grid) {
    Value thread = grid.column, end = tile_end(b, s, grid.row);
    Value holders = block_shared_array(l, int_type(b, 32), (int64_t)DIGITS * WORDS_OF_A_BLOCK);
    Value places = block_shared_array(l, ir_element_type(type_of(s->order)), DIGITS);
    store_index(b, first_place(l, s, grid.row, thread), places, thread);
    EMIT_LOOP(b, word, number(b, 0), number(b, WORDS_OF_A_BLOCK), 1)
      store(b, constant(b, int_type(b, 32), 0), holders, holders_word(b, thread, word.i));
    EMIT_LOOP(b, round, multiply(b, grid.row, s->tiles.length), end, THREADS_IN_A_BLOCK) {
      Value at = add(b, round.i, thread), has_key = compare(b, at, LESS, end);
      Value from = add(b, s->from, minimum(b, at, add(b, end, -1)));
      Value key = load_index(b, s->keys, from), position = load(b, s->order, from, 0);
      Value digit = digit_of(b, s, key);
      block_barrier(b);
      EMIT_IF(b, has_key)
        atomically(b, ATOMIC_OR, bit_in_word(b, thread), holders,
                   holders_word(b, digit, divide(b, thread, WORD_BITS)));
      block_barrier(b);
      EMIT_IF(b, has_key) {
        Value to = add(b, add(b, s->to, load_index(b, places, digit)),
                       count_holders_below(l, holders, digit, thread));
        store_index(b, key, s->keys, to);
        store(b, position, s->order, to);
      }
      block_barrier(b);
      store_index(
          b, add(b, load_index(b, places, thread), count_and_clear_holders(l, holders, thread)),
          places, thread);
    }
  }
}

static Buffer create_halves(Lowering *l, Value count, Value highest) {
  Builder *b = l->b;
  int64_t known;
  Element element =
      element_of_type(int_type(b, is_known(highest, &known) && known <= INT32_MAX ? 32 : 64));
  Value both = multiply(b, count, 2);
  return buffer_create(l, element, 1, &both);
}

Value sort_by_key(Lowering *l, const Keys *keys, Sorted *out_sorted) {
  Builder *b = l->b;
  *out_sorted = (Sorted){.keys = create_halves(l, keys->count, keys->limit),
                         .order = create_halves(l, keys->count, keys->most)};
  Sort s = {.keys = buffer_view(b, &out_sorted->keys),
            .order = buffer_view(b, &out_sorted->order),
            .count = keys->count,
            .tiles = tiles_of(b, keys->count)};
  out_sorted->keys.sizes[0] = out_sorted->order.sizes[0] = keys->count;
  s.counts = memory_allocate_array(l, int_type(b, 32), multiply(b, s.tiles.count, DIGITS));
  Value passes =
      divide_up(b, HOOK(l, "log2_up", index_type(b), add(b, keys->limit, 1)), DIGIT_BITS);
  // So that the last pass ends in the first half.
  Value from = multiply(b, bit_and(b, passes, 1), s.count);
  Grid grid = {.rows = number(b, 1), .columns = s.count};
  EMIT_GRID(l, "list_keys", grid) {
    store_index(b, keys->key_at(l, keys->context, grid.column), s.keys, add(b, from, grid.column));
    store_index(b, grid.column, s.order, add(b, from, grid.column));
  }
  EMIT_CARRYING_LOOP(b, pass, number(b, 0), passes, number(b, 1), CARRY(&from)) {
    s.shift = multiply(b, pass.i, DIGIT_BITS);
    s.from = from;
    s.to = from = subtract(b, s.count, from);
    count_digits(l, &s);
    move_keys(l, &s);
  }
  return grid.met_bad_index;
}
