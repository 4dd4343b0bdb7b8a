#pragma once

#include "dialect/calls.h"

// Replaces each call under `function` by the callee's body. calls_check must have passed it, or the
// function that it is a copy of. With `marks_arguments`, casts marked ARGUMENT_OF, with the text
// that names the argument, stand where the callee's argument types must be checked.
void inline_calls(Calls *calls, MlirOperation function, bool marks_arguments);

// The same for one call. Gives the first op that took its place, or else the next one under `root`.
MlirOperation inline_call(MlirOperation root, MlirOperation call, MlirOperation callee,
                          bool marks_arguments);

// Checks the limits, and inlines with marks. Errors are emitted as diagnostics.
bool inline_into_public_functions(MlirOperation module);
