// The host as a device.
#include "lib/runtime/device.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static bool enter(int *id, GatherStatus *status) {
  (void)status;
  *id = 0;
  return true;
}

static void leave(void) {}

static bool wait_for(void *stream, GatherStatus *status) {
  (void)stream, (void)status;
  return true;
}

// A gather's random reads miss the TLB on small pages.
static bool allocate(size_t bytes, void *stream, void **out_memory, GatherStatus *status) {
  enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };
  (void)stream;
  bool is_large = bytes >= HUGE_PAGE;
  if (posix_memalign(out_memory, is_large ? HUGE_PAGE : CACHE_LINE, bytes ? bytes : 1))
    return REFUSE(status, "out of memory for a tensor of %zu bytes", bytes);
  if (is_large)
    madvise(*out_memory, bytes, MADV_HUGEPAGE);
  return true;
}

static void release(void *memory, void *stream) {
  (void)stream;
  free(memory);
}

static bool clear(void *memory, size_t bytes, void *stream, GatherStatus *status) {
  if (bytes)
    memset(memory, 0, bytes);
  return wait_for(stream, status);
}

static bool upload(void *memory, int64_t offset, const void *from, size_t bytes, void *stream,
                   GatherStatus *status) {
  if (bytes)
    memcpy((char *)memory + offset, from, bytes);
  return wait_for(stream, status);
}

static bool download(void *to, void *memory, int64_t offset, size_t bytes, void *stream,
                     GatherStatus *status) {
  return !bytes || upload(to, 0, (char *)memory + offset, bytes, stream, status);
}

const Device HOST_DEVICE = {.type = kDLCPU,
                            .enter = enter,
                            .leave = leave,
                            .wait = wait_for,
                            .allocate = allocate,
                            .allocate_lasting = allocate,
                            .release = release,
                            .clear = clear,
                            .upload = upload,
                            .queue_upload = upload,
                            .queue_download = download};
