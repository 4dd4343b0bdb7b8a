// Run-time checks, and the one way that compiled code reports a failure.
#pragma once

#include "passes/target/lowering.h"

// A format for gather_runtime_fail, with the values that it takes.
typedef struct {
  Text format;
  int count;
  Value values[4 * MAX_RANK];
} Message;

// The words of the runtime's Recorded. lib/compiler asserts that the two agree.
enum { RECORD_CLAIM, RECORD_SITE, RECORD_VALUES, RECORD_WORDS = RECORD_VALUES + 4 * MAX_RANK };

// Starts with the location of the op being lowered.
Message message_begin(Lowering *l);
// Each %d takes an index Value. Each %s takes a C string, which stays text.
void message_add(Message *message, const char *format, ...);
// A value for any other conversion of gather_runtime_fail.
void message_add_as(Message *message, char conversion, Value value);
void message_add_sizes(Message *message, int rank, const Value *sizes);

void check_fail(Lowering *l, const Message *message);
void check_message(Lowering *l, Value condition, const Message *message);
#define CHECK(l, condition, ...)                                                                   \
  do {                                                                                             \
    Message message_ = message_begin(l);                                                           \
    message_add(&message_, __VA_ARGS__);                                                           \
    check_message(l, condition, &message_);                                                        \
  } while (0)

// `format` has one %s for each side, in order: `rank` sizes, or one number if that is UNRANKED.
void check_sides(Lowering *l, Value condition, const char *format, int rank, const Value *left,
                 const Value *right);
// Checks the sizes against a partial shape, then makes constants of those that it fixes. The
// message is `subject` followed by "has shape ..., but its type says ...".
bool check_shape(Lowering *l, const char *subject, int rank, Value *sizes, const Shape *declared);
// Whether no size is negative, and the number of bytes does not overflow.
Value size_fits(Builder *b, int rank, const Value *sizes, int element_bytes);
// The number of bytes, checked for that.
Value check_size_in_bytes(Lowering *l, int rank, const Value *sizes, int element_bytes);

// Whether no check has failed so far. Touch memory only if so.
static inline Value check_all_passed(Lowering *l) { return l->frame->all_passed(l); }
