// Holds an op against the table of upstream ops.
#pragma once

#include "dialect/element.h"
#include "dialect/upstream_table.h"

// On a producer's op that a whole program's import had to leave: why.
#define LEFT_BECAUSE "gather.left_because"

// Null for an op that is not in the table.
const UpstreamOp *support_find(MlirOperation op);
// The op's name, or that of the op whose meaning it shares.
const char *support_meaning(MlirOperation op);
// One of the table's classes.
unsigned support_class(const Element *element);

// An op outside the table that only makes a producer's own int, list or such for others like it. It
// is passed over, so that the refusal names the op that it serves.
bool support_passes_over(MlirOperation op);

// Fails, naming the op or the type, unless the back end takes it. Gather ops, constant tensors,
// calls and returns are always taken.
bool support_check(MlirOperation op, Backend backend, Error *error);
