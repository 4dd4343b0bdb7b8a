// A gather that says, for each dimension of data, where its coordinate comes from. NumPy's indexing
// and a linalg body both have this form.
#pragma once

#include "passes/emit/generic.h"
#include "passes/import/source_op.h"

typedef struct {
  GenericInput indices; // its loops are the result's dimensions. Without a tensor:
  int dimension;        // of the result, whose own coordinate this is; or NO_PLACE, for
  int64_t fixed;
} LookupCoordinate;

typedef struct {
  int rank; // of the result
  Value sizes[MAX_RANK];
  LookupCoordinate coordinates[MAX_RANK];
} Lookup;

// Sets the result, from import->op's data and its index rule. With a grad, which has the sizes of
// the lookup's result, it builds the gradient.
bool lookup_build(Import *import, const Lookup *lookup);
// Takes indices that count 0, 1, 2 and so on along their only long dimension for that coordinate.
void lookup_note_counting(Lookup *lookup, Value data, int dimension);
