#include "passes/import/names.h"

#include <string.h>

static MlirStringRef written_name(MlirOperation op) {
  MlirAttribute carried =
      ir_is(op, "torch.operator") ? ir_attribute(op, "name") : mlirAttributeGetNull();
  return carried.ptr && mlirAttributeIsAString(carried)
             ? mlirStringAttrGetValue(carried)
             : mlirIdentifierStr(mlirOperationGetName(op));
}

Text foreign_label(MlirOperation op) {
  Text label = {0};
  text_append(&label, "'%.200s'", written_name(op).data);
  return label;
}

ForeignName foreign_name(MlirOperation op) {
  MlirStringRef whole = written_name(op);
  const char *dot = whole.length ? memchr(whole.data, '.', whole.length) : NULL;
  if (!dot)
    return (ForeignName){.dialect = ir_string(""), .rest = whole};
  size_t length = dot - whole.data;
  ForeignName name = {.dialect = {whole.data, length},
                      .rest = {dot + 1, whole.length - length - 1}};
  if (mlirStringRefEqual(name.dialect, ir_string("mhlo")) ||
      mlirStringRefEqual(name.dialect, ir_string("xla_hlo")))
    name.dialect = ir_string("stablehlo");
  return name;
}

bool foreign_name_is(ForeignName name, const char *wanted) {
  size_t length = name.dialect.length;
  return strlen(wanted) > length && memcmp(wanted, name.dialect.data, length) == 0 &&
         wanted[length] == '.' && mlirStringRefEqual(name.rest, ir_string(wanted + length + 1));
}

bool foreign_is(MlirOperation op, const char *name) {
  return op.ptr && foreign_name_is(foreign_name(op), name);
}

MlirOperation foreign_producer(MlirValue value, const char *name, intptr_t operands) {
  MlirOperation op = ir_producer(value);
  return foreign_is(op, name) && mlirOperationGetNumOperands(op) >= operands ? op
                                                                             : (MlirOperation){0};
}

MlirAttribute foreign_attribute(MlirOperation op, const char *name) {
  if (!ir_is(op, "torch.operator"))
    return ir_attribute(op, name);
  Text prefixed = {0};
  text_append(&prefixed, "torch.onnx.%s", name);
  return ir_attribute(op, prefixed.chars);
}

Text foreign_attribute_text(MlirAttribute attribute) {
  Text text = {0};
  if (attribute.ptr)
    mlirAttributePrint(attribute, ir_append_to_text, &text);
  return text;
}

static bool mentions(MlirStringRef name, const char *word) {
  // MLIR keeps a NUL after each name and string.
  return strcasestr(name.data, word);
}

// Those on vectors and memory are loads, and the collective ones exchange whole tensors.
bool foreign_is_named_as_gather(MlirOperation op) {
  MlirStringRef name = foreign_name(op).rest;
  bool is_named_so =
      mentions(name, "gather") || mentions(name, "embedding") || mentions(name, "index_select");
  if (!is_named_so || ir_in_dialect(op, "gather") || mlirOperationGetNumResults(op) == 0 ||
      mentions(name, "all_gather") || mentions(name, "allgather") || mentions(name, "collective"))
    return false;
  MlirType type = mlirValueGetType(ir_result(op));
  return !mlirTypeIsAVector(type) && !mlirTypeIsAMemRef(type);
}
