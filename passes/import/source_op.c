#include "passes/import/source_op.h"

#include "dialect/shim.h"

bool import_read_integer(Import *import, const char *name, int64_t *value) {
  MlirAttribute attribute = ir_attribute(import->source, name);
  int64_t found;
  if (!attribute.ptr)
    return true;
  if (!shim_integer_read(attribute, &found))
    return FAIL(&import->error, "the attribute '%s' must be an integer that fits 64 signed bits",
                name);
  *value = found;
  return true;
}
