#pragma once

#include "gather/runtime.h"

// Prints a compact host tensor to standard output, as nested lists. A large one shows its corners.
void print_result(int which, const GatherType *type, const DLTensor *tensor);
