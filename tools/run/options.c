#include "tools/run/options.h"

#include "tools/common/cli.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static const char HELP[] =
    "Usage: gather-run FILE [OPTION]...\n"
    "Imports, compiles and runs a function of FILE (MLIR text or bytecode; - is standard input).\n"
    "\n"
    "  --entry NAME    the function; the default is @main, or the only public one\n"
    "  --input X.npy   once for each argument; with none, valid random inputs are made\n"
    "  --output Y.npy  once for each result; with none, the results are printed\n"
    "  --backend NAME  cpu (the default), reference, cuda or vulkan\n"
    "  --check         also run the reference interpreter, and name the first difference\n"
    "  --threads N     the default is one for each core; more than 256 counts as 256\n"
    "  --seed N        for the random inputs; the default is 0\n"
    "  --benchmark     end with a line of JSON: median_ms, min_ms, calls and compile_ms\n"
    "  --cpu NAME      native (the default), portable, or one of LLVM's names that this\n"
    "                  machine can run\n"
    "  --tune[=FILE]   time the CPU's strategies on these inputs, use the fastest, and keep the\n"
    "                  choices in FILE\n"
    "  --tune-seconds N  how long that may take; the default is 10\n"
    "  --tuning FILE   use the choices that --tune kept\n"
    "  --explain       say which strategy each op gets, and why\n"
    "  --help, --version\n"
    "\n"
    "Exit status: 0 success, 1 bad input or a run-time error, 2 wrong usage,\n"
    "3 --check found a difference, 4 back end unavailable.\n";

static bool read_number(const char *text, uint64_t *out_number) {
  char *end;
  errno = 0;
  *out_number = strtoull(text, &end, 10);
  return *text >= '0' && *text <= '9' && !*end && !errno;
}

static int read_option(int option, RunOptions *options) {
  uint64_t threads;
  switch (option) {
  case 'e':
    options->compile.entry = optarg + (*optarg == '@');
    return GATHER_OK;
  case 'i':
  case 'o': {
    Paths *paths = option == 'i' ? &options->inputs : &options->outputs;
    paths->at[paths->count++] = optarg;
    return GATHER_OK;
  }
  case 'b':
    return cli_read_backend(optarg, &options->compile.backend)
               ? GATHER_OK
               : cli_wrong_usage("the back end must be reference, cpu, cuda or vulkan, not '%s'",
                                 optarg);
  case 't':
    if (!read_number(optarg, &threads) || threads < 1)
      return cli_wrong_usage("--threads must be a whole number from 1 up, not '%s'", optarg);
    options->threads = threads < INT_MAX ? (int)threads : INT_MAX;
    return GATHER_OK;
  case 's':
    return read_number(optarg, &options->seed)
               ? GATHER_OK
               : cli_wrong_usage("--seed must be a whole number, not '%s'", optarg);
  case 'C':
    options->compile.cpu = optarg;
    return GATHER_OK;
  case 'c':
  case 'B':
    *(option == 'c' ? &options->checks : &options->benchmarks) = true;
    return GATHER_OK;
  case 'x':
    options->compile.explain = cli_explain;
    return GATHER_OK;
  case OPTION_TUNE:
  case OPTION_TUNE_SECONDS:
  case OPTION_TUNING:
    return tuning_read_option(option, &options->tuning);
  default:
    return cli_wrong_usage("the options cannot be read");
  }
}

int options_read(int argc, char **argv, RunOptions *options) {
  static const struct option OPTIONS[] = {{"entry", required_argument, NULL, 'e'},
                                          {"input", required_argument, NULL, 'i'},
                                          {"output", required_argument, NULL, 'o'},
                                          {"backend", required_argument, NULL, 'b'},
                                          {"threads", required_argument, NULL, 't'},
                                          {"seed", required_argument, NULL, 's'},
                                          {"cpu", required_argument, NULL, 'C'},
                                          {"check", no_argument, NULL, 'c'},
                                          {"benchmark", no_argument, NULL, 'B'},
                                          {"explain", no_argument, NULL, 'x'},
                                          TUNING_OPTIONS,
                                          {"help", no_argument, NULL, 'h'},
                                          {"version", no_argument, NULL, 'v'},
                                          {0}};
  for (int option; (option = getopt_long(argc, argv, "h", OPTIONS, NULL)) != -1;) {
    if (option == 'h' || option == 'v') {
      (void)fputs(option == 'h' ? HELP : "gather-run " GATHER_VERSION "\n", stdout);
      return GATHER_OK;
    }
    if (read_option(option, options) != GATHER_OK)
      return WRONG_USAGE;
  }
  if (optind != argc - 1)
    return cli_wrong_usage("expected one FILE, but found %d%s", argc - optind,
                           tuning_advise(&options->tuning));
  options->file = argv[optind];
  return GATHER_OK;
}
