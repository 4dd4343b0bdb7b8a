// Large constants that JIT-compiled code reads where they are. Through LLVM, an object and the
// linker, each would be copied four times over.
#pragma once

#include "dialect/ir.h"

typedef struct HeldConstant HeldConstant;

// Turns the large globals of a module in the LLVM dialect into declarations, and adds them to the
// list, which starts null. It borrows from the module's context.
bool held_constants_take(MlirOperation module, HeldConstant **list, Error *error);
// Null if none has that symbol.
const void *held_constants_find(const HeldConstant *list, const char *symbol);
void held_constants_destroy(HeldConstant *list);
