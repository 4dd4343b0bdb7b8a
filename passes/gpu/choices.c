#include "passes/gpu/choices.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  const char *name;
  int *value;
  bool is_count;
} Choice;

// Gives what follows "name=value" if the text starts with that.
static const char *read_choice(const Choice *choice, const char *text) {
  size_t length = strlen(choice->name);
  if (strncmp(text, choice->name, length) != 0 || text[length] != '=')
    return NULL;
  char *end;
  long value = strtol(text + length + 1, &end, 10);
  bool fits = choice->is_count ? value > 0 && value <= MOST_UNITS && !(value & (value - 1))
                               : value == 0 || value == 1;
  *choice->value = (int)value;
  return fits && end > text + length + 1 && (*end == ',' || !*end) ? end + (*end == ',') : NULL;
}

bool choices_read(GpuChoices *out_choices, Error *error) {
  const Choice all[] = {
      {.name = "units", .value = &out_choices->units, .is_count = true},
      {.name = "rows", .value = &out_choices->rows, .is_count = true},
      {.name = "narrow", .value = &out_choices->narrow},
      {.name = "stream", .value = &out_choices->stream},
      {.name = "vectors", .value = &out_choices->vectors},
      {.name = "stage", .value = &out_choices->stage},
      {.name = "shuffle", .value = &out_choices->shuffle},
      {.name = "split", .value = &out_choices->split},
      {.name = "scan", .value = &out_choices->scan},
  };
  for (int i = 0; i < COUNT_OF(all); i++)
    *all[i].value = BY_SIZE;
  for (const char *text = getenv("GATHER_GPU_CHOICES"); text && *text;) {
    const char *rest = NULL;
    for (int i = 0; !rest && i < COUNT_OF(all); i++)
      rest = read_choice(&all[i], text);
    if (!rest)
      return FAIL(
          error,
          "GATHER_GPU_CHOICES cannot be read from '%.40s' on: units and rows take 1, 2, 4, 8 or "
          "16, and narrow, stream, vectors, stage, shuffle, split and scan take 0 or 1",
          text);
    text = rest;
  }
  return true;
}
