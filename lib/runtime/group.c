#include "lib/runtime/group.h"

#include <stdlib.h>

typedef struct {
  int64_t key, position;
} Pair;

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

static void sort_by_digit(const Pair *from, Pair *to, int64_t count, int shift) {
  int64_t next[DIGITS + 1] = {0};
  for (int64_t i = 0; i < count; i++)
    next[(from[i].key >> shift) % DIGITS + 1]++;
  for (int digit = 1; digit < DIGITS; digit++)
    next[digit] += next[digit - 1];
  for (int64_t i = 0; i < count; i++)
    to[next[(from[i].key >> shift) % DIGITS]++] = from[i];
}

int64_t group_by_key(int64_t *keys, int64_t count, int64_t *order, int64_t *starts) {
  Pair *both = calloc(2 * count + 1, sizeof *both), *sorted = both;
  if (!both)
    return -1;
  Pair *spare = both + count;
  int64_t kept = 0, used_bits = 0, groups = 0;
  for (int64_t i = 0; i < count; i++)
    if (keys[i] >= 0) {
      sorted[kept++] = (Pair){.key = keys[i], .position = i};
      used_bits |= keys[i];
    }
  for (int shift = 0; shift < 63 && used_bits >> shift; shift += DIGIT_BITS) {
    sort_by_digit(sorted, spare, kept, shift);
    Pair *emptied = sorted;
    sorted = spare;
    spare = emptied;
  }
  for (int64_t i = 0; i < kept; i++) {
    order[i] = sorted[i].position;
    if (i == 0 || sorted[i].key != sorted[i - 1].key) {
      keys[groups] = sorted[i].key;
      starts[groups++] = i;
    }
  }
  starts[groups] = kept;
  free(both);
  return groups;
}
