// What compiled code calls. Objects already compiled depend on these names and signatures.
//
// Inside gather_entry_call a hook that fails does not return. In a host's own function it keeps
// the failure for gather_host_take_failure.
#pragma once

#include "lib/runtime/pool.h"
#include "lib/runtime/stamp.h"

// MLIR's memref<?xi8>. A function that returns one gets the prefix _mlir_ciface_.
typedef struct {
  void *allocated, *aligned;
  int64_t offset, size, stride;
} Memref;

// Compiled code carries sizes itself, and never reads a memref's.
static inline Memref memref_at(void *memory) {
  return (Memref){.allocated = memory, .aligned = memory, .stride = 1};
}

#define CIFACE(name) _mlir_ciface_##name

#define HOOKS(HOOK)                                                                                \
  /* What an object's entry does first. Objects of release 0.1.0 have no stamp. */                 \
  HOOK(void, gather_runtime_check_stamp, (const Stamp *stamp, const char *description))            \
  HOOK(int32_t, gather_runtime_has_features, (Features features))                                  \
  /* Failure. `format` takes the noted values as %d, %u, %f (a float's digits) or %g. */           \
  HOOK(void, gather_runtime_note, (int64_t value))                                                 \
  HOOK(void, gather_runtime_fail, (const char *format))                                            \
  HOOK(const char *, gather_runtime_failure, (void))                                               \
  HOOK(int32_t, gather_runtime_ok, (void))                                                         \
  /* A call's tensors. A result's sizes are given in order. */                                     \
  HOOK(void, CIFACE(gather_runtime_input), (Memref * out, int64_t which))                          \
  /* An input where it lies. `layout` gets its first element's position, then its strides. */      \
  HOOK(void, CIFACE(gather_runtime_table), (Memref * out, int64_t which, int64_t *layout))         \
  HOOK(int32_t, gather_runtime_has_elements, (void))                                               \
  HOOK(int64_t, gather_runtime_input_size, (int64_t which, int64_t dimension))                     \
  HOOK(void, gather_runtime_result_size, (int64_t which, int64_t size))                            \
  HOOK(void, CIFACE(gather_runtime_result), (Memref * out, int64_t which, int64_t bytes))          \
  /* Before any input is asked for: a result may be the very tensor of an input, and update it. */ \
  HOOK(int32_t, gather_runtime_may_update, (int64_t result, int64_t input))                        \
  /* Before such updates, and after all the sizes: fails now if a supplied result would later. */  \
  HOOK(void, gather_runtime_check_results, (void))                                                 \
  /* Memory that the call frees if the code does not. */                                           \
  HOOK(void *, gather_runtime_allocate, (int64_t bytes))                                           \
  HOOK(void, CIFACE(gather_runtime_device_allocate), (Memref * out, int64_t bytes))                \
  HOOK(void, gather_runtime_release, (void *memory))                                               \
  /* A loop marks its start, and ends each turn by sweeping what it made and does not keep. */     \
  HOOK(int64_t, gather_runtime_mark, (void))                                                       \
  HOOK(void, gather_runtime_keep, (const void *address))                                           \
  HOOK(void, gather_runtime_sweep, (int64_t mark))                                                 \
  /* Work on the call's device. */                                                                 \
  HOOK(void, gather_runtime_clear, (void *memory, int64_t bytes))                                  \
  HOOK(void, gather_runtime_upload, (void *memory, const void *from, int64_t bytes))               \
  HOOK(void, gather_runtime_download, (void *to, void *memory, int64_t offset, int64_t bytes))     \
  HOOK(int32_t, gather_runtime_parallel,                                                           \
       (Task task, const void *captures, int64_t count, int64_t grain, int64_t rescans))           \
  /* The next such work may wait, and gives 0. If one does meet a bad index, the call runs again.  \
   */                                                                                              \
  HOOK(void, gather_runtime_hold_next, (void))                                                     \
  HOOK(void, gather_runtime_run_batch, (void))                                                     \
  /* A constant's elements, which stay on the device. The hash tells them from others'. */         \
  HOOK(void, CIFACE(gather_runtime_constant),                                                      \
       (Memref * out, const void *bytes, int64_t size, int64_t hash))                              \
  /* The call's Recorded, and the number by which a kernel names a format there. */                \
  HOOK(void, CIFACE(gather_runtime_record), (Memref * out))                                        \
  HOOK(int64_t, gather_runtime_site, (const char *format))                                         \
  /* A cleared word for a kernel to set. Taking it waits for the kernel; see failures.h. */        \
  HOOK(void, CIFACE(gather_runtime_flag), (Memref * out))                                          \
  HOOK(int32_t, gather_runtime_take_flag, (void))                                                  \
  HOOK(int32_t, gather_runtime_peek_flag, (void))                                                  \
  /* The next download is for the host's search for a bad index. */                                \
  HOOK(void, gather_runtime_begin_search, (void))                                                  \
  HOOK(void, gather_runtime_pass_buffer, (void *memory))                                           \
  HOOK(void, gather_runtime_pass_number, (int64_t number))                                         \
  HOOK(void, gather_runtime_launch,                                                                \
       (const void *image, int64_t size, const char *name, int64_t blocks))                        \
  /* ceil(2^(63 + log2_up(divisor)) / divisor), with which kernels divide by multiplying. */       \
  HOOK(uint64_t, gather_runtime_reciprocal, (int64_t divisor))                                     \
  HOOK(int64_t, gather_runtime_log2_up, (int64_t number))                                          \
  /* group_by_key, on host memory. */                                                              \
  HOOK(int64_t, gather_runtime_group,                                                              \
       (int64_t *keys, int64_t count, int64_t *order, int64_t *starts))

#define DECLARE_HOOK(result, name, parameters) GATHER_API result name parameters;
HOOKS(DECLARE_HOOK)
