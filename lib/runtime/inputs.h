// Where kernels find a call's inputs. These give false after setting the call's status.
#pragma once

#include "lib/runtime/call_state.h"

// An input's elements, compact and on the call's device. If it is read, no result may overlap it.
bool call_input(Call *call, int which, bool is_read, void **out_memory);
// The same without a copy, if kernels can follow its strides. `out_layout` gets the position of the
// first element, and then the strides.
bool call_table(Call *call, int which, int64_t *out_layout, void **out_memory);
// Where the host has the elements of which `memory` is a copy. Null if it has not.
const char *call_original_of(Call *call, const void *memory);
// The layout that call_table gives for a compact table.
void inputs_lay_out_compactly(const DLTensor *table, int64_t *out_layout);
