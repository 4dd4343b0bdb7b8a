#include "tools/tuning/flags.h"

#include "tools/common/cli.h"
#include "tools/common/outputs.h"

#include <stdio.h>
#include <stdlib.h>

enum { DEFAULT_SECONDS = 10 };

int tuning_read_option(int option, TuningOptions *options) {
  if (option == OPTION_TUNING) {
    options->to_read = optarg;
    return GATHER_OK;
  }
  options->tunes = true;
  if (option == OPTION_TUNE) {
    options->to_write = optarg;
    return !optarg || *optarg ? GATHER_OK : cli_wrong_usage("--tune= needs the name of a file");
  }
  char *end;
  options->seconds = strtod(optarg, &end);
  return options->seconds > 0 && !*end
             ? GATHER_OK
             : cli_wrong_usage("--tune-seconds must be a number above 0, not '%s'", optarg);
}

static void show_progress(void *unused, const char *line) {
  (void)unused;
  (void)fprintf(stderr, "tuning: %s\n", line);
}

int tuning_perform(const TuningOptions *options, GatherModule *module, const GatherOptions *compile,
                   const GatherCall *call) {
  GatherStatus status;
  GatherBytes text;
  double seconds = options->seconds > 0 ? options->seconds : DEFAULT_SECONDS;
  if ((options->to_read && gather_module_read_tuning(module, options->to_read, &status)) ||
      (options->tunes &&
       gather_module_tune(module, compile, call, seconds, show_progress, &status)))
    return cli_report(&status);
  if (!options->to_write)
    return GATHER_OK;
  if (gather_module_tuning_text(module, &text, &status))
    return cli_report(&status);
  int code = outputs_write(
      &(Output){.path = options->to_write, .parts = {text.data}, .sizes = {text.size}}, 1);
  free(text.data);
  return code;
}
