// The op that puts a gather's result into a tensor or a memref that exists already. The gather can
// then write there itself, at that op's place.
#pragma once

#include "passes/emit/builder.h"

// Null unless bufferize_choose_destination found that it is safe.
MlirOperation destination_user(MlirOperation gather);
// Moves the builder to the user's place, and gives the tensor or the memref to write.
Value destination_open(Builder *b, MlirOperation user);
// Erases the user.
void destination_close(Builder *b, MlirOperation user);
