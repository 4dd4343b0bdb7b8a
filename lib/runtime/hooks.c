#include "lib/runtime/hooks.h"

#include "lib/runtime/call.h"
#include "lib/runtime/device_cache.h"
#include "lib/runtime/group.h"
#include "lib/runtime/inputs.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

// A host's own functions run in no Call, so they keep this much for each thread.
static _Thread_local struct {
  Notes notes;
  GatherStatus failure;
  int threads;
} host;

static void proceed_if(Call *call, bool ok) {
  if (!ok)
    longjmp(call->failure, 1);
}

void gather_runtime_check_stamp(const Stamp *stamp, const char *description) {
  Call *call = call_current();
  proceed_if(call, stamp_check(stamp, description, call->entry, &call->status));
}

void gather_runtime_note(int64_t value) {
  Call *call = call_current();
  Notes *notes = call ? &call->notes : &host.notes;
  if (notes->count < (int)(sizeof notes->values / sizeof *notes->values))
    notes->values[notes->count++] = value;
}

static void append_note(GatherStatus *status, char kind, int64_t note) {
  double real;
  memcpy(&real, &note, sizeof real);
  if (kind == 'd')
    status_append(status, "%" PRId64, note);
  else if (kind == 'u')
    status_append(status, "%" PRIu64, (uint64_t)note);
  else
    status_append(status, "%.*g", kind == 'f' ? 9 : 17, isnan(real) ? NAN : real);
}

void gather_runtime_fail(const char *format) {
  Call *call = call_current();
  GatherStatus *status = call ? &call->status : &host.failure;
  Notes *notes = call ? &call->notes : &host.notes;
  int count = notes->count;
  notes->count = 0;
  if (status->code != GATHER_OK)
    return;
  status_set(status, GATHER_FAILED, "%s", "");
  for (int next = 0; *format; format++) {
    if (*format != '%' || !format[1] || *++format == '%')
      status_append(status, "%c", *format);
    else if (next < count)
      append_note(status, *format, notes->values[next++]);
  }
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

// Compiled code carries sizes itself, and never reads a memref's.
static Memref memref_at(void *memory) {
  return (Memref){.allocated = memory, .aligned = memory, .stride = 1};
}

void CIFACE(gather_runtime_input)(Memref *out, int64_t which) {
  Call *call = call_current();
  void *memory;
  proceed_if(call, call_input(call, (int)which, true, &memory));
  *out = memref_at(memory);
}

void CIFACE(gather_runtime_table)(Memref *out, int64_t which, int64_t *layout) {
  Call *call = call_current();
  void *memory;
  proceed_if(call, call_table(call, (int)which, layout, &memory));
  *out = memref_at(memory);
}

int32_t gather_runtime_has_elements(void) { return !call_current()->skips_kernels; }

int64_t gather_runtime_input_size(int64_t which, int64_t dimension) {
  return call_current()->given->inputs[which].shape[dimension];
}

void gather_runtime_result_size(int64_t which, int64_t size) {
  Result *result = &call_current()->results[which];
  result->shape[result->rank++] = size;
}

void CIFACE(gather_runtime_result)(Memref *out, int64_t which, int64_t bytes) {
  Call *call = call_current();
  void *memory = NULL;
  proceed_if(call, call_result(call, (int)which, bytes, &memory));
  *out = memref_at(memory);
}

void *gather_runtime_allocate(int64_t bytes) {
  Call *call = call_current();
  void *memory = NULL;
  proceed_if(call, call_allocate_scratch(call, bytes, &memory));
  return memory;
}

void CIFACE(gather_runtime_device_allocate)(Memref *out, int64_t bytes) {
  Call *call = call_current();
  void *memory = NULL;
  proceed_if(call, call_allocate(call, call->device, call->skips_kernels ? 0 : bytes, &memory));
  *out = memref_at(memory);
}

void gather_runtime_release(void *memory) { call_release(call_current(), memory); }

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
    HOST_DEVICE.upload(memory, from, bytes, NULL, NULL);
  else if (!call->skips_kernels)
    proceed_if(call, call->device->upload(memory, from, bytes, call->given->stream, &call->status));
}

void gather_runtime_download(void *to, void *memory, int64_t offset, int64_t bytes) {
  Call *call = call_current();
  if (call->skips_kernels)
    HOST_DEVICE.clear(to, bytes, NULL, NULL);
  else
    proceed_if(call, call->device->download(to, memory, offset, bytes, call->given->stream,
                                            &call->status));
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
  return !call->skips_kernels && pool_run(&work, call->given->threads, call->given->pool);
}

void CIFACE(gather_runtime_flag)(Memref *out) {
  Call *call = call_current();
  if (!call->flag && !call->skips_kernels) {
    call->flag = device_borrow_flag(call->device, &call->status);
    proceed_if(call, call->flag != NULL);
  }
  if (call->flag)
    *call->flag->on_host = 0;
  *out = memref_at(call->flag ? call->flag->memory : NULL);
}

int32_t gather_runtime_take_flag(void) {
  Call *call = call_current();
  proceed_if(call, call->device->wait(call->given->stream, &call->status));
  return call->flag && *call->flag->on_host;
}

static int next_argument(Call *call, int *count, const char *kind) {
  proceed_if(call, *count < MAX_LAUNCH_ARGUMENTS ||
                       REFUSE(&call->status, "a kernel's %s are past the limit of %d", kind,
                              MAX_LAUNCH_ARGUMENTS));
  return (*count)++;
}

void gather_runtime_pass_buffer(void *memory) {
  Call *call = call_current();
  call->launch.buffers[next_argument(call, &call->launch.buffer_count, "buffers")] = memory;
}

void gather_runtime_pass_number(int64_t number) {
  Call *call = call_current();
  call->launch.numbers[next_argument(call, &call->launch.number_count, "numbers")] = number;
}

void gather_runtime_launch(const void *image, int64_t size, const char *name, int64_t blocks) {
  Call *call = call_current();
  Launch *launch = &call->launch;
  launch->image = image;
  launch->image_size = size;
  launch->name = name;
  launch->blocks[0] = blocks < BLOCKS_IN_ROW ? blocks : BLOCKS_IN_ROW;
  launch->blocks[1] = (blocks + BLOCKS_IN_ROW - 1) / BLOCKS_IN_ROW;
  // CUDA and Vulkan both promise this many rows.
  proceed_if(call, blocks <= (int64_t)BLOCKS_IN_ROW * UINT16_MAX ||
                       REFUSE(&call->status,
                              "%" PRId64 " blocks are past the limit of a GPU's grid", blocks));
  if (blocks > 0 && !call->skips_kernels)
    proceed_if(
        call, device_launch(call->device, call->entry, launch, call->given->stream, &call->status));
  launch->buffer_count = launch->number_count = 0;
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
  int64_t groups = group_by_key(keys, count, order, starts);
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
