// Cheaper arithmetic on positions. A GPU has no divider, and its registers hold 32 bits.
#pragma once

#include "passes/target/target.h"

// Turns the current kernel's divisions into multiplications by a reciprocal from the host. Every
// dividend must be below 2^63, or 2^31 if it is narrow.
void divisions_avoid(Lowering *l, bool is_narrow);

// An index that is below 2^32, in a form from which a compiler sees that.
static inline Value narrowed(Builder *b, Value x) {
  return resize(b, resize(b, x, int_type(b, 32), false), index_type(b), false);
}
