// gather-compile: an object file and a header that need no compiler at run time.
#include "tools/common/cli.h"
#include "tools/common/exhaustion.h"
#include "tools/common/outputs.h"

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
    "  --cpu NAME           portable (the default), native, or one of LLVM's names\n"
    "  --triple TRIPLE      for x86_64 or aarch64; the default is this machine's\n"
    "  --entry NAME         only this function\n"
    "  --prefix TEXT        put this before each C name\n"
    "  --explain            say which strategy each op gets, and why\n"
    "  --help, --version\n"
    "\n"
    "Exit status: 0 success, 1 bad input, 2 wrong usage.\n";

typedef struct {
  GatherOptions options;
  const char *prefix;
  Output outputs[2];
} Request;

static int compile(const char *path, Request *request) {
  GatherStatus status;
  GatherModule *module;
  GatherBytes made[2] = {0};
  if (gather_module_open(path, &module, &status) == GATHER_OK)
    gather_module_compile(module, &request->options, request->prefix, &made[0], &made[1], &status);
  gather_module_destroy(module);
  for (int i = 0; i < 2; i++) {
    request->outputs[i].parts[0] = made[i].data;
    request->outputs[i].sizes[0] = made[i].size;
  }
  int code = status.code ? cli_report(&status)
                         : outputs_write(request->outputs, request->outputs[1].path ? 2 : 1);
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
    case 'h':
    case 'v':
      (void)fputs(option == 'h' ? HELP : "gather-compile " GATHER_VERSION "\n", stdout);
      return cli_flush();
    default:
      return cli_wrong_usage("the options cannot be read");
    }
  }
  if (optind != argc - 1 || !request.outputs[0].path)
    return cli_wrong_usage("expected one FILE and -o NAME.o");
  return compile(argv[optind], &request);
}
