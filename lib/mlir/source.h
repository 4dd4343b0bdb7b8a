// What can be told of text or bytecode before MLIR's parser sees it.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

#include "dialect/error.h"

enum { MAX_NESTING = 1000 };

// What a parser makes many times larger. Constants in hexadecimal or binary are no part of it.
typedef struct {
  size_t text_bytes, commas; // outside strings and comments
  size_t bytecode_op_bytes;
} SourceBulk;

SourceBulk source_measure(const char *source, size_t size);

// Refuses text whose brackets nest so deep that the parser could overflow the stack. `name` starts
// the location.
bool source_check_nesting(const char *source, size_t size, const char *name, Error *error);

// For text that has failed to parse: if it holds a producer's ops in their own syntax, how to print
// them in generic form. Otherwise empty.
Text source_advise_on_syntax(const char *source, size_t size);

#ifdef __cplusplus
}
#endif
