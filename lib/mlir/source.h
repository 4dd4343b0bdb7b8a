// What can be told of text or bytecode before MLIR's parser sees it.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

#include "dialect/error.h"

enum { MAX_NESTING = 1000 };

bool source_is_bytecode(const char *source, size_t size);
// How much of a text is outside its strings and comments.
size_t source_code_bytes(const char *text, size_t size);
// Refuses text whose brackets nest so deep that the parser could overflow the stack. `name` starts
// the location.
bool source_check_nesting(const char *source, size_t size, const char *name, Error *error);

#ifdef __cplusplus
}
#endif
