// A failure's message: a format from compiled code, and the values that it takes.
#pragma once

#include "lib/runtime/status.h"

enum { MOST_NOTES = 4 * GATHER_MAX_RANK };

typedef struct {
  int count;
  int64_t values[MOST_NOTES];
} Notes;

// Sets GATHER_FAILED. The format takes the values as %d, %u, %f (a float's digits) or %g.
void notes_report(const char *format, int count, const int64_t *values, GatherStatus *status);
