// Replaces one op by what its row makes of it.
#pragma once

#include "passes/import/source_op.h"

// Errors and remarks are emitted as diagnostics. `orphans`, a table of bool by op, gets those that
// may have lost their last use.
bool rewrite_op(MlirOperation source, const ImportRow *row, const ImportOptions *options,
                Table *orphans);
// Says why an op stays: in a remark, and to whoever would run a whole program that holds it.
void rewrite_explain_left(MlirOperation op, const ImportOptions *options, const char *reason);
void rewrite_note_operands(MlirOperation op, Table *orphans);
