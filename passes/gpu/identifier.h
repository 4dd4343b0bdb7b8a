// A thread's or a block's number along one dimension of a launch.
#pragma once

#include "passes/emit/builder.h"

static inline Value identifier(Builder *b, const char *name, const char *dimension) {
  return BUILD(
      b, name, .type = index_type(b),
      .attributes = {{"dimension", mlirAttributeParseGet(b->context, ir_string(dimension))}});
}
