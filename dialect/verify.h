// The rules on element types, which with the shape rules make up the verifier.
#pragma once

#include "dialect/rules.h"

// Checks the operands' types and gives each result's element type. `shapes` must have passed
// rules_infer.
bool verify_elements(const GatherOp *op, const OpShapes *shapes, MlirType *out_elements,
                     Error *error);

// Whether an op that does not exist yet, with these result types, would verify.
bool verify_parts(const GatherOp *op, const MlirType *result_types, Error *error);

// Whether the shapes show that no run-time check but those on the indices' values can fail.
bool verify_shapes_are_proven(const GatherOp *op, const OpShapes *shapes);
