#include "lib/runtime/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

GatherCode status_set(GatherStatus *status, GatherCode code, const char *format, ...) {
  if (!status)
    return code;
  GatherStatus next = {.code = code}; // the arguments may point into the old message
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(next.message, sizeof next.message, format, arguments);
  va_end(arguments);
  *status = next;
  return code;
}

void status_append(GatherStatus *status, const char *format, ...) {
  if (!status)
    return;
  size_t length = strlen(status->message);
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(status->message + length, sizeof status->message - length, format, arguments);
  va_end(arguments);
}

GatherCode status_ok(GatherStatus *status) {
  if (status) {
    status->code = GATHER_OK;
    status->message[0] = '\0';
  }
  return GATHER_OK;
}

GatherCode status_forward(GatherStatus *status, const GatherStatus *from) {
  if (from->code == GATHER_OK)
    return status_ok(status);
  return status_set(status, from->code, "%s", from->message);
}
