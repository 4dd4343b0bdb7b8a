// The flags for tuning, which gather-run and gather-compile share.
#pragma once

#include "gather/gather.h"

#include <getopt.h>

enum { OPTION_TUNE = 256, OPTION_TUNE_SECONDS, OPTION_TUNING };

// clang-format off
#define TUNING_OPTIONS                                            \
  {"tune", optional_argument, NULL, OPTION_TUNE},                 \
  {"tune-seconds", required_argument, NULL, OPTION_TUNE_SECONDS}, \
  {"tuning", required_argument, NULL, OPTION_TUNING}
// clang-format on

typedef struct {
  bool tunes;
  double seconds;                 // 0 for the default
  const char *to_read, *to_write; // may be null
} TuningOptions;

// Each of these reports a failure, and gives the exit status.
int tuning_read_option(int option, TuningOptions *options);
// Reads, tunes and writes, as far as each was asked for. Only tuning needs the call.
int tuning_perform(const TuningOptions *options, GatherModule *module, const GatherOptions *compile,
                   const GatherCall *call);

// For the end of a complaint about the number of files.
static inline const char *tuning_advise(const TuningOptions *options) {
  return options->tunes && !options->to_write ? " (--tune takes its file after an =)" : "";
}
