#include "passes/gpu/packs.h"

#include "passes/gpu/ptx.h"

enum { WORD_BYTES = 4, MOST_WORDS = 2 * MOST_IN_A_PACK };

// Words are the only vectors that every GPU can load.
static MlirType unit_type(Builder *b, int bytes) {
  return bytes > WORD_BYTES ? vector_type(bytes / WORD_BYTES, int_type(b, 32))
                            : int_type(b, 8 * bytes);
}

static Packs view_units(Builder *b, const Buffer *buffer, Packs packs) {
  MlirType unit =
      packs.unit_bytes == packs.part_bytes ? packs.part : unit_type(b, packs.unit_bytes);
  packs.memref =
      view(b, buffer->bytes, unit, divide(b, buffer_size_in_bytes(b, buffer), packs.unit_bytes));
  return packs;
}

static Packs view_parts(Builder *b, const Buffer *buffer, int count, int64_t unit_bytes) {
  int part_bytes = buffer->element.part_bytes;
  return view_units(b, buffer,
                    (Packs){.part = storage_type(b, &buffer->element),
                            .count = count,
                            .part_bytes = part_bytes,
                            .unit_bytes = unit_bytes < WORD_BYTES ? part_bytes : (int)unit_bytes});
}

Packs packs_view(Builder *b, const Buffer *buffer, int count) {
  return view_parts(b, buffer, count,
                    min64((int64_t)count * buffer->element.part_bytes, WIDEST_BYTES));
}

Packs packs_view_unaligned(Builder *b, const Buffer *buffer, int count) {
  return view_parts(b, buffer, count, buffer->element.part_bytes);
}

Packs packs_view_bytes(Builder *b, const Buffer *buffer, int bytes) {
  return view_units(
      b, buffer,
      (Packs){.part = unit_type(b, bytes), .count = 1, .part_bytes = bytes, .unit_bytes = bytes});
}

static int units_in(const Packs *packs) {
  return packs->count * packs->part_bytes / packs->unit_bytes;
}

static Value part_of_words(Builder *b, const Packs *packs, const Value *words, int which) {
  int at = which * packs->part_bytes;
  MlirType bits_type = int_type(b, 8 * packs->part_bytes);
  const Value *word = &words[at / WORD_BYTES];
  Value bits = resize(b, shift_right(b, *word, at % WORD_BYTES * 8), bits_type, false);
  if (packs->part_bytes > WORD_BYTES)
    bits = bit_or(b, bits, shift_left(b, resize(b, word[1], bits_type, false), 32));
  return convert(b, "arith.bitcast", bits, packs->part);
}

void packs_load(Builder *b, const Packs *packs, Value position, Value *out_parts) {
  Value words[MOST_WORDS] = {0}, *next = words, first = multiply(b, position, units_in(packs));
  bool is_plain = packs->unit_bytes == packs->part_bytes;
  for (int i = 0; i < units_in(packs); i++) {
    Value unit = load(b, packs->memref, add(b, first, i), 0);
    if (is_plain)
      out_parts[i] = unit;
    for (int lane = 0; !is_plain && lane < packs->unit_bytes / WORD_BYTES; lane++)
      *next++ = lane_of(b, unit, lane);
  }
  for (int i = 0; !is_plain && i < packs->count; i++)
    out_parts[i] = part_of_words(b, packs, words, i);
}

static Value word_of_parts(Builder *b, const Packs *packs, const Value *parts, int which) {
  Value word = constant(b, int_type(b, 32), 0);
  for (int at = which * WORD_BYTES; at < (which + 1) * WORD_BYTES; at += packs->part_bytes) {
    Value bits = convert(b, "arith.bitcast", parts[at / packs->part_bytes],
                         int_type(b, 8 * packs->part_bytes));
    bits = resize(b, shift_right(b, bits, at % packs->part_bytes * 8), type_of(word), false);
    word = bit_or(b, word, shift_left(b, bits, at % WORD_BYTES * 8));
  }
  return word;
}

static Value unit_of_parts(Builder *b, const Packs *packs, const Value *parts, int which) {
  Value words[WIDEST_BYTES / WORD_BYTES] = {0};
  int count = packs->unit_bytes / WORD_BYTES;
  if (packs->unit_bytes == packs->part_bytes)
    return parts[which];
  for (int i = 0; i < count; i++)
    words[i] = word_of_parts(b, packs, parts, which * count + i);
  return count == 1 ? words[0]
                    : BUILD(b, "vector.from_elements", .more = words, .more_count = count,
                            .type = unit_type(b, packs->unit_bytes));
}

void packs_store(Builder *b, const Packs *packs, Value position, const Value *parts,
                 Value streams) {
  Value first = multiply(b, position, units_in(packs));
  for (int i = 0; i < units_in(packs); i++) {
    Value unit = unit_of_parts(b, packs, parts, i), at = add(b, first, i);
    bool is_words = mlirTypeEqual(ir_element_type(type_of(unit)), int_type(b, 32));
    EMIT_FORK(b, fork, is_words ? streams : truth(b, false), NULL)
      (fork.is_true ? ptx_store_streaming : store)(b, unit, packs->memref, at);
  }
}
