#include "lib/runtime/hooks.h"

#include "lib/runtime/allocations.h"
#include "lib/runtime/arguments.h"
#include "lib/runtime/call.h"
#include "lib/runtime/failures.h"
#include "lib/runtime/group.h"
#include "lib/runtime/inputs.h"
#include "lib/runtime/results.h"

// A host's own functions run in no Call, so they keep this much for each thread.
static _Thread_local struct {
  Notes notes;
  GatherStatus failure;
  int threads;
} host;

void gather_runtime_check_stamp(const Stamp *stamp, const char *description) {
  Call *call = call_current();
  proceed_if(call, call->addresses || stamp_check(stamp, description, call->entry, &call->status));
}

int32_t gather_runtime_has_features(Features features) { return !processor_lacks(features); }

// Which op met a bad index, and where, only a run that holds nothing back can tell.
static void run_held(Call *call) {
  if (!call || call->batch.count == 0)
    return;
  call->must_run_again = batch_run(&call->batch, call->given->threads, call->given->pool);
  proceed_if(call, !call->must_run_again);
}

void gather_runtime_hold_next(void) { call_current()->holds_next = !call_current()->is_careful; }

void gather_runtime_run_batch(void) {
  call_current()->holds_next = false;
  run_held(call_current());
}

void gather_runtime_note(int64_t value) {
  Call *call = call_current();
  Notes *notes = call ? &call->notes : &host.notes;
  if (notes->count < MOST_NOTES)
    notes->values[notes->count++] = value;
}

void gather_runtime_fail(const char *format) {
  Call *call = call_current();
  GatherStatus *status = call ? &call->status : &host.failure;
  Notes *notes = call ? &call->notes : &host.notes;
  run_held(call);
  int count = notes->count;
  notes->count = 0;
  if (status->code != GATHER_OK)
    return;
  notes_report(format, count, notes->values, status);
  if (call)
    call->is_rejected = true;
  proceed_if(call, call == NULL);
}

const char *gather_runtime_failure(void) { return host.failure.message; }

int32_t gather_runtime_ok(void) { return call_current() || host.failure.code == GATHER_OK; }

GatherCode gather_host_take_failure(GatherStatus *status) {
  GatherCode code = status_forward(status, &host.failure);
  status_ok(&host.failure);
  return code;
}

void gather_host_set_threads(int threads) { host.threads = threads > 0 ? threads : 0; }

void CIFACE(gather_runtime_input)(Memref *out, int64_t which) {
  Call *call = call_current();
  void *memory = call->addresses ? call->addresses[which] : NULL;
  proceed_if(call, memory || call_input(call, (int)which, true, &memory));
  *out = memref_at(memory);
}

void CIFACE(gather_runtime_table)(Memref *out, int64_t which, int64_t *layout) {
  Call *call = call_current();
  void *memory = call->addresses ? call->addresses[which] : NULL;
  if (memory)
    inputs_lay_out_compactly(&call->given->inputs[which], layout);
  else
    proceed_if(call, call_table(call, (int)which, layout, &memory));
  *out = memref_at(memory);
}

int32_t gather_runtime_has_elements(void) { return !call_current()->skips_kernels; }

int64_t gather_runtime_input_size(int64_t which, int64_t dimension) {
  return call_current()->given->inputs[which].shape[dimension];
}

void gather_runtime_result_size(int64_t which, int64_t size) {
  Call *call = call_current();
  if (call->addresses)
    return;
  Result *result = &call->results[which];
  result->shape[result->rank++] = size;
}

void CIFACE(gather_runtime_result)(Memref *out, int64_t which, int64_t bytes) {
  Call *call = call_current();
  void *memory = call->addresses ? call->addresses[call->given->input_count + which] : NULL;
  proceed_if(call, memory || call_result(call, (int)which, bytes, &memory));
  *out = memref_at(memory);
}

