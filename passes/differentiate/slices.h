// The adjoints of the ops that read or write a window of a tensor.
#pragma once

#include "passes/differentiate/tape.h"

bool slices_pass_extract_slice(Tape *tape, Value gradient);
bool slices_pass_insert_slice(Tape *tape, Value gradient);
bool slices_pass_extract(Tape *tape, Value gradient);
bool slices_pass_concat(Tape *tape, Value gradient);
