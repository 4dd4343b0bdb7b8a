#include "lib/runtime/dltensor.h"

#include <inttypes.h>
#include <stdlib.h>

bool dltensor_size(const DLTensor *tensor, size_t *out_bytes, GatherStatus *status) {
  if (tensor->ndim < 0 || tensor->ndim > GATHER_MAX_RANK)
    return REFUSE(status, "rank %d is past the limit of %d", tensor->ndim, GATHER_MAX_RANK);
  if (tensor->ndim > 0 && !tensor->shape)
    return REFUSE(status, "a tensor of rank %d has a null shape", tensor->ndim);
  int64_t bytes = dtype_bytes(tensor->dtype);
  if (bytes == 0)
    return REFUSE(status, "a DLPack type cannot have %d bits and %d lanes", tensor->dtype.bits,
                  tensor->dtype.lanes);
  bool is_empty = false;
  for (int d = 0; d < tensor->ndim; d++) {
    int64_t size = tensor->shape[d];
    is_empty |= size == 0;
    if (size < 0)
      return REFUSE(status, "dimension %d has the negative size %" PRId64, d, size);
    if (size > 0 && __builtin_mul_overflow(bytes, size, &bytes))
      return REFUSE(status, "the size of a tensor overflows at dimension %d", d);
  }
  *out_bytes = is_empty ? 0 : (size_t)bytes;
  return true;
}

int64_t dltensor_count(const DLTensor *tensor) {
  int64_t count = 1;
  for (int d = 0; d < tensor->ndim; d++)
    count *= tensor->shape[d];
  return count;
}

bool dltensor_alike(const DLTensor *a, const DLTensor *b) {
  bool alike = dtype_equal(a->dtype, b->dtype) && a->ndim == b->ndim;
  for (int d = 0; alike && d < a->ndim; d++)
    alike = a->shape[d] == b->shape[d];
  return alike;
}

inline int dltensor_strided_rank(const DLTensor *tensor, int64_t *out_run) {
  int rank = tensor->ndim;
  int64_t run = 1;
  while (rank > 0 &&
         (!tensor->strides || tensor->strides[rank - 1] == run || tensor->shape[rank - 1] == 1))
    run *= tensor->shape[--rank];
  *out_run = run;
  return rank;
}

inline bool dltensor_is_aligned(const DLTensor *tensor) {
  return !dtype_is_packed(tensor->dtype) &&
         ((uintptr_t)dltensor_start(tensor) & (dtype_alignment(tensor->dtype) - 1)) == 0;
}

inline bool dltensor_is_plain(const DLTensor *tensor) {
  int64_t run;
  return dltensor_strided_rank(tensor, &run) == 0 && dltensor_is_aligned(tensor);
}

bool dltensor_bit_span(const DLTensor *tensor, BitSpan *out_span, GatherStatus *status) {
  // Far more than any address space, and it leaves room to add spans.
  const int64_t most_bits = INT64_MAX / 4;
  int64_t bits = dtype_bits(tensor->dtype), compact_stride = 1;
  *out_span = (BitSpan){.begin = 0, .end = bits};
  for (int d = tensor->ndim; d-- > 0; compact_stride *= tensor->shape[d]) {
    int64_t stride = tensor->strides ? tensor->strides[d] : compact_stride, reach;
    int64_t room = most_bits - (out_span->end - out_span->begin);
    if (__builtin_mul_overflow(tensor->shape[d] - 1, stride, &reach) ||
        __builtin_mul_overflow(reach, bits, &reach) || reach > room || reach < -room)
      return REFUSE(status, "the stride %" PRId64 " of dimension %d overflows", stride, d);
    *(reach < 0 ? &out_span->begin : &out_span->end) += reach;
  }
  return true;
}

void dltensor_describe(const DLTensor *tensor, GatherStatus *status) {
  dtype_describe(tensor->dtype, status);
  status_append(status, "[");
  for (int d = 0; d < tensor->ndim; d++)
    status_append(status, "%s%" PRId64, d ? ", " : "", tensor->shape[d]);
  status_append(status, "]");
}

bool dltensor_own_shape(DLTensor *tensor, int rank, const int64_t *shape, GatherStatus *status) {
  tensor->ndim = rank;
  tensor->shape = malloc((2 * rank + 1) * sizeof *shape);
  if (!tensor->shape)
    return REFUSE(status, "out of memory");
  tensor->strides = tensor->shape + rank;
  int64_t stride = 1;
  for (int d = rank; d-- > 0; stride *= shape[d]) {
    tensor->shape[d] = shape[d];
    tensor->strides[d] = stride;
  }
  return true;
}
