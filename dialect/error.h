// How the library's inner layers fail: they return false and leave a message.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

// A short string that lives on the stack. What does not fit is cut off.
typedef struct {
  size_t length;
  char chars[1024];
} Text;

PRINTF_LIKE(2) void text_append(Text *text, const char *format, ...);

typedef Text Error;

// Sets the message. The arguments may point into the old message.
PRINTF_LIKE(2) void error_set(Error *error, const char *format, ...);

static inline bool error_wanted(const Error *error) { return error != NULL; }

// Evaluates to false. Without an `error` to fill, the message's arguments are not computed.
#define FAIL(error, ...) (error_wanted(error) ? error_set(error, __VA_ARGS__) : (void)0, false)
