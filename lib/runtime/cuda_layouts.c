#include "lib/runtime/cuda_layouts.h"

#include "lib/runtime/cuda_layout_kernels.h"
#include "lib/runtime/device_cache.h"
#include "lib/runtime/dltensor.h"

#include <string.h>

_Static_assert(BLOCK_THREADS == 256 && BLOCKS_IN_ROW == 32768, "the kernels' PTX has these");

typedef struct {
  int64_t size, stride;
} Dimension;

typedef struct {
  const char *image, *name;
  int64_t own[3];
  uint64_t tensor, compact;
  int64_t threads_in_a_step, bytes_in_a_thread; // a step is one along the innermost dimension
  int rank;
  Dimension dimensions[GATHER_MAX_RANK + 1]; // innermost first
} Job;

// Joins it to the one before if they step through memory as one.
static void add_dimension(Job *job, Dimension outer) {
  Dimension *inner = job->rank ? &job->dimensions[job->rank - 1] : NULL;
  if (outer.size == 1)
    return;
  if (inner && outer.stride == inner->size * inner->stride)
    inner->size *= outer.size;
  else
    job->dimensions[job->rank++] = outer;
}

static void add_dimensions_of(Job *job, const DLTensor *tensor, int64_t scale) {
  int64_t compact = 1;
  for (int d = tensor->ndim; d-- > 0; compact *= tensor->shape[d])
    if (tensor->shape[d] > 1)
      add_dimension(
          job, (Dimension){.size = tensor->shape[d],
                           .stride = (tensor->strides ? tensor->strides[d] : compact) * scale});
}

static int64_t threads_under(const Job *job, int rank) {
  int64_t threads = job->threads_in_a_step;
  for (int d = 0; d < rank; d++)
    threads *= job->dimensions[d].size;
  return threads;
}

static bool launch(const Job *job, void *stream, GatherStatus *status) {
  int64_t threads = threads_under(job, job->rank);
  Launch launch = {.image = job->image,
                   .image_size = strlen(job->image),
                   .name = job->name,
                   .number_count = 6,
                   .numbers = {(int64_t)job->tensor, (int64_t)job->compact, threads, job->own[0],
                               job->own[1], job->own[2]}};
  for (int d = 0; d < LAYOUT_RANK; d++) {
    Dimension dimension = d < job->rank ? job->dimensions[d] : (Dimension){.size = 1};
    launch.numbers[launch.number_count++] = dimension.size;
    launch.numbers[launch.number_count++] = dimension.stride;
  }
  return threads == 0 ||
         (launch_set_blocks(&launch, (threads + BLOCK_THREADS - 1) / BLOCK_THREADS, status) &&
          device_launch(&CUDA_DEVICE, NULL, &launch, stream, status));
}

// The host walks the dimensions that a kernel has no arguments for. Their strides must be bytes.
static bool run(const Job *job, void *stream, GatherStatus *status) {
  if (job->rank <= LAYOUT_RANK)
    return launch(job, stream, status);
  Job part = *job;
  Dimension outer = job->dimensions[--part.rank];
  bool ok = true;
  for (int64_t i = 0; ok && i < outer.size; i++) {
    ok = run(&part, stream, status);
    part.tensor += outer.stride;
    part.compact += threads_under(job, part.rank) * job->bytes_in_a_thread;
  }
  return ok;
}

static void plan_units(Job *job, const Rearrangement *move) {
  enum { WIDEST_UNIT = 16 };
  int64_t bytes = dtype_bytes(move->tensor->dtype);
  job->dimensions[job->rank++] = (Dimension){.size = bytes, .stride = 1};
  add_dimensions_of(job, move->tensor, bytes);
  uint64_t multiples = WIDEST_UNIT | job->tensor | job->compact | job->dimensions[0].size;
  for (int d = 1; d < job->rank; d++)
    multiples |= job->dimensions[d].stride;
  int64_t unit = (int64_t)(multiples & -multiples);
  job->dimensions[0] = (Dimension){.size = job->dimensions[0].size / unit, .stride = unit};
  job->image = MOVE_UNITS;
  job->name = "gather_move_units";
  job->own[0] = job->bytes_in_a_thread = unit;
  job->own[1] = move->writes;
}

static void plan_unpacking(Job *job, int64_t bits, int64_t bytes, bool is_signed) {
  job->image = UNPACK_BITS;
  job->name = "gather_unpack_bits";
  job->own[0] = bits;
  job->own[1] = job->threads_in_a_step = bytes;
  job->own[2] = is_signed;
}

static void plan_packing(Job *job, const DLTensor *tensor) {
  job->image = PACK_BITS;
  job->name = "gather_pack_bits";
  job->own[0] = dtype_bits(tensor->dtype);
  job->own[1] = dtype_bytes(tensor->dtype);
  job->own[2] = dltensor_count(tensor) * job->own[0];
  job->threads_in_a_step = (job->own[2] + 7) / 8;
}

// Threads that write packed elements with gaps between them would share bytes.
bool cuda_can_rearrange(const Rearrangement *move) {
  int64_t run;
  return !dtype_is_packed(move->tensor->dtype) ||
         dltensor_strided_rank(move->tensor, &run) < (move->writes ? 1 : LAYOUT_RANK);
}

bool cuda_rearrange(const Rearrangement *move, void *stream, GatherStatus *status) {
  const DLTensor *tensor = move->tensor;
  BitSpan unused;
  if (!dltensor_bit_span(tensor, &unused, status))
    return false;
  Job job = {.tensor = (uintptr_t)dltensor_start(tensor),
             .compact = (uintptr_t)move->compact,
             .threads_in_a_step = 1};
  if (!dtype_is_packed(tensor->dtype)) {
    plan_units(&job, move);
  } else if (move->writes) {
    plan_packing(&job, tensor);
  } else {
    plan_unpacking(&job, dtype_bits(tensor->dtype), dtype_bytes(tensor->dtype),
                   tensor->dtype.code == kDLInt);
    add_dimensions_of(&job, tensor, dtype_bits(tensor->dtype));
  }
  return run(&job, stream, status);
}

// In place: a thread that reads another's byte reads only bits that do not change.
bool cuda_extend_signs(void *memory, int64_t count, const GatherType *type, void *stream,
                       GatherStatus *status) {
  Job job = {.tensor = (uintptr_t)memory, .compact = (uintptr_t)memory};
  plan_unpacking(&job, type->bits, dtype_bytes(type->dtype), true);
  add_dimension(&job, (Dimension){.size = count, .stride = dtype_bits(type->dtype)});
  return run(&job, stream, status);
}
