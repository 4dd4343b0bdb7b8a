#pragma once

#include "gather/runtime.h"

// Fills the status, if there is one, and returns the code.
__attribute__((format(printf, 3, 4))) GatherCode status_set(GatherStatus *status, GatherCode code,
                                                            const char *format, ...);
__attribute__((format(printf, 2, 3))) void status_append(GatherStatus *status, const char *format,
                                                         ...);
GatherCode status_ok(GatherStatus *status);
// Copies `from` to a status that may be null.
GatherCode status_forward(GatherStatus *status, const GatherStatus *from);

// Sets GATHER_FAILED, and evaluates to false.
#define REFUSE(status, ...) (status_set(status, GATHER_FAILED, __VA_ARGS__), false)
