// The double's memory. An address is an allocation's number above an offset.
#include "test/cuda/double/inside.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_ALLOCATIONS = 1 << 14, OFFSET_BITS = 48, RUBBISH = 0xA5 };

typedef struct {
  char *memory;
  size_t bytes;
  CUdevice device;
  bool is_pinned;
  bool is_usable; // its stream has reached the allocation, and not yet the release
} Allocation;

static Allocation allocations[MOST_ALLOCATIONS];
static CUdevice pools[DEVICES];
CUdevice running_device;

static Allocation *allocation_at(uint64_t address) {
  uint64_t which = address >> OFFSET_BITS;
  if (which >= MOST_ALLOCATIONS || !allocations[which].memory)
    double_fail("device memory", "an address outside any allocation");
  return &allocations[which];
}

void *double_memory(uint64_t address, size_t bytes) {
  const Allocation *allocation = allocation_at(address);
  uint64_t offset = address & ((1ULL << OFFSET_BITS) - 1);
  if (offset + bytes > allocation->bytes)
    double_fail("device memory", "an access past the end of an allocation");
  if (!allocation->is_usable)
    double_fail("device memory", "an access that is not ordered after the allocation");
  if (!allocation->is_pinned && allocation->device != running_device)
    double_fail("device memory", "an access to another device's memory");
  return allocation->memory + offset;
}

void memory_forget(uint64_t address) {
  Allocation *allocation = allocation_at(address);
  free(allocation->memory);
  *allocation = (Allocation){0};
}

void memory_free_pinned(CUdevice device) {
  for (uint64_t which = 1; which < MOST_ALLOCATIONS; which++)
    if (allocations[which].is_pinned && allocations[which].device == device)
      memory_forget(which << OFFSET_BITS);
}

void memory_perform(const Work *work, bool is_in_graph) {
  Allocation *allocation = allocation_at(work->address);
  allocation->is_usable |= work->kind == ALLOCATE;
  char *memory = double_memory(work->address, work->bytes);
  if (work->kind == ALLOCATE)
    memset(memory, RUBBISH, work->bytes);
  for (size_t at = 0; work->kind == SET && at < work->bytes; at += work->value_bytes)
    memcpy(memory + at, &work->value, work->value_bytes);
  if (work->kind == COPY)
    memcpy(memory, double_memory(work->source, work->bytes), work->bytes);
  if (work->kind == DOWNLOAD)
    memcpy(work->host, memory, work->bytes);
  allocation->is_usable &= work->kind != FREE;
  if (work->kind == FREE && !is_in_graph)
    memory_forget(work->address);
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties) {
  CUdevice device = properties->location_id;
  if (properties->allocation_type != DRIVER_PINNED_ALLOCATION || device < 0 || device >= DEVICES)
    return INVALID_VALUE;
  pools[device] = device;
  *pool = (CUmemoryPool)&pools[device];
  return 0;
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value) {
  return pool && value && attribute == DRIVER_RELEASE_THRESHOLD ? 0 : INVALID_VALUE;
}

static CUresult reserve(CUdeviceptr *address, Allocation wanted) {
  uint64_t which = 1;
  while (which < MOST_ALLOCATIONS && allocations[which].memory)
    which++;
  if (!wanted.bytes)
    return INVALID_VALUE;
  if (which == MOST_ALLOCATIONS || wanted.bytes >> 33 || !(wanted.memory = malloc(wanted.bytes)))
    return DRIVER_OUT_OF_MEMORY;
  allocations[which] = wanted;
  *address = which << OFFSET_BITS;
  return 0;
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t bytes, CUmemoryPool pool,
                                 CUstream stream) {
  CUresult result = reserve(address, (Allocation){.bytes = bytes, .device = *(CUdevice *)pool});
  if (result)
    return result;
  result = stream_add(stream, (Work){.kind = ALLOCATE, .address = *address, .bytes = bytes});
  if (result)
    memory_forget(*address);
  double_counts.live_allocations += result == 0;
  return result;
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  CUresult result = stream_add(stream, (Work){.kind = FREE, .address = address});
  double_counts.live_allocations -= result == 0;
  return result;
}

CUresult cuMemHostAlloc(void **memory, size_t bytes, unsigned flags) {
  Allocation wanted = {.bytes = bytes, .is_pinned = true, .is_usable = true};
  CUdeviceptr address;
  CUresult result = cuCtxGetDevice(&wanted.device);
  (void)flags;
  result = result ? result : reserve(&address, wanted);
  *memory = result ? NULL : double_memory(address, bytes);
  return result;
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *address, void *memory, unsigned flags) {
  for (uint64_t which = 1; which < MOST_ALLOCATIONS && !flags; which++) {
    uint64_t offset = (uintptr_t)memory - (uintptr_t)allocations[which].memory;
    if (allocations[which].is_pinned && offset < allocations[which].bytes) {
      *address = (which << OFFSET_BITS) + offset;
      return 0;
    }
  }
  return INVALID_VALUE;
}

static CUresult set(CUdeviceptr address, unsigned value, unsigned value_bytes, size_t count,
                    CUstream stream) {
  Work work = {.kind = SET,
               .address = address,
               .bytes = count * value_bytes,
               .value = value,
               .value_bytes = value_bytes};
  return address % value_bytes ? INVALID_VALUE : stream_add(stream, work);
}

CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char byte, size_t count, CUstream stream) {
  return set(address, byte, 1, count, stream);
}

CUresult cuMemsetD32Async(CUdeviceptr address, unsigned word, size_t count, CUstream stream) {
  return set(address, word, sizeof word, count, stream);
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return stream_add(stream, (Work){.kind = COPY, .address = to, .source = from, .bytes = bytes});
}

// A copy of pageable memory may wait for the stream, and a graph could not repeat it.
CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
  CUdeviceptr pinned;
  if (cuMemHostGetDevicePointer_v2(&pinned, (void *)from, 0) == 0)
    return cuMemcpyDtoDAsync_v2(to, pinned, bytes, stream);
  CUresult result = stream_finish(stream);
  if (result)
    return result;
  memcpy(double_memory(to, bytes), from, bytes);
  double_counts.uploads++;
  double_counts.uploaded_bytes += bytes;
  return 0;
}

CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
  CUdeviceptr pinned;
  if (cuMemHostGetDevicePointer_v2(&pinned, to, 0) == 0)
    return cuMemcpyDtoDAsync_v2(pinned, from, bytes, stream);
  CUresult result = stream_refuse_capture(stream);
  double_counts.downloads++;
  double_counts.downloaded_bytes += bytes;
  return result ? result
                : stream_add(stream,
                             (Work){.kind = DOWNLOAD, .address = from, .bytes = bytes, .host = to});
}
