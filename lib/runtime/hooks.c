#include "lib/runtime/hooks.h"

#include "lib/runtime/call.h"
#include "lib/runtime/group.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static _Thread_local struct {
  int note_count;
  int64_t notes[4 * GATHER_MAX_RANK];
  Launch launch;
  // For a host's own functions.
  GatherStatus failure;
  int threads;
} own;

static void proceed_if(Call *call, bool ok) {
  if (!ok) {
    own.launch.buffer_count = own.launch.number_count = 0;
    longjmp(call->failure, 1);
  }
}

void gather_runtime_note(int64_t value) {
  if (own.note_count < (int)(sizeof own.notes / sizeof *own.notes))
    own.notes[own.note_count++] = value;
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
  GatherStatus *status = call ? &call->status : &own.failure;
  int count = own.note_count;
  own.note_count = 0;
  if (status->code != GATHER_OK)
    return;
  status_set(status, GATHER_FAILED, "%s", "");
  for (int next = 0; *format; format++) {
    if (*format != '%' || !format[1] || *++format == '%')
      status_append(status, "%c", *format);
    else if (next < count)
      append_note(status, *format, own.notes[next++]);
  }
  proceed_if(call, call == NULL);
}

int32_t gather_runtime_ok(void) { return call_current() || own.failure.code == GATHER_OK; }

GatherCode gather_host_take_failure(GatherStatus *status) {
  GatherCode code = status_forward(status, &own.failure);
  status_ok(&own.failure);
  return code;
}

void gather_host_set_threads(int threads) { own.threads = threads > 0 ? threads : 0; }

// Compiled code carries sizes itself, and never reads a memref's.
static Memref memref_at(void *memory) { return (Memref){memory, memory, 0, 0, 1}; }

void CIFACE(gather_runtime_input)(Memref *out, int64_t which) {
  Call *call = call_current();
  void *memory;
  proceed_if(call, call_input(call, (int)which, &memory));
  *out = memref_at(memory);
}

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
  proceed_if(call, call_allocate(call, &HOST_DEVICE, bytes, &memory));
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
  Work work = {task, captures, count, grain > 0 ? grain : 1, rescans != 0};
  if (!call)
    return pool_run(&work, own.threads, NULL);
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

void gather_runtime_pass_buffer(void *memory) {
  own.launch.buffers[own.launch.buffer_count++] = memory;
}

void gather_runtime_pass_number(int64_t number) {
  own.launch.numbers[own.launch.number_count++] = number;
}

void gather_runtime_launch(const void *image, int64_t size, const char *name, int64_t blocks) {
  Call *call = call_current();
  Launch *launch = &own.launch;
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
