#include "lib/runtime/notes.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static void append_note(GatherStatus *status, char kind, int64_t note) {
  double real;
  memcpy(&real, &note, sizeof real);
  if (kind == 'd')
    status_append(status, "%" PRId64, note);
  else if (kind == 'u')
    status_append(status, "%" PRIu64, (uint64_t)note);
  else
    status_append(status, "%.*g", kind == 'f' ? 9 : 17, isnan(real) ? NAN : real);
}

void notes_report(const char *format, int count, const int64_t *values, GatherStatus *status) {
  status_set(status, GATHER_FAILED, "%s", "");
  for (int next = 0; *format; format++) {
    if (*format != '%' || !format[1] || *++format == '%')
      status_append(status, "%c", *format);
    else if (next < count)
      append_note(status, *format, values[next++]);
  }
}
