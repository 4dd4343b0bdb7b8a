#include "dialect/table.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

struct TableSlot {
  const void *key;
  void *record;
};

static struct TableSlot *slot_for(const Table *table, const void *key) {
  size_t i = (size_t)(((uintptr_t)key * UINT64_C(0x9E3779B97F4A7C15)) >> 32);
  for (;; i++) {
    struct TableSlot *slot = &table->slots[i & (table->capacity - 1)];
    if (!slot->key || slot->key == key)
      return slot;
  }
}

static bool grow(Table *table) {
  Table grown = *table;
  grown.capacity = table->capacity ? 2 * table->capacity : 16;
  grown.slots = calloc(grown.capacity, sizeof *grown.slots);
  if (!grown.slots)
    return false;
  for (size_t i = 0; i < table->capacity; i++)
    if (table->slots[i].key)
      *slot_for(&grown, table->slots[i].key) = table->slots[i];
  free(table->slots);
  *table = grown;
  return true;
}

void *table_find(const Table *table, const void *key) {
  return table->capacity ? slot_for(table, key)->record : NULL;
}

void *table_add(Table *table, const void *key) {
  if (2 * table->count >= table->capacity && !grow(table))
    return NULL;
  struct TableSlot *slot = slot_for(table, key);
  if (!slot->key && (slot->record = calloc(1, table->record_size))) {
    slot->key = key;
    table->count++;
  }
  return slot->record;
}

void table_destroy(Table *table, void (*release)(void *record)) {
  for (size_t i = 0; i < table->capacity; i++) {
    if (release && table->slots[i].key)
      release(table->slots[i].record);
    free(table->slots[i].record);
  }
  free(table->slots);
  *table = (Table){.record_size = table->record_size};
}
