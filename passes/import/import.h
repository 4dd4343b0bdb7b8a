// Rewrites other frameworks' gathers, found by name, as gather ops.
#pragma once

#include "dialect/ir.h"
#include "passes/import/options.h"

// Errors and remarks are emitted as diagnostics.
bool import_all(MlirOperation root, const ImportOptions *options);
