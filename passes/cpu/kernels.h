// The CPU's emitters. strategies.c says when each is used.
#pragma once

#include "passes/cpu/caches.h"
#include "passes/cpu/task.h"
#include "passes/plan/strategy.h"

// Rows of [width, 2 * width) bytes, as one or two moves.
DECLARE_EMITTER(copy_short_rows);
// Rows of `width` bytes, sixteen at a time: by a vector gather, or by permuting a table that is
// held in registers.
DECLARE_EMITTER(copy_by_vector_gather);
DECLARE_EMITTER(copy_from_registers);
DECLARE_EMITTER(copy_by_shuffles);
// Rows of a cache line or more. The streamed ones write around the cache.
DECLARE_EMITTER(copy_long_rows);
DECLARE_EMITTER(copy_realigned_rows);
DECLARE_EMITTER(stream_aligned_rows);
DECLARE_EMITTER(stream_quartered_rows);
DECLARE_EMITTER(stream_long_rows);
// Very long rows, in pieces of about `width` bytes that threads can share.
DECLARE_EMITTER(copy_pieces);
DECLARE_EMITTER(stream_pieces);
// Columns in spans of `width` lanes.
DECLARE_EMITTER(sum_bags);
// The same, and takes too, where the context is a CodedTable.
DECLARE_EMITTER(read_coded_rows);
DECLARE_EMITTER(add_to_owned_rows);

enum { GATHER_LANES = 16, REGISTER_TABLE_BYTES = 256 };
