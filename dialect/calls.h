// The limits on what a function calls.
#pragma once

#include "dialect/ir.h"

// Fails, with a location, unless every function reached has one block, none calls itself, and the
// limits on depth and on the number of ops hold. After this, following calls always ends soon.
bool calls_check(MlirOperation function, Error *error);
