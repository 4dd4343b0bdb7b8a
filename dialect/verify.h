// The rules on element types, which with the shape rules make up the verifier.
#pragma once

#include "dialect/rules.h"

// Checks the operands' types and gives each result's element type. `shapes` must have passed
// rules_infer.
bool verify_elements(const GatherOp *op, const OpShapes *shapes, MlirType *out_elements,
                     Error *error);

// Whether an op that does not exist yet, with these result types, would verify.
bool verify_parts(const GatherOp *op, const MlirType *result_types, Error *error);

// The same for an op whose shapes, the results' too, have been read. The types give their elements.
bool verify_results(const GatherOp *op, OpShapes *shapes, const MlirType *result_types,
                    Error *error);

// The result types that the operands give. They have no bounds: whoever builds the op passes its
// results to ops that must not see them.
bool verify_infer(const GatherOp *op, MlirType *out_types, Error *error);

// Whether the shapes show that no run-time check but those on the indices' values can fail.
bool verify_shapes_are_proven(const GatherOp *op, const OpShapes *shapes);
