#include "lib/runtime/transfer.h"

#include "lib/runtime/dltensor.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  const DLTensor *tensor;
  bool writes;
  unsigned char *start;   // of the tensor, in host memory
  unsigned char *compact; // the next element
  int strided_rank;
  int64_t run;
} Transfer;

// These take up to 8 bits, at a position that may be negative.
static unsigned read_bits(const unsigned char *start, int64_t position, int count) {
  const unsigned char *at = start + (position >> 3);
  int shift = (int)(position & 7);
  unsigned both = shift + count > 8 ? at[0] | at[1] << 8 : at[0];
  return both >> shift & ((1U << count) - 1);
}

static void write_bits(unsigned char *start, int64_t position, int count, unsigned value) {
  unsigned char *at = start + (position >> 3);
  int shift = (int)(position & 7);
  unsigned mask = ((1U << count) - 1) << shift, placed = value << shift & mask;
  at[0] = (at[0] & ~mask) | placed;
  if (shift + count > 8)
    at[1] = (at[1] & ~(mask >> 8)) | placed >> 8;
}

static void move_packed_run(Transfer *t, int64_t first) {
  int64_t bits = dtype_bits(t->tensor->dtype);
  bool is_signed = t->tensor->dtype.code == kDLInt, writes = t->writes;
  unsigned char *start = t->start, *compact = t->compact;
  for (int64_t i = first, end = first + t->run; i < end; i++)
    for (int64_t done = 0; done < bits; done += 8, compact++) {
      int count = bits - done < 8 ? (int)(bits - done) : 8;
      unsigned sign = is_signed ? 1U << (count - 1) : 0;
      if (writes)
        write_bits(start, i * bits + done, count, *compact);
      else
        *compact = (read_bits(start, i * bits + done, count) ^ sign) - sign;
    }
  t->compact = compact;
}

static void move_runs(Transfer *t, int d, int64_t first) {
  const DLTensor *tensor = t->tensor;
  if (d < t->strided_rank) {
    for (int64_t i = 0; i < tensor->shape[d]; i++)
      move_runs(t, d + 1, first + i * tensor->strides[d]);
  } else if (dtype_is_packed(tensor->dtype)) {
    move_packed_run(t, first);
  } else {
    int64_t bytes = dtype_bytes(tensor->dtype);
    unsigned char *strided = t->start + first * bytes;
    memcpy(t->writes ? strided : t->compact, t->writes ? t->compact : strided, t->run * bytes);
    t->compact += t->run * bytes;
  }
}

// Between host memory and the tensor's own bytes, from `skipped` on.
static bool copy_bytes(const Device *device, const DLTensor *tensor, bool writes, void *on_host,
                       int64_t skipped, size_t bytes, void *stream, GatherStatus *status) {
  int64_t offset = (int64_t)tensor->byte_offset + skipped;
  bool ok = writes ? device->queue_upload(tensor->data, offset, on_host, bytes, stream, status)
                   : device->queue_download(on_host, tensor->data, offset, bytes, stream, status);
  return device->wait(stream, ok ? status : NULL) && ok;
}

// A strided or packed tensor on a device goes through a host copy of all the bytes that it spans.
static bool move_through_host(const Device *device, Transfer *t, BitSpan span, void *stream,
                              GatherStatus *status) {
  int64_t low = span.begin >> 3, bytes = ((span.end + 7) >> 3) - low;
  unsigned char *copy = malloc(bytes);
  bool ok = (copy || REFUSE(status, "out of memory")) &&
            copy_bytes(device, t->tensor, false, copy, low, bytes, stream, status);
  if (ok) {
    t->start = copy - low;
    move_runs(t, 0, 0);
  }
  ok = ok && (!t->writes || copy_bytes(device, t->tensor, true, copy, low, bytes, stream, status));
  free(copy);
  return ok;
}

static bool move(const Device *device, Transfer *t, void *stream, GatherStatus *status) {
  const DLTensor *tensor = t->tensor;
  size_t bytes;
  BitSpan span;
  if (!dltensor_size(tensor, &bytes, status))
    return false;
  if (bytes == 0)
    return true;
  if (!dltensor_bit_span(tensor, &span, status))
    return false;
  t->start = (unsigned char *)dltensor_start(tensor);
  t->strided_rank = dltensor_strided_rank(tensor, &t->run);
  if (t->strided_rank == 0 && !dtype_is_packed(tensor->dtype))
    return copy_bytes(device, tensor, t->writes, t->compact, 0, bytes, stream, status);
  if (device != &HOST_DEVICE)
    return move_through_host(device, t, span, stream, status);
  move_runs(t, 0, 0);
  return true;
}

bool transfer_read(const Device *device, const DLTensor *tensor, void *to, void *stream,
                   GatherStatus *status) {
  return move(device, &(Transfer){.tensor = tensor, .compact = to}, stream, status);
}

bool transfer_write(const Device *device, const DLTensor *tensor, void *from, void *stream,
                    GatherStatus *status) {
  return move(device, &(Transfer){.tensor = tensor, .writes = true, .compact = from}, stream,
              status);
}