int32_t gather_runtime_may_update(int64_t result, int64_t input) {
  Call *call = call_current();
  if (call->addresses)
    return false;
  const DLTensor *data = call->results[result].updated = &call->given->inputs[input];
  return call->results[result].is_supplied &&
         dltensor_start(&call->given->results[result]) == dltensor_start(data);
}

void gather_runtime_check_results(void) {
  Call *call = call_current();
  for (int i = 0; !call->addresses && i < call->given->result_count; i++)
    proceed_if(call, arguments_check_result_shape(call, i));
}

void *gather_runtime_allocate(int64_t bytes) {
  Call *call = call_current();
  void *memory = NULL;
  proceed_if(call, call_allocate_scratch(call, bytes, &memory));
  return memory;
}

void gather_runtime_release(void *memory) {
  run_held(call_current());
  call_release(call_current(), memory);
}

int64_t gather_runtime_mark(void) { return call_current()->next_serial; }

void gather_runtime_keep(const void *address) { call_keep(call_current(), address); }

void gather_runtime_sweep(int64_t mark) { call_sweep(call_current(), mark); }

void gather_runtime_clear(void *memory, int64_t bytes) {
  Call *call = call_current();
  if (!call)
    HOST_DEVICE.clear(memory, bytes, NULL, NULL);
  else if (!call->skips_kernels)
    proceed_if(call, call->device->clear(memory, bytes, call->given->stream, &call->status));
}

void gather_runtime_upload(void *memory, const void *from, int64_t bytes) {
  Call *call = call_current();
  if (!call)
    HOST_DEVICE.upload(memory, 0, from, bytes, NULL, NULL);
  else if (!call->skips_kernels)
    proceed_if(
        call, (bytes <= SHORT_UPLOAD || call_may_wait(call, "it makes a tensor on the host")) &&
                  call->device->upload(memory, 0, from, bytes, call->given->stream, &call->status));
}

int32_t gather_runtime_parallel(Task task, const void *captures, int64_t count, int64_t grain,
                                int64_t rescans) {
  Call *call = call_current();
  Work work = {.task = task,
               .captures = captures,
               .count = count,
               .grain = grain > 0 ? grain : 1,
               .rescans = rescans != 0};
  if (!call)
    return pool_run(&work, host.threads, NULL);
  if (call->skips_kernels)
    return 0;
  if (!call->holds_next)
    return pool_run(&work, call->given->threads, call->given->pool);
  call->holds_next = false;
  call->batch.works[call->batch.count++] = work;
  if (call->batch.count == MOST_BATCHED)
    run_held(call);
  return 0;
}

int64_t gather_runtime_log2_up(int64_t number) {
  return number > 1 ? 64 - __builtin_clzll(number - 1) : 0;
}

uint64_t gather_runtime_reciprocal(int64_t divisor) {
  if (divisor <= 0)
    return 0;
  unsigned __int128 power = (unsigned __int128)1 << (63 + gather_runtime_log2_up(divisor));
  return (uint64_t)((power + divisor - 1) / divisor);
}

int64_t gather_runtime_group(int64_t *keys, int64_t count, int64_t *order, int64_t *starts) {
  Call *call = call_current();
  int64_t groups = call && call->skips_kernels ? 0 : group_by_key(keys, count, order, starts);
  if (groups >= 0)
    return groups;
  gather_runtime_fail("out of memory for sorting the indices");
  return 0;
}

// A host that asks upstream for C wrappers of all its functions calls its hooks by these names.
#define WRAPPED(name) GATHER_API extern __typeof__(name) CIFACE(name) __attribute__((alias(#name)));
WRAPPED(gather_runtime_note)
WRAPPED(gather_runtime_fail)
WRAPPED(gather_runtime_failure)
WRAPPED(gather_runtime_ok)
WRAPPED(gather_runtime_clear)
WRAPPED(gather_runtime_upload)
WRAPPED(gather_runtime_group)
