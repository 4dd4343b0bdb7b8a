#pragma once

#include "dialect/ir.h"

// Runs a textual pipeline on a module. Errors are emitted as diagnostics.
bool run_upstream_passes(MlirOperation module, const char *pipeline);
