// Groups positions by key, for the sparse gradient, in time and memory that follow their count.
#pragma once

#include <stdint.h>

// `keys` holds `count` keys, of which negative ones are dropped. Afterwards it starts with the
// distinct keys in ascending order, and group g's positions, ascending too, are
// order[starts[g]] up to order[starts[g + 1]]. Gives the number of groups, or -1 if memory ran out.
int64_t group_by_key(int64_t *keys, int64_t count, int64_t *order, int64_t *starts);
