// Upstream's bufferization does not see that an scf.index_switch gives the very memory that it
// yields. So it lets a later op write over a constant or an argument, or over the switch's result.
#pragma once

#include <mlir-c/IR.h>
#include <stdbool.h>

// Turns each switch of tensors into a tree of scf.if, which it does see through.
bool switches_replace_by_ifs(MlirOperation root);
