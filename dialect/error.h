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

// What a caller may act on. Nothing is ever decided by a message's text.
typedef enum {
  ERROR_BAD_INPUT,
  ERROR_TOO_LARGE,   // memory ran out, or a size overflows
  ERROR_UNSUPPORTED, // the input is valid, but this back end does not take it
} ErrorKind;

typedef struct {
  ErrorKind kind;
  Text text;
} Error;

// Sets the kind and the message. The arguments may point into the old message.
PRINTF_LIKE(3) void error_set_as(Error *error, ErrorKind kind, const char *format, ...);
#define error_set(error, ...) error_set_as(error, ERROR_BAD_INPUT, __VA_ARGS__)

static inline bool error_wanted(const Error *error) { return error != NULL; }

// These evaluate to false. Without an `error` to fill, the message's arguments are not computed.
#define FAIL_AS(error, kind, ...)                                                                  \
  (error_wanted(error) ? error_set_as(error, kind, __VA_ARGS__) : (void)0, false)
#define FAIL(error, ...) FAIL_AS(error, ERROR_BAD_INPUT, __VA_ARGS__)
#define FAIL_FOR_MEMORY(error) FAIL_AS(error, ERROR_TOO_LARGE, "out of memory")
