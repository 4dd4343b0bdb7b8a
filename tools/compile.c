// gather-compile: an object file and a header that need no compiler at run time.
#include "tools/common/cli.h"
#include "tools/common/exhaustion.h"
#include "tools/common/outputs.h"
#include "tools/tuning/flags.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

static const char HELP[] =
    "Usage: gather-compile FILE -o NAME.o [OPTION]...\n"
    "Compiles the public functions of FILE (MLIR text or bytecode; - is standard input) to an\n"
    "object that links with libgather_runtime.a.\n"
    "\n"
    "  -o, --output NAME.o  the object file\n"
    "  --header NAME.h      also a C header, which declares <function>_entry()\n"
    "  --target NAME        cpu (the default), cuda, vulkan, or rocm (gfx942, compiled only)\n"
    "  --cpu NAME           portable, native, or one of LLVM's names; the default is portable,\n"
    "                       with AVX2 and AVX-512 code that runs where it can\n"
    "  --triple TRIPLE      for x86_64 or aarch64; the default is this machine's\n"
    "  --entry NAME         only this function\n"
    "  --prefix TEXT        put this before each C name\n"
    "  --tune[=FILE]        time the CPU's strategies for one function of static shapes, on "
    "random\n"
    "                       inputs, use the fastest, and keep the choices in FILE\n"
    "  --tune-seconds N     how long that may take; the default is 10\n"
    "  --tuning FILE        use the choices that --tune, or gather-run's, kept\n"
    "  --explain            say which strategy each op gets, and why\n"
    "  --help, --version\n"
    "\n"
    "Exit status: 0 success, 1 bad input, 2 wrong usage.\n";

typedef struct {
  GatherOptions options;
  TuningOptions tuning;
  const char *prefix;
  Output outputs[2];
} Request;

static bool has_static_inputs(const GatherSignature *signature) {
  for (const GatherType *type = signature->inputs;
       type < signature->inputs + signature->input_count; type++) {
    if (type->rank == GATHER_UNRANKED)
      return false;
    for (int at = 0; at < 2 * type->rank; at += 2)
      if (type->limits[at] != type->limits[at + 1])
        return false;
  }
  return true;
}

static int tune(GatherModule *module, const Request *request) {
  const GatherOptions *options = &request->options;
  const GatherSignature *signature;
  GatherStatus status;
  if (!request->tuning.tunes)
    return tuning_perform(&request->tuning, module, options, NULL);
  if (gather_module_signature(module, options->entry, &signature, &status))
    return cli_report(&status);
  if (options->triple || !has_static_inputs(signature))
    return cli_fail(
        GATHER_FAILED,
        "--tune needs static shapes and this machine's triple; otherwise use gather-run "
        "--tune=FILE with real inputs, and then --tuning FILE here");
  DLTensor *inputs = calloc(signature->input_count + 1, sizeof *inputs);
  if (!inputs)
    return cli_fail(GATHER_FAILED, "out of memory");
  GatherCall call = {.input_count = signature->input_count, .inputs = inputs};
  int code = gather_module_make_inputs(module, options->entry, 0, inputs, &status)
                 ? cli_report(&status)
                 : tuning_perform(&request->tuning, module, options, &call);
  for (int i = 0; i < call.input_count; i++)
    gather_tensor_destroy(&inputs[i]);
  free(inputs);
  return code;
}

static int compile(const char *path, Request *request) {
  GatherStatus status;
  GatherModule *module;
  GatherBytes made[2] = {0};
  int code =
      gather_module_open(path, &module, &status) ? cli_report(&status) : tune(module, request);
  if (!code && gather_module_compile(module, &request->options, request->prefix, &made[0], &made[1],
                                     &status))
    code = cli_report(&status);
  gather_module_destroy(module);
  for (int i = 0; i < 2; i++) {
    request->outputs[i].parts[0] = made[i].data;
    request->outputs[i].sizes[0] = made[i].size;
  }
  if (!code)
    code = outputs_write(request->outputs, request->outputs[1].path ? 2 : 1);
  free(made[0].data);
  free(made[1].data);
  return code;
}

int main(int argc, char **argv) {
  static const struct option OPTIONS[] = {{"output", required_argument, NULL, 'o'},
                                          {"header", required_argument, NULL, 'H'},
                                          {"target", required_argument, NULL, 't'},
                                          {"cpu", required_argument, NULL, 'c'},
                                          {"triple", required_argument, NULL, 'T'},
                                          {"entry", required_argument, NULL, 'e'},
                                          {"prefix", required_argument, NULL, 'p'},
                                          {"explain", no_argument, NULL, 'x'},
                                          TUNING_OPTIONS,
                                          {"help", no_argument, NULL, 'h'},
                                          {"version", no_argument, NULL, 'v'},
                                          {0}};
  exhaustion_exits_cleanly();
  Request request = {0};
  GatherOptions *options = &request.options;
  for (int option; (option = getopt_long(argc, argv, "o:h", OPTIONS, NULL)) != -1;) {
    switch (option) {
    case 'o':
    case 'H':
      request.outputs[option == 'H'].path = optarg;
      break;
    case 't':
      if (!cli_read_backend(optarg, &options->backend) ||
          options->backend == GATHER_BACKEND_REFERENCE)
        return cli_wrong_usage("the target must be cpu, cuda, vulkan or rocm, not '%s'", optarg);
      break;
    case 'c':
      options->cpu = optarg;
      break;
    case 'T':
      options->triple = optarg;
      break;
    case 'e':
      options->entry = optarg;
      break;
    case 'p':
      request.prefix = optarg;
      break;
    case 'x':
      options->explain = cli_explain;
      break;
    case OPTION_TUNE:
    case OPTION_TUNE_SECONDS:
    case OPTION_TUNING:
      if (tuning_read_option(option, &request.tuning))
        return WRONG_USAGE;
      break;
    case 'h':
    case 'v':
      (void)fputs(option == 'h' ? HELP : "gather-compile " GATHER_VERSION "\n", stdout);
      return cli_flush();
    default:
      return cli_wrong_usage("the options cannot be read");
    }
  }
  if (optind != argc - 1 || !request.outputs[0].path)
    return cli_wrong_usage("expected one FILE and -o NAME.o%s", tuning_advise(&request.tuning));
  return compile(argv[optind], &request);
}
