// A linalg.softmax as the four structured ops that it stands for.
#pragma once

#include "dialect/ir.h"

// The op must have passed support_check.
void softmax_decompose(MlirOperation op);
