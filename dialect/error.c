#include "dialect/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append(Text *text, const char *format, va_list arguments) {
  char *end = text->chars + text->length;
  (void)vsnprintf(end, sizeof text->chars - text->length, format, arguments);
  text->length += strlen(end);
}

void text_append(Text *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  append(text, format, arguments);
  va_end(arguments);
}

void error_set_as(Error *error, ErrorKind kind, const char *format, ...) {
  Text message = {0};
  va_list arguments;
  va_start(arguments, format);
  append(&message, format, arguments);
  va_end(arguments);
  *error = (Error){.kind = kind, .text = message};
}
