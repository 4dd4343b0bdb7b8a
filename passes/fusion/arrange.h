// Readies a tree for a kernel: the strides that it will use, and the dimensions that join.
#pragma once

#include "passes/fusion/tree.h"

// With `is_compact`, the kernel is right only where the tree's own `is_compact` holds.
void tree_arrange(Builder *b, Tree *tree, bool is_compact);
// Whether all of dimensions [from, to) join.
bool source_joins_all(const Source *source, int from, int to);
