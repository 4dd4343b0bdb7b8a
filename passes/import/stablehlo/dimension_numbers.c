#include "passes/import/stablehlo/dimension_numbers.h"

#include "dialect/shim.h"
#include "passes/import/names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

const char *const DIMENSION_LIST_NAMES[DIMENSION_LISTS][2] = {
    {"offset_dims", "update_window_dims"},
    {"collapsed_slice_dims", "inserted_window_dims"},
    {"operand_batching_dims", "input_batching_dims"},
    {"start_indices_batching_dims", "scatter_indices_batching_dims"},
    {"start_index_map", "scatter_dims_to_operand_dims"},
};

static Dims *list_at(DimensionNumbers *n, int which) {
  return (Dims *[]){&n->offset_dims, &n->collapsed_slice_dims, &n->operand_batching_dims,
                    &n->start_indices_batching_dims, &n->start_index_map}[which];
}

static bool is_a_dimension(int64_t number) { return number >= 0 && number <= MAX_RANK; }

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
  bool ok = end != *text && is_a_dimension(*out_number);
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

static bool take_field(const char **text, bool of_scatter, DimensionNumbers *numbers) {
  for (int i = 0; i < DIMENSION_LISTS; i++)
    if (take(text, DIMENSION_LIST_NAMES[i][of_scatter]))
      return take(text, "=") && take_list(text, list_at(numbers, i));
  return take(text, "index_vector_dim") && take(text, "=") &&
         take_number(text, &numbers->index_vector_dim);
}

// A dialect's attribute is #dialect.name<...>, or #dialect<name<...>>.
bool dimension_numbers_parse(const char *text, bool of_scatter, DimensionNumbers *out_numbers,
                             Error *error) {
  *out_numbers = (DimensionNumbers){0};
  bool ok = (take(&text, "#stablehlo") || take(&text, "#mhlo")) &&
            (take(&text, ".") || take(&text, "<")) &&
            take(&text, of_scatter ? "scatter" : "gather") && take(&text, "<");
  if (ok && take(&text, ">"))
    return true;
  do
    ok = ok && take_field(&text, of_scatter, out_numbers);
  while (ok && take(&text, ","));
  return (ok && take(&text, ">")) ||
         FAIL(error, "cannot read the dimension numbers at \"%.40s\"", text);
}

static bool read_dictionary(MlirAttribute dictionary, bool of_scatter, DimensionNumbers *numbers) {
  *numbers = (DimensionNumbers){0};
  for (int i = 0; i < DIMENSION_LISTS; i++) {
    MlirAttribute list = mlirDictionaryAttrGetElementByName(
        dictionary, ir_string(DIMENSION_LIST_NAMES[i][of_scatter]));
    Dims *dims = list_at(numbers, i);
    if (list.ptr && !dims_read(list, dims))
      return false;
    for (int d = 0; d < dims->count; d++)
      if (!is_a_dimension(dims->at[d]))
        return false;
  }
  return shim_integer_read(
             mlirDictionaryAttrGetElementByName(dictionary, ir_string("index_vector_dim")),
             &numbers->index_vector_dim) &&
         is_a_dimension(numbers->index_vector_dim);
}

bool dimension_numbers_read(MlirAttribute attribute, bool of_scatter, DimensionNumbers *out_numbers,
                            Error *error) {
  if (!attribute.ptr)
    return FAIL(error, "needs the attribute '%sdimension_numbers'", of_scatter ? "scatter_" : "");
  if (!mlirAttributeIsADictionary(attribute))
    return dimension_numbers_parse(foreign_attribute_text(attribute).chars, of_scatter, out_numbers,
                                   error);
  return read_dictionary(attribute, of_scatter, out_numbers) ||
         FAIL(error, "its dimension numbers must be lists of dimensions, and index_vector_dim");
}
