// What each framework's op means.
#pragma once

#include "passes/import/source_op.h"

// Null for an op that is not imported. Of rows with one name, the operand count picks.
const Framework *frameworks_find(MlirOperation op);
