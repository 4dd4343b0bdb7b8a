// What the tools share: exit statuses, messages and option values.
#pragma once

#include "gather/gather.h"

// The other exit statuses are GatherCode's.
enum { WRONG_USAGE = 2 };

// Prints one line to standard error, after the program's name, and returns `code`.
__attribute__((format(printf, 2, 3))) int cli_fail(int code, const char *format, ...);
// The same for a status. It prints nothing for GATHER_OK.
int cli_report(const GatherStatus *status);
// Also points to --help.
__attribute__((format(printf, 1, 2))) int cli_wrong_usage(const char *format, ...);
// Gives GATHER_FAILED if standard output could not be written.
int cli_flush(void);

// False if the name is no back end's.
bool cli_read_backend(const char *name, GatherBackend *out_backend);
// For GatherOptions.explain.
void cli_explain(void *unused, const char *line);
