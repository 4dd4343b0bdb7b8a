#include "lib/runtime/call.h"

#include "lib/runtime/allocations.h"
#include "lib/runtime/arguments.h"
#include "lib/runtime/failures.h"
#include "lib/runtime/record.h"
#include "lib/runtime/results.h"
#include "lib/runtime/tensors.h"

#include <stdlib.h>
#include <string.h>

static _Thread_local Call *current;

Call *call_current(void) { return current; }

static bool run(Call *call) {
  if (setjmp(call->failure))
    return false;
  call->entry->run(call->entry);
  return call->status.code == GATHER_OK;
}

// Frees the GPU's scratch before the one wait, so that the stream is then idle.
static bool finish_on_gpu(Call *call) {
  call_release_all_on(call, call->device);
  return call->is_queued || call_settle(call);
}

static void run_once(Call *call) {
  int count = call->given->result_count;
  for (int i = 0; i < count; i++) {
    call->results[i].is_callers = false;
    call->results[i].rank = 0;
    call->results[i].updated = NULL;
    call->results[i].created = (DLTensor){0};
  }
  Call *outer = current;
  current = call;
  bool ok = run(call);
  current = outer;
  for (int i = 0; ok && i < count; i++)
    ok = arguments_check_result_shape(call, i) && results_send(call, i);
  if (call->device != &HOST_DEVICE)
    ok &= finish_on_gpu(call);
  for (int i = 0; ok && i < count; i++)
    ok = results_receive(call, i);
  call_release_all_on(call, &HOST_DEVICE);
  for (int i = 0; i < count; i++) {
    if (!ok)
      tensor_destroy_on_stream(&call->results[i].created, call->given->stream);
    else if (!call->results[i].is_supplied)
      call->given->results[i] = call->results[i].created;
  }
}

static void run_until_sure(Call *call) {
  run_once(call);
  if (!call->must_run_again)
    return;
  call->is_careful = true;
  call->is_rejected = call->is_searching = call->holds_next = false;
  call->notes.count = call->launch.buffer_count = call->launch.number_count = 0;
  status_ok(&call->status);
  run_once(call);
}

static bool may_use_stream(Call *call) {
  int created = 0, count = call->given->result_count;
  while (created < count && call->results[created].is_supplied)
    created++;
  if ((call->is_queued && created == count) || !call->device->is_capturing ||
      !call->device->is_capturing(call->given->stream))
    return true;
  return call->is_queued
             ? REFUSE(&call->status, "the stream is being captured, so result %d must be supplied",
                      created)
             : REFUSE(&call->status, "the stream is being captured, so the call cannot wait; use "
                                     "gather_entry_enqueue");
}

static void run_on_gpu(Call *call) {
  const Device *device = call->device;
  void *stream = call->given->stream;
  if (!arguments_choose_gpu(call) || !device->enter(&call->device_id, &call->status))
    return;
  if (may_use_stream(call))
    run_until_sure(call);
  // After a failure, the record's clearing is still queued.
  if (call->record && !call->is_queued)
    record_return(call->record,
                  !call->record_is_lost &&
                      (call->status.code == GATHER_OK || device->wait(stream, NULL)),
                  stream);
  device->leave();
}

// Not zeroed as a whole: that would be a good part of a small call's time.
static inline void begin(Call *call, const GatherEntry *entry, const GatherCall *given) {
  memset(call, 0, offsetof(Call, status));
  status_ok(&call->status);
  call->notes.count = call->batch.count = call->launch.buffer_count = call->launch.number_count = 0;
  call->entry = entry;
  call->given = given;
}

bool call_directly(const GatherEntry *entry, const GatherCall *given, void *const *addresses) {
  Call call, *outer = current;
  begin(&call, entry, given);
  call.addresses = addresses;
  call.device = &HOST_DEVICE;
  current = &call;
  bool ok = run(&call);
  current = outer;
  if (call.allocations) {
    call_release_all_on(&call, &HOST_DEVICE);
    free(call.allocations);
  }
  return ok;
}

typedef struct {
  bool wants_shapes;
  GatherRecord *record;  // of a queued call
  bool *out_is_rejected; // may be null
} Manner;

static GatherCode perform(const GatherEntry *entry, const GatherCall *given, Manner manner,
                          GatherStatus *status) {
  enum { FEW_RESULTS = 2 };
  Result few[FEW_RESULTS];
  Call call;
  begin(&call, entry, given);
  call.record = manner.record;
  call.is_queued = manner.record != NULL;
  call.wants_shapes = manner.wants_shapes;
  call.skips_kernels = manner.wants_shapes && !entry->shapes_need_data;
  call.device =
      device_of_backend(call.skips_kernels ? GATHER_BACKEND_CPU : entry->backend, &call.status);
  if (!call.device || !arguments_check(&call))
    return status_forward(status, &call.status);
  int count = given->result_count;
  call.results = count <= FEW_RESULTS ? few : malloc(count * sizeof *few);
  if (!call.results)
    return status_set(status, GATHER_FAILED, "out of memory");
  if (arguments_check_results(&call))
    (call.device == &HOST_DEVICE ? run_until_sure : run_on_gpu)(&call);
  free(call.allocations);
  if (call.results != few)
    free(call.results);
  if (manner.out_is_rejected)
    *manner.out_is_rejected = call.is_rejected;
  return status_forward(status, &call.status);
}

GatherCode call_entry(const GatherEntry *entry, const GatherCall *given, bool *out_is_rejected,
                      GatherStatus *status) {
  *out_is_rejected = false;
  return perform(entry, given, (Manner){.out_is_rejected = out_is_rejected}, status);
}

GatherCode gather_entry_call(const GatherEntry *entry, const GatherCall *call,
                             GatherStatus *status) {
  return perform(entry, call, (Manner){0}, status);
}

GatherCode gather_entry_enqueue(const GatherEntry *entry, const GatherCall *call,
                                GatherRecord *record, GatherStatus *status) {
  if (entry->backend != GATHER_BACKEND_CUDA)
    return status_set(status, GATHER_FAILED,
                      "@%s cannot be queued, because it was not compiled for CUDA, and no other "
                      "back end takes a stream",
                      entry->signature.name);
  if (!record)
    return status_set(status, GATHER_FAILED, "a queued call needs a record");
  return perform(entry, call, (Manner){.record = record}, status);
}

GatherCode gather_entry_shapes(const GatherEntry *entry, const GatherCall *call,
                               GatherStatus *status) {
  return perform(entry, call, (Manner){.wants_shapes = true}, status);
}
