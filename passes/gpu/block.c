#include "passes/gpu/block.h"

// grid_end makes it an argument.
Value block_shared_array(Lowering *l, MlirType element, int64_t count) {
  enum { WORKGROUP_SPACE = 3 };
  Builder start = builder_before(mlirBlockGetFirstOperation(ir_first_block(l->kernel->function)));
  MlirType type =
      mlirMemRefTypeContiguousGet(element, 1, &count, i64_attribute(&start, WORKGROUP_SPACE));
  return BUILD(&start, "memref.alloc", .type = type, .attributes = {SEGMENTS(&start, 0, 0)});
}

void block_barrier(Builder *b) { CREATE(b, "gpu.barrier"); }

Value atomically(Builder *b, Atomic kind, Value value, Value memref, Value position) {
  // As numbered in ArithBase.td.
  enum { ADDI = 1, ORI = 14 };
  return BUILD(b, "memref.atomic_rmw", .operands = {value, memref, position},
               .type = type_of(value),
               .attributes = {{"kind", i64_attribute(b, kind == ATOMIC_ADD ? ADDI : ORI)}});
}

// Upstream's conversion to SPIR-V has no instruction for it.
static Value count_bits_by_halves(Builder *b, Value word) {
  Value pairs = subtract(b, word, bit_and(b, shift_right(b, word, 1), 0x55555555));
  Value nibbles =
      add(b, bit_and(b, pairs, 0x33333333), bit_and(b, shift_right(b, pairs, 2), 0x33333333));
  Value bytes = bit_and(b, add(b, nibbles, shift_right(b, nibbles, 4)), 0x0F0F0F0F);
  return shift_right(b, multiply(b, bytes, 0x01010101), 24);
}

Value count_bits(Lowering *l, Value word) {
  Builder *b = l->b;
  Value count = l->options->is_ptx
                    ? BUILD(b, "llvm.intr.ctpop", .operands = {word}, .type = type_of(word))
                    : count_bits_by_halves(b, word);
  return resize(b, count, index_type(b), false);
}

enum { TEAM = 16, TEAMS = THREADS_IN_A_BLOCK / TEAM };

Value block_sums_scratch(Lowering *l) {
  return block_shared_array(l, int_type(l->b, 64), THREADS_IN_A_BLOCK + TEAMS);
}

// Of `count` entries from `first` on: the sum of the lowest `place`, and of all.
static Value sum_entries(Builder *b, Value scratch, Value first, int count, Value place,
                         Value *out_total) {
  Value below = *out_total = number(b, 0);
  EMIT_CARRYING_LOOP(b, each, number(b, 0), number(b, count), number(b, 1),
                     CARRY(&below, out_total)) {
    *out_total = add(b, *out_total, load_index(b, scratch, add(b, first, each.i)));
    below = choose(b, compare(b, each.i, LESS, place), *out_total, below);
  }
  return below;
}

Value block_sum_below(Builder *b, Value scratch, Value thread, Value own, Value *out_total) {
  Value team = divide(b, thread, TEAM), place = bit_and(b, thread, TEAM - 1), of_team;
  store_index(b, own, scratch, thread);
  block_barrier(b);
  Value in_team = sum_entries(b, scratch, subtract(b, thread, place), TEAM, place, &of_team);
  EMIT_IF(b, compare(b, place, EQUAL, 0))
    store_index(b, of_team, scratch, add(b, team, THREADS_IN_A_BLOCK));
  block_barrier(b);
  return add(b, in_team,
             sum_entries(b, scratch, number(b, THREADS_IN_A_BLOCK), TEAMS, team, out_total));
}
