#include "lib/runtime/stamp.h"

#include <inttypes.h>

// Gives the word after the types', or null if they differ.
static const int64_t *match_types(const int64_t *words, const GatherType *types, int count) {
  for (const GatherType *type = types; type < types + count; type++) {
    if (*words++ != stamp_of_type(type))
      return NULL;
    for (int at = 0; at < 2 * type->rank; at++)
      if (*words++ != type->limits[at])
        return NULL;
  }
  return words;
}

static bool matches(const Stamp *stamp, const GatherEntry *entry) {
  const GatherSignature *signature = &entry->signature;
  // A header that gives data to an object which needs none does no harm.
  if (stamp->backend != entry->backend || stamp->shapes_need_data > entry->shapes_need_data ||
      stamp->input_count != signature->input_count ||
      stamp->result_count != signature->result_count)
    return false;
  const int64_t *results = match_types(stamp->types, signature->inputs, signature->input_count);
  return results && match_types(results, signature->results, signature->result_count);
}

bool stamp_check(const Stamp *stamp, const char *description, const GatherEntry *entry,
                 GatherStatus *status) {
  if (stamp->version > STAMP_VERSION)
    return REFUSE(status,
                  "the object has version %" PRId64 ", but this runtime knows versions up to %d; "
                  "link the runtime of the gather-compile that made it",
                  stamp->version, STAMP_VERSION);
  Features lacking = stamp->features ? processor_lacks(stamp->features) : 0;
  if (lacking) {
    processor_report(lacking, status);
    return false;
  }
  if (matches(stamp, entry))
    return true;
  status_set(status, GATHER_FAILED,
             "the header was not made with this object: the object has %s, but the header has ",
             description);
  stamp_describe(entry, status);
  return false;
}

static void describe_types(const GatherType *types, int count, GatherStatus *status) {
  status_append(status, "(");
  for (int i = 0; i < count; i++)
    status_append(status, "%s%s", i ? ", " : "", types[i].text);
  status_append(status, ")");
}

void stamp_describe(const GatherEntry *entry, GatherStatus *status) {
  static const char *const BACKENDS[] = {[GATHER_BACKEND_CPU] = "cpu",
                                         [GATHER_BACKEND_REFERENCE] = "reference",
                                         [GATHER_BACKEND_CUDA] = "cuda",
                                         [GATHER_BACKEND_VULKAN] = "vulkan",
                                         [GATHER_BACKEND_ROCM] = "rocm"};
  const GatherSignature *signature = &entry->signature;
  status_append(status, "@%s", signature->name);
  describe_types(signature->inputs, signature->input_count, status);
  status_append(status, " -> ");
  describe_types(signature->results, signature->result_count, status);
  status_append(status, " on %s%s", BACKENDS[entry->backend],
                entry->shapes_need_data ? " with shapes that need data" : "");
}
