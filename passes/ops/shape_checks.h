// Which ops a rewrite may drop without losing an error.
#pragma once

#include "dialect/ir.h"

// Whether the op has no use and no effect, and is sure to pass the reference's checks of shapes,
// sizes and positions.
bool is_removable(MlirOperation op);
