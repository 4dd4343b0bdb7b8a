// A tree as a nest: one kernel for compact tables, and another if they may be strided.
#pragma once

#include "passes/fusion/tree.h"

// Each fills a result that has elements, and gives whether it met a bad index. Each gather of the
// tree must have slices, give zeros, or be asked for nothing. With `skips_compact`, the kernel for
// strided tables serves all.
Value nests_run_tree(Lowering *l, Tree *tree, const Buffer *result, bool skips_compact);
Value nests_run_bag(Lowering *l, Tree *tree, const Buffer *result, bool skips_compact);
