// The attributes that one pass leaves for a later one. IR may be printed and read between the two,
// so whoever reads a mark must allow for one that a user wrote.
#pragma once

// On an imported Caffe2 op, for --gather-differentiate: "sparse" or "dense". On another
// producer's op whose gradient is none of ours: "none".
#define GRADIENT_FORM "gather.gradient"
// On an upstream op that is part of an imported gather: it folds, as the gather does. It has no
// dot, so that IR whose gathers are gone does not seem to hold one.
#define FOLDS_WITH_A_GATHER "from_gather"
// On an op that only rearranges a bag's indices: errors name positions in its operand.
#define REARRANGES_INDICES "gather.rearranges_indices"
// On a cast that stands for an inlined function's argument: the text that names the argument.
#define ARGUMENT_OF "gather.argument_of"
// On a CPU kernel's call: "chunks", or "rescans" for one that reads all indices however few its
// items. The call passes 0, the number of items, the fewest items worth a thread, and the captures.
#define PARALLEL "gather.parallel"
// On a gather op, between bufferization's analysis and its rewrite: it may write where its result
// is inserted.
#define WRITES_DESTINATION "gather.writes_destination"
// On a cf.assert that stands for one of a gather op's own checks.
#define CHECKS_A_GATHER "gather.check"
// Upstream's own, on an allocation that its deallocation must leave alone.
#define IS_RELEASED "bufferization.manual_deallocation"

// On a CPU kernel, as an attribute of LLVM's: its loops should be vectorised.
#define HAS_SCALAR_LOOPS "gather.has_scalar_loops"

// On an entry.
#define SHAPES_NEED_DATA "gather.shapes_need_data"

// On the module.
#define HAS_ENTRIES "gather.has_entries"       // the runtime owns its memory
#define HAS_TENSOR_OPS "gather.has_tensor_ops" // it needs bufferization
#define HAS_SCALAR_OPS "gather.has_scalar_ops" // it holds the user's own arithmetic
