// Structured control flow and memory access for emitters. Each *_begin moves the builder inside,
// and its *_end moves it out again.
#pragma once

#include "passes/emit/arithmetic.h"

// A GPU thread's 16 sums, and one more.
enum { MAX_CARRIED = 17 };

// The caller's variables that a loop or a branch changes. Inside, each holds its current value: set
// it to the next before the end. After the end it holds the final one.
typedef struct {
  int count;
  Value *variables[MAX_CARRIED];
} Carried;

// Takes the variables' addresses. More than MAX_CARRIED do not compile.
#define CARRY(...)                                                                                 \
  (&(Carried){.count = COUNT_OF(((Value *[]){__VA_ARGS__})), .variables = {__VA_ARGS__}})
// The one or two parts of an element.
#define CARRY_PARTS(parts, values)                                                                 \
  (&(Carried){.count = (parts), .variables = {&(values)[0], &(values)[1]}})

typedef struct {
  MlirOperation op; // null where the loop is known to run once
  Value i;
  Carried *carried;
} Loop;

// `carried` may be null.
Loop loop_begin(Builder *b, Value from, Value to, Value step, Carried *carried);
void loop_end(Builder *b, Loop *loop);

// The body runs once here, to emit the loop's body. Do not break out of it.
#define EMIT_CARRYING_LOOP(b, loop, from, to, step, carried)                                       \
  for (Loop loop = loop_begin(b, from, to, step, carried); (loop).i.ptr; loop_end(b, &(loop)))
#define EMIT_LOOP(b, loop, from, to, step)                                                         \
  EMIT_CARRYING_LOOP(b, loop, from, to, number(b, step), NULL)

// A loop that tests a condition, computed between `begin` and `test`, before each turn.
Loop while_begin(Builder *b, Carried *carried);
void while_test(Builder *b, Loop *loop, Value condition);
void while_end(Builder *b, Loop *loop);

typedef struct {
  MlirOperation op; // null where the condition is known
  bool is_open;     // false if the condition is known to be false: emit nothing then
  Carried *carried;
  Value before[MAX_CARRIED];
} Branch;

// The carried values keep what they were if the condition is false.
Branch branch_begin(Builder *b, Value condition, Carried *carried);
void branch_end(Builder *b, Branch *branch);

#define EMIT_CARRYING_IF(b, condition, carried)                                                    \
  for (Branch branch_ = branch_begin(b, condition, carried); branch_.is_open;                      \
       branch_end(b, &branch_))
#define EMIT_IF(b, condition) EMIT_CARRYING_IF(b, condition, NULL)

typedef struct {
  Branch branch;
  bool is_true;
} Fork;

Fork fork_begin(Builder *b, Value condition, Carried *carried);
void fork_next(Builder *b, Fork *fork);

// The body runs once for each way that the condition can go; `fork.is_true` tells which.
#define EMIT_FORK(b, fork, condition, carried)                                                     \
  for (Fork fork = fork_begin(b, condition, carried); (fork).branch.is_open; fork_next(b, &(fork)))

// On a memref of rank 1. With lanes, consecutive elements move as a vector.
Value load(Builder *b, Value memref, Value position, int64_t lanes);
void store(Builder *b, Value value, Value memref, Value position);
// The first `count` lanes only, and zeros in the others. `count` may be negative.
Value load_some(Builder *b, Value memref, Value position, int64_t lanes, Value count);
// Around the cache. The address must be a multiple of the vector's size.
void store_streaming(Builder *b, Value value, Value memref, Value position);
// Numbered as locality hints. The second-level cache can await more lines than the first, so it
// suits rows that come from far away.
typedef enum { PREFETCH_FAR = 2, PREFETCH_NEAR = 3 } Prefetch;
// Any position is safe.
void prefetch(Builder *b, Value memref, Value position, Prefetch level);
// Aligned to a cache line. It lasts until the function returns.
Value stack_array(Builder *b, MlirType element, int64_t count);
Value address_of(Builder *b, Value memref);
// A memref<?xi8> without its first bytes.
Value view_from(Builder *b, Value bytes, Value skipped);
// A memref<?xi8> as `count` elements of another type.
Value view(Builder *b, Value bytes, MlirType element, Value count);
