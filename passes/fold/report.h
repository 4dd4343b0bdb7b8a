// Says in a diagnostic why an op was not folded, or that it is sure to fail.
#pragma once

#include "passes/fold/budget.h"

// After all folding. It passes over ops that are no gather.
void fold_report(MlirOperation operation, Budget *budget);
