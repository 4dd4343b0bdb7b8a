#pragma once

#include "gather/runtime.h"

double benchmark_milliseconds(void);
// Times a call that has already given its results, and prints one line of JSON. Gives the exit
// status.
int benchmark_run(const GatherEntry *entry, const GatherCall *call, double compile_ms);
