// Frees the memory of an entry's tensors, once upstream has bufferized them.
#pragma once

#include "passes/target/lowering.h"

// For `l->function`.
void memory_free_tensors(Lowering *l);
