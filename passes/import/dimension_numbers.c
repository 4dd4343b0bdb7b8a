#include "passes/import/dimension_numbers.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool take(const char **text, const char *token) {
  while (isspace((unsigned char)**text))
    ++*text;
  bool found = strncmp(*text, token, strlen(token)) == 0;
  *text += found ? strlen(token) : 0;
  return found;
}

static bool take_number(const char **text, int64_t *out_number) {
  char *end;
  *out_number = strtoll(*text, &end, 10);
  bool ok = end != *text && *out_number >= 0 && *out_number <= MAX_RANK;
  *text = ok ? end : *text;
  return ok;
}

static bool take_list(const char **text, Dims *list) {
  list->count = 0;
  if (!take(text, "["))
    return false;
  if (take(text, "]"))
    return true;
  do
    if (list->count == MAX_RANK || !take_number(text, &list->at[list->count++]))
      return false;
  while (take(text, ","));
  return take(text, "]");
}

static bool take_field(const char **text, DimensionNumbers *numbers) {
  const struct {
    const char *name;
    Dims *list;
  } fields[] = {{"offset_dims", &numbers->offset_dims},
                {"collapsed_slice_dims", &numbers->collapsed_slice_dims},
                {"operand_batching_dims", &numbers->operand_batching_dims},
                {"start_indices_batching_dims", &numbers->start_indices_batching_dims},
                {"start_index_map", &numbers->start_index_map}};
  for (int i = 0; i < COUNT_OF(fields); i++)
    if (take(text, fields[i].name))
      return take(text, "=") && take_list(text, fields[i].list);
  return take(text, "index_vector_dim") && take(text, "=") &&
         take_number(text, &numbers->index_vector_dim);
}

bool dimension_numbers_parse(const char *text, DimensionNumbers *out_numbers, Error *error) {
  *out_numbers = (DimensionNumbers){0};
  bool ok = take(&text, "#stablehlo.gather<");
  if (ok && take(&text, ">"))
    return true;
  do
    ok = ok && take_field(&text, out_numbers);
  while (ok && take(&text, ","));
  return (ok && take(&text, ">")) ||
         FAIL(error, "cannot read dimension_numbers at \"%.40s\"", text);
}
