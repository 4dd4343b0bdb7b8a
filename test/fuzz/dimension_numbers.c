// The text of StableHLO's dimension numbers.
#include "passes/import/stablehlo/dimension_numbers.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  char *text = strndup((const char *)bytes, size);
  DimensionNumbers numbers;
  Error error = {0};
  if (text && dimension_numbers_parse(text, size % 2, &numbers, &error) &&
      (numbers.index_vector_dim < 0 || numbers.index_vector_dim > MAX_RANK))
    abort();
  free(text);
  return 0;
}
