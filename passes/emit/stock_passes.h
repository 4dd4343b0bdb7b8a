#pragma once

#include "dialect/ir.h"

// Runs a textual pipeline on a module. Errors are emitted as diagnostics.
bool run_stock_passes(MlirOperation module, const char *pipeline);
