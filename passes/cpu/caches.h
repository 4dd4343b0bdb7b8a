// What a plan's sizes mean for the caches: when to prefetch, and when to stream.
#pragma once

#include "passes/plan/plan.h"

// The bytes of data that one line can reach.
Value source_bytes(Builder *b, const Plan *plan);
// How many rows ahead to prefetch.
Value prefetch_distance(Lowering *l, Value row_bytes);
// The same where a core only reads.
Value bag_prefetch_distance(Lowering *l, Value row_bytes);
// Whether a line's rows come from so much memory that they should be prefetched one by one.
Value prefetches_rows(Lowering *l, const Plan *plan);
// Whether, instead, a line reads so much of its source that the next line's should be swept in.
Value prefetches_next_line(Lowering *l, const Plan *plan);
// Whether all that one line can reach stays near a core.
Value stays_in_cache(Builder *b, const Plan *plan);
// Whether a buffer that is gone through in order should be prefetched.
Value leaves_private_cache(Builder *b, const Buffer *buffer);
// Whether a result should be written around the cache.
Value overflows_cache(Lowering *l, const Buffer *result);
