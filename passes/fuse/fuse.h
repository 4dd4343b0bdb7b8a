// Turns a take whose only use is a sum over dimensions of its indices into a bag.
#pragma once

#include "dialect/ir.h"

void fuse_sums(MlirOperation root);
