// What one call of an entry holds.
#pragma once

#include "lib/runtime/batch.h"
#include "lib/runtime/device.h"
#include "lib/runtime/dltensor.h"
#include "lib/runtime/notes.h"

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
  const DLTensor *updated; // the input that it may be, or null
  int rank;
  int64_t shape[GATHER_MAX_RANK];
  size_t bytes;
  DLTensor created;
  // On its way to the caller:
  const Device *target;
  void *on_host; // null if the host has nothing to do
  bool needs_signs;
} Result;

typedef struct {
  const GatherEntry *entry;
  const GatherCall *given;
  // Of a prepared call's inputs and then its results, which are plain and need no checks. Otherwise
  // null. With these, `results` is null.
  void *const *addresses;
  const Device *device;
  int device_id;
  bool is_queued; // it must not wait
  bool wants_shapes, skips_kernels;
  bool is_rejected; // by the entry's own checks of shapes and elements
  Result *results;
  Allocation *allocations;
  size_t allocation_count, allocation_capacity;
  int64_t next_serial;
  GatherRecord *record; // a queued call's own, or one borrowed on first use
  bool record_is_lost;  // it could not be read, so it may not be clear
  // See failures.h.
  bool has_peeked, is_careful, must_run_again, is_searching;
  bool holds_next;
  // These are large, so a call starts by setting only their codes and counts.
  GatherStatus status;
  Notes notes;   // for the next failure
  Launch launch; // the next
  Batch batch;
  jmp_buf failure; // compiled code has no error paths: it leaves through this
} Call;
