// Made by gather-compile. Pass an entry to gather_entry_call.
#pragma once

#include <gather/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

void rows_run(const GatherEntry *entry);

static inline const GatherEntry *rows_entry(void) {
  static const int64_t limits0[] = {0, INT64_MAX, 2, 2, 0};
  static const int64_t limits1[] = {0, INT64_MAX, 0};
  static const int64_t limits2[] = {0, INT64_MAX, 2, 2, 0};
  static const int64_t limits3[] = {0, INT64_MAX, 2, 2, 0};
  static const GatherType types[] = {
      {"tensor<?x2xf32>", {2, 32, 1}, 32, 2, limits0},
      {"tensor<?xi64>", {0, 64, 1}, 64, 1, limits1},
      {"tensor<?x2xf32>", {2, 32, 1}, 32, 2, limits2},
      {"tensor<?x2xf32>", {2, 32, 1}, 32, 2, limits3},
      {0, {0, 0, 0}, 0, 0, 0}};
  static const GatherEntry entry = {
      {"rows", 2, 2, types, types + 2}, (GatherBackend)0, false, rows_run};
  return &entry;
}

void nibbles_run(const GatherEntry *entry);

static inline const GatherEntry *nibbles_entry(void) {
  static const int64_t limits0[] = {0, INT64_MAX, 0};
  static const int64_t limits1[] = {0, INT64_MAX, 0};
  static const int64_t limits2[] = {0, INT64_MAX, 0};
  static const GatherType types[] = {
      {"tensor<?xf4E2M1FN>", {3, 8, 1}, 4, 1, limits0},
      {"tensor<?xi64>", {0, 64, 1}, 64, 1, limits1},
      {"tensor<?xf4E2M1FN>", {3, 8, 1}, 4, 1, limits2},
      {0, {0, 0, 0}, 0, 0, 0}};
  static const GatherEntry entry = {
      {"nibbles", 2, 1, types, types + 2}, (GatherBackend)0, false, nibbles_run};
  return &entry;
}

#ifdef __cplusplus
}
#endif
