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

typedef struct {
  const GatherEntry *entry;
  const GatherCall *call;
  const GatherPrepared *prepared; // made in place of the call, unless null
  void **data;
} Subject;

typedef struct {
  double median_ms, min_ms;
  int calls;
} Timing;

static GatherCode call_once(const Subject *subject, GatherStatus *status) {
  return subject->prepared ? gather_prepared_call(subject->prepared, subject->data, status)
                           : gather_entry_call(subject->entry, subject->call, status);
}

// A sample is as many calls as hide the cost of reading the clock.
static Timing time_calls(const Subject *subject, GatherStatus *status) {
  static double samples[MOST_SAMPLES];
  int count = 0, warm_calls = 0;
  double start = benchmark_milliseconds();
  while (!status->code && benchmark_milliseconds() < start + WARM_MS) {
    call_once(subject, status);
    warm_calls++;
  }
  int batch = warm_calls / (100 * WARM_MS) + 1;
  start = benchmark_milliseconds();
  while (!status->code && count < MOST_SAMPLES &&
         (count < LEAST_SAMPLES || benchmark_milliseconds() < start + TIMED_MS)) {
    double before = benchmark_milliseconds();
    for (int i = 0; i < batch && !status->code; i++)
      call_once(subject, status);
    samples[count++] = (benchmark_milliseconds() - before) / batch;
  }
  qsort(samples, count, sizeof *samples, compare_times);
  return (Timing){.median_ms = samples[count / 2], .min_ms = samples[0], .calls = count * batch};
}

static void report(Subject subject, double compile_ms, GatherStatus *status) {
  const GatherCall *call = subject.call;
  Timing ordinary = time_calls(&subject, status);
  GatherPrepared *prepared;
  if (status->code || gather_entry_prepare(subject.entry, call, &prepared, status))
    return;
  for (int i = 0; i < call->input_count; i++)
    subject.data[i] = call->inputs[i].data;
  for (int i = 0; i < call->result_count; i++)
    subject.data[call->input_count + i] = call->results[i].data;
  subject.prepared = prepared;
  double prepared_ms = time_calls(&subject, status).median_ms;
  gather_prepared_destroy(prepared);
  if (!status->code)
    printf("{\"median_ms\": %.6g, \"min_ms\": %.6g, \"calls\": %d, \"compile_ms\": %.6g, "
           "\"prepared_ms\": %.6g}\n",
           ordinary.median_ms, ordinary.min_ms, ordinary.calls, compile_ms, prepared_ms);
}

int benchmark_run(const GatherEntry *entry, const GatherCall *call, double compile_ms) {
  int inputs = call->input_count, count = inputs + call->result_count;
  bool is_gpu = entry->backend != GATHER_BACKEND_CPU && entry->backend != GATHER_BACKEND_REFERENCE;
  DLTensor *resident = calloc(count + 1, sizeof *resident + sizeof(void *));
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
  report((Subject){.entry = entry, .call = &timed, .data = (void **)(resident + count)}, compile_ms,
         &status);
  for (int i = 0; i < count; i++)
    gather_tensor_destroy(&resident[i]);
  free(resident);
  return cli_report(&status);
}
