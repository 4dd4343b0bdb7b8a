#pragma once

#include "dialect/ir.h"

// Replaces each call under `function` by the callee's body. Casts marked ARGUMENT_OF, with the
// text that names the argument, stand where the callee's argument types must be checked.
void inline_calls(MlirOperation function);
