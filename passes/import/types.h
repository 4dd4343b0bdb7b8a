// Other dialects' tensor types, read from their text, which is the same whether or not the dialect
// is registered.
#pragma once

#include "dialect/ir.h"

// The builtin tensor that a !torch.vtensor or an !ng.tensor stands for. Any other type is returned
// as it is, and so is one of these whose element type is unknown or whose rank is past the limit.
MlirType foreign_type_as_builtin(MlirType type);
// A signed integer becomes signless, as torch-mlir makes it.
MlirType foreign_element_as_builtin(MlirType element);
