// What one call of an entry holds.
#pragma once

#include "lib/runtime/device.h"
#include "lib/runtime/dltensor.h"

#include <setjmp.h>

typedef struct {
  const Device *device;
  void *memory;
  size_t bytes;
  int64_t serial;         // how many the call made before it
  const DLTensor *copied; // the input that it holds, or null
  bool is_kept;           // from the next sweep
} Allocation;

typedef struct {
  bool is_supplied;
  bool is_plain; // these two describe the supplied tensor
  size_t supplied_bytes;
  void *memory; // on the call's device
  bool is_callers;
  int rank;
  int64_t shape[GATHER_MAX_RANK];
  size_t bytes;
  DLTensor created;
} Result;

// The values for the next failure's message.
typedef struct {
  int count;
  int64_t values[4 * GATHER_MAX_RANK];
} Notes;

typedef struct {
  const GatherEntry *entry;
  const GatherCall *given;
  const Device *device;
  bool wants_shapes, skips_kernels;
  bool is_rejected; // by the entry's own checks of shapes and elements
  Result *results;
  Allocation *allocations;
  size_t allocation_count, allocation_capacity;
  int64_t next_serial;
  Flag *flag;
  // These are large, so a call starts by setting only their codes and counts.
  GatherStatus status;
  Notes notes;
  Launch launch;   // the next
  jmp_buf failure; // compiled code has no error paths: it leaves through this
} Call;
