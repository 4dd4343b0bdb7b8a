#include "tools/common/cli.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void say(const char *format, va_list arguments, const char *ending) {
  (void)fprintf(stderr, "%s: ", program_invocation_short_name);
  (void)vfprintf(stderr, format, arguments);
  (void)fputs(ending, stderr);
}

int cli_fail(int code, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  say(format, arguments, "\n");
  va_end(arguments);
  return code;
}

int cli_report(const GatherStatus *status) {
  return status->code == GATHER_OK ? GATHER_OK : cli_fail(status->code, "%s", status->message);
}

int cli_wrong_usage(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  say(format, arguments, "; see --help\n");
  va_end(arguments);
  return WRONG_USAGE;
}

int cli_flush(void) {
  return fflush(stdout) || ferror(stdout)
             ? cli_fail(GATHER_FAILED, "standard output: %s", strerror(errno))
             : GATHER_OK;
}

bool cli_read_backend(const char *name, GatherBackend *out_backend) {
  static const char *const NAMES[] = {[GATHER_BACKEND_CPU] = "cpu",
                                      [GATHER_BACKEND_REFERENCE] = "reference",
                                      [GATHER_BACKEND_CUDA] = "cuda",
                                      [GATHER_BACKEND_VULKAN] = "vulkan",
                                      [GATHER_BACKEND_ROCM] = "rocm"};
  for (size_t i = 0; i < sizeof NAMES / sizeof *NAMES; i++)
    if (strcmp(name, NAMES[i]) == 0) {
      *out_backend = (GatherBackend)i;
      return true;
    }
  return false;
}

void cli_explain(void *unused, const char *line) {
  (void)unused;
  (void)fprintf(stderr, "%s\n", line);
}
