// Partial shapes as MLIR tensor types, and when their bounds may be believed.
#pragma once

#include "dialect/ir.h"
#include "dialect/shape.h"

// Fails for a rank past the limit. The functions below give UNRANKED for such a type.
bool type_check_rank(MlirType type, Error *error);
// The same, and for a static shape whose size in bytes overflows.
bool type_check_limits(MlirType type, Error *error);
// Fails if bounds are present and do not have one entry a dimension.
bool type_check_bounds(MlirType type, Error *error);

// What the dimensions alone say. A scalar has rank 0.
Shape type_shape(MlirType type);
// The same with the bounds, believed or not.
Shape type_shape_with_bounds(MlirType type);

// Upstream ops copy an encoding onto smaller tensors, where it is false. So bounds count only on
// a function's arguments and on gather results, where they are checked at run time.
bool value_has_believed_bounds(MlirValue value);
Shape value_shape(MlirValue value);

MlirType type_of_shape(const Shape *shape, MlirType element);
MlirType type_of_shape_with_bounds(const Shape *shape, MlirType element);
// Any type that has no bounds is returned as it is.
MlirType type_without_bounds(MlirType type);
// Whether the encoding slot holds something other than bounds.
bool type_has_foreign_encoding(MlirType type);
