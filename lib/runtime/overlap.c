// Count a's bits up from its lowest, and b's down from its highest. They share one if the two
// counts can add up to the distance between those ends: a bounded knapsack problem, whose items are
// the strides.
#include "lib/runtime/overlap.h"

#include <stdlib.h>

enum { MOST_TRIES = 1 << 16 };

typedef struct {
  int64_t bits, most; // taken from 0 to `most` times
} Step;

typedef struct {
  int count;
  Step steps[2 * GATHER_MAX_RANK + 1]; // distinct, the longest first
  int tries;
} Search;

static void add_step(Search *search, Step step) {
  if (step.bits == 0 || step.most == 0)
    return;
  int at = 0;
  while (at < search->count && search->steps[at].bits > step.bits)
    at++;
  if (at < search->count && search->steps[at].bits == step.bits) {
    search->steps[at].most += step.most;
    return;
  }
  for (int i = search->count++; i > at; i--)
    search->steps[i] = search->steps[i - 1];
  search->steps[at] = step;
}

static void add_steps_of(Search *search, const DLTensor *tensor) {
  int64_t run, bits = dtype_bits(tensor->dtype);
  for (int d = dltensor_strided_rank(tensor, &run); d-- > 0;)
    if (tensor->shape[d] > 1)
      add_step(search,
               (Step){.bits = llabs(tensor->strides[d]) * bits, .most = tensor->shape[d] - 1});
  add_step(search, (Step){.bits = 1, .most = run * bits - 1});
}

// `reach` is the sum of all the steps from `first` on.
static bool can_cover(Search *search, int first, int64_t reach, int64_t distance) {
  if (first == search->count)
    return distance == 0;
  Step step = search->steps[first];
  int64_t rest = reach - step.bits * step.most, times = distance / step.bits;
  for (times = times < step.most ? times : step.most;
       times >= 0 && distance - times * step.bits <= rest && search->tries++ < MOST_TRIES; times--)
    if (can_cover(search, first + 1, rest, distance - times * step.bits))
      return true;
  return false;
}

bool tensors_overlap(const DLTensor *a, const DLTensor *b) {
  if (dltensor_count(a) == 0 || dltensor_count(b) == 0)
    return false;
  // A Vulkan tensor's data is a handle, which is near other handles and far from their elements.
  if ((a->device.device_type == kDLVulkan || b->device.device_type == kDLVulkan) &&
      a->data != b->data)
    return false;
  BitSpan in_a, in_b;
  if (!dltensor_bit_span(a, &in_a, NULL) || !dltensor_bit_span(b, &in_b, NULL))
    return false;
  __int128 bytes_apart = (__int128)(uintptr_t)dltensor_start(b) - (uintptr_t)dltensor_start(a);
  __int128 distance = 8 * bytes_apart + (in_b.end - 1) - in_a.begin;
  int64_t reach = (in_a.end - 1 - in_a.begin) + (in_b.end - 1 - in_b.begin);
  if (distance < 0 || distance > reach)
    return false;
  Search search = {0};
  add_steps_of(&search, a);
  add_steps_of(&search, b);
  return can_cover(&search, 0, reach, (int64_t)distance);
}
