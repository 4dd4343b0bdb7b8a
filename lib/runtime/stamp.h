// What an object says of each of its entries, and has checked before the entry runs. The entry's
// own description comes from a header, which may be another object's.
#pragma once

#include "lib/runtime/processor.h"

// Raise this when objects come to need more of the runtime: a new feature, or a hook that behaves
// in a new way. A runtime takes its own version and every earlier one.
enum { STAMP_VERSION = 1 };

// Stored in objects, as 64-bit words. `version` stays first.
typedef struct {
  int64_t version;
  Features features;
  int64_t backend, shapes_need_data, input_count, result_count;
  int64_t types[]; // for each input and then each result: its stamp_of_type, and its limits
} Stamp;

static inline int64_t stamp_of_type(const GatherType *type) {
  return (int64_t)((uint64_t)type->dtype.code | (uint64_t)type->dtype.bits << 8 |
                   (uint64_t)type->dtype.lanes << 16 | (uint64_t)(uint8_t)type->rank << 32 |
                   (uint64_t)type->bits << 40);
}

// `description` is the object's, for the message.
bool stamp_check(const Stamp *stamp, const char *description, const GatherEntry *entry,
                 GatherStatus *status);
// Appends as "@main(tensor<4xf32>) -> (f32) on cpu".
void stamp_describe(const GatherEntry *entry, GatherStatus *status);
