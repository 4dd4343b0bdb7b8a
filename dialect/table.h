// A hash table from a pointer, such as an MlirValue's, to a fixed-size record that never moves.
#pragma once

#include <stddef.h>

typedef struct {
  size_t record_size;
  size_t count, capacity;
  struct TableSlot *slots;
} Table;

#define TABLE_OF(Record) ((Table){.record_size = sizeof(Record)})

// Null if the key is absent.
void *table_find(const Table *table, const void *key);
// The key's record, zeroed if it is new. Null if memory ran out.
void *table_add(Table *table, const void *key);
// `release`, if not null, sees each record first.
void table_destroy(Table *table, void (*release)(void *record));
