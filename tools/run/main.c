// gather-run: runs one function of an IR file on .npy files.
#include "tools/common/cli.h"
#include "tools/common/exhaustion.h"
#include "tools/common/outputs.h"
#include "tools/run/benchmark.h"
#include "tools/run/npy.h"
#include "tools/run/options.h"
#include "tools/run/print.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
  RunOptions options;
  GatherStatus status;
  GatherModule *module;
  const GatherSignature *signature;
  GatherFunction *function;
  DLTensor *inputs, *results; // one allocation
} Run;

static int check_count(const Run *run, const char *kind, int expected, int found) {
  if (found == 0 || found == expected)
    return GATHER_OK;
  return cli_fail(GATHER_FAILED, "%s: expected %d %s files for @%s, but found %d",
                  run->options.file, expected, kind, run->signature->name, found);
}

static int get_inputs(Run *run) {
  const RunOptions *options = &run->options;
  const GatherSignature *signature = run->signature;
  if (check_count(run, "--input", signature->input_count, options->inputs.count) ||
      check_count(run, "--output", signature->result_count, options->outputs.count))
    return GATHER_FAILED;
  run->inputs = calloc(signature->input_count + signature->result_count + 1, sizeof(DLTensor));
  if (!run->inputs)
    return cli_fail(GATHER_FAILED, "out of memory");
  run->results = run->inputs + signature->input_count;
  for (int i = 0; i < options->inputs.count; i++)
    if (npy_read(options->inputs.at[i], &signature->inputs[i], &run->inputs[i]))
      return GATHER_FAILED;
  if (options->inputs.count == 0)
    gather_module_make_inputs(run->module, options->compile.entry, options->seed, run->inputs,
                              &run->status);
  return cli_report(&run->status);
}

static int write_results(const Run *run) {
  int count = run->options.outputs.count;
  Output *outputs = calloc(count, sizeof *outputs + NPY_MOST_HEADER_BYTES);
  if (!outputs)
    return cli_fail(GATHER_FAILED, "out of memory");
  char *header = (char *)(outputs + count);
  for (int i = 0; i < count; i++, header += NPY_MOST_HEADER_BYTES) {
    const DLTensor *result = &run->results[i];
    outputs[i] = (Output){.path = run->options.outputs.at[i],
                          .parts = {header, result->data},
                          .sizes = {npy_header_format(result, header),
                                    npy_element_count(result) * npy_element_bytes(result->dtype)}};
  }
  int code = outputs_write(outputs, count);
  free(outputs);
  return code;
}

static int perform(Run *run) {
  RunOptions *options = &run->options;
  GatherStatus *status = &run->status;
  if (gather_module_open(options->file, &run->module, status) ||
      gather_module_signature(run->module, options->compile.entry, &run->signature, status))
    return cli_report(status);
  if (get_inputs(run))
    return GATHER_FAILED;
  options->compile.examples = run->inputs;
  GatherCall call = {.input_count = run->signature->input_count,
                     .inputs = run->inputs,
                     .result_count = run->signature->result_count,
                     .results = run->results,
                     .threads = options->threads};
  int code = tuning_perform(&options->tuning, run->module, &options->compile, &call);
  if (code)
    return code;
  double start = benchmark_milliseconds();
  if (gather_function_create(run->module, &options->compile, &run->function, status))
    return cli_report(status);
  double compile_ms = benchmark_milliseconds() - start;
  const GatherEntry *entry = gather_function_entry(run->function);
  if (options->checks ? gather_function_check(run->function, &call, status)
                      : gather_entry_call(entry, &call, status))
    return call.input_count && !options->inputs.count
               ? cli_fail(status->code, "%s (on random inputs)", status->message)
               : cli_report(status);
  code = options->outputs.count ? write_results(run) : GATHER_OK;
  for (int i = 0; !options->outputs.count && i < call.result_count; i++)
    print_result(i, &run->signature->results[i], &run->results[i]);
  if (!code && options->checks && !options->outputs.count)
    printf("check: the results agree with the reference interpreter\n");
  return code || !options->benchmarks ? code : benchmark_run(entry, &call, compile_ms);
}

int main(int argc, char **argv) {
  exhaustion_exits_cleanly();
  const char **paths = (const char **)calloc(argc, 2 * sizeof *paths);
  if (!paths)
    return cli_fail(GATHER_FAILED, "out of memory");
  Run run = {{.inputs.at = paths, .outputs.at = paths + argc}};
  int code = options_read(argc, argv, &run.options);
  if (!code && run.options.file)
    code = perform(&run);
  for (int i = 0; run.inputs && i < run.signature->input_count + run.signature->result_count; i++)
    gather_tensor_destroy(&run.inputs[i]);
  free(run.inputs);
  gather_function_destroy(run.function);
  gather_module_destroy(run.module);
  free((void *)paths);
  return code ? code : cli_flush();
}
