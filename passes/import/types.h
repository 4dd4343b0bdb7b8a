// Other dialects' tensor types, read from their text, which is the same whether or not the dialect
// is registered.
#pragma once

#include "dialect/ir.h"

// The builtin tensor that a !torch.vtensor or an !ng.tensor stands for. Any other type is returned
// as it is, and so is one of these whose element type is unknown or whose rank is past the limit.
// Its signed integers become signless.
MlirType foreign_type_as_builtin(MlirType type);
// The same, for the ops that a host's own conversion will meet: torch-mlir makes every integer
// signless.
MlirType foreign_type_in_host(MlirType type);
bool foreign_type_is_torchs(MlirType type);
