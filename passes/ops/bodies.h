// What the body of a linalg op does. In generic form, even a named op may have any body.
#pragma once

#include "dialect/ir.h"

// It yields the sum of its first two arguments, and holds nothing else.
bool body_only_adds(MlirOperation op);
// It yields its first argument, and holds nothing else.
bool body_only_copies(MlirOperation op);
