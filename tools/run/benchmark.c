#include "tools/run/benchmark.h"

#include "tools/common/cli.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { LEAST_SAMPLES = 5, MOST_SAMPLES = 2000, WARM_MS = 100, TIMED_MS = 500 };

double benchmark_milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static int compare_times(const void *a, const void *b) {
  double left = *(const double *)a, right = *(const double *)b;
  return (left > right) - (left < right);
}

// A sample is as many calls as hide the cost of reading the clock.
static void time_calls(const GatherEntry *entry, const GatherCall *call, double compile_ms,
                       GatherStatus *status) {
  static double samples[MOST_SAMPLES];
  int count = 0, warm_calls = 0;
  double start = benchmark_milliseconds();
  while (!status->code && benchmark_milliseconds() < start + WARM_MS) {
    gather_entry_call(entry, call, status);
    warm_calls++;
  }
  int batch = warm_calls / (100 * WARM_MS) + 1;
  start = benchmark_milliseconds();
  while (!status->code && count < MOST_SAMPLES &&
         (count < LEAST_SAMPLES || benchmark_milliseconds() < start + TIMED_MS)) {
    double before = benchmark_milliseconds();
    for (int i = 0; i < batch && !status->code; i++)
      gather_entry_call(entry, call, status);
    samples[count++] = (benchmark_milliseconds() - before) / batch;
  }
  qsort(samples, count, sizeof *samples, compare_times);
  if (!status->code)
    printf("{\"median_ms\": %.6g, \"min_ms\": %.6g, \"calls\": %d, \"compile_ms\": %.6g}\n",
           samples[count / 2], samples[0], count * batch, compile_ms);
}

int benchmark_run(const GatherEntry *entry, const GatherCall *call, double compile_ms) {
  int inputs = call->input_count, count = inputs + call->result_count;
  bool is_gpu = entry->backend != GATHER_BACKEND_CPU && entry->backend != GATHER_BACKEND_REFERENCE;
  DLTensor *resident = calloc(count + 1, sizeof *resident);
  GatherStatus status = {0};
  GatherCall timed = *call;
  if (!resident)
    return cli_fail(GATHER_FAILED, "out of memory");
  for (int i = 0; is_gpu && !status.code && i < count; i++) {
    const DLTensor *like = i < inputs ? &call->inputs[i] : &call->results[i - inputs];
    if (!gather_tensor_create(entry->backend, like->dtype, like->ndim, like->shape, &resident[i],
                              &status))
      gather_tensor_copy(&resident[i], like, &status);
    timed.inputs = resident;
    timed.results = resident + inputs;
  }
  time_calls(entry, &timed, compile_ms, &status);
  for (int i = 0; i < count; i++)
    gather_tensor_destroy(&resident[i]);
  free(resident);
  return cli_report(&status);
}
