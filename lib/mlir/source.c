#include "lib/mlir/source.h"

#include <string.h>

bool source_is_bytecode(const char *source, size_t size) {
  static const char MAGIC[] = "ML\xEFR";
  return size >= strlen(MAGIC) && memcmp(source, MAGIC, strlen(MAGIC)) == 0;
}

// The first character from `at` on that is in no string or comment.
static const char *next_code(const char *at, const char *end) {
  while (at < end) {
    if (*at == '"') {
      for (at++; at < end && *at != '"' && *at != '\n'; at++)
        at += *at == '\\' && at + 1 < end;
      at += at < end;
    } else if (*at == '/' && at + 1 < end && at[1] == '/') {
      while (at < end && *at != '\n' && *at != '\r')
        at++;
    } else {
      break;
    }
  }
  return at;
}

size_t source_code_bytes(const char *text, size_t size) {
  size_t count = 0;
  for (const char *end = text + size, *at = next_code(text, end); at < end;
       at = next_code(at + 1, end))
    count++;
  return count;
}

static bool refuse_at(const char *text, const char *at, const char *name, Error *error) {
  size_t line = 1;
  const char *line_start = text;
  for (const char *each = text; each < at; each++)
    if (*each == '\n') {
      line++;
      line_start = each + 1;
    }
  return FAIL(error, "%s:%zu:%td: brackets nest deeper than the limit of %d", name, line,
              at - line_start + 1, MAX_NESTING);
}

bool source_check_nesting(const char *source, size_t size, const char *name, Error *error) {
  if (source_is_bytecode(source, size))
    return true;
  bool is_angle[MAX_NESTING];
  int depth = 0;
  for (const char *end = source + size, *at = next_code(source, end); at < end;
       at = next_code(at + 1, end)) {
    if (*at == '(' || *at == '[' || *at == '{' || *at == '<') {
      if (depth == MAX_NESTING)
        return refuse_at(source, at, name, error);
      is_angle[depth++] = *at == '<';
    } else if (*at == '>') {
      depth -= depth > 0 && is_angle[depth - 1] && at[-1] != '-';
    } else if (*at == ')' || *at == ']' || *at == '}') {
      // A '<' that is still open was a comparison.
      while (depth > 0 && is_angle[--depth])
        ;
    }
  }
  return true;
}
