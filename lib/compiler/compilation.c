#include "lib/compiler/compilation.h"

bool compilation_includes(const Compilation *compilation, MlirOperation function) {
  if (!compilation->function.ptr)
    return ir_is_public_function(function);
  return ir_is(function, "func.func") &&
         mlirAttributeEqual(ir_attribute(function, "sym_name"),
                            ir_attribute(compilation->function, "sym_name"));
}

bool compilation_shapes_need_data(const Compilation *compilation, MlirOperation function) {
  return table_find(&compilation->needs_data, ir_attribute(function, "sym_name").ptr);
}
