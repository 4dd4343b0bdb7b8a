#include "dialect/ir.h"

#include "dialect/shim.h"

#include <mlir-c/Diagnostics.h>
#include <string.h>

static MlirBlock first_block_from(MlirRegion region) {
  for (; region.ptr; region = mlirRegionGetNextInOperation(region))
    if (mlirRegionGetFirstBlock(region).ptr)
      return mlirRegionGetFirstBlock(region);
  return (MlirBlock){0};
}

MlirBlock ir_first_block(MlirOperation op) {
  return first_block_from(mlirOperationGetFirstRegion(op));
}

MlirBlock ir_next_block(MlirBlock block) {
  MlirBlock next = mlirBlockGetNextInRegion(block);
  return next.ptr ? next
                  : first_block_from(mlirRegionGetNextInOperation(mlirBlockGetParentRegion(block)));
}

static MlirOperation first_op_from(MlirBlock block) {
  for (; block.ptr; block = ir_next_block(block))
    if (mlirBlockGetFirstOperation(block).ptr)
      return mlirBlockGetFirstOperation(block);
  return (MlirOperation){0};
}

MlirOperation ir_next_beyond(MlirOperation root, MlirOperation op) {
  for (; op.ptr != root.ptr; op = mlirOperationGetParentOperation(op)) {
    MlirOperation next = ir_next(op);
    next = next.ptr ? next : first_op_from(ir_next_block(mlirOperationGetBlock(op)));
    if (next.ptr)
      return next;
  }
  return (MlirOperation){0};
}

MlirOperation ir_next_under(MlirOperation root, MlirOperation op) {
  MlirOperation inner = first_op_from(ir_first_block(op));
  return inner.ptr ? inner : ir_next_beyond(root, op);
}

static MlirStringRef name_of(MlirOperation op) {
  return mlirIdentifierStr(mlirOperationGetName(op));
}

bool ir_is(MlirOperation op, const char *name) {
  return op.ptr && mlirStringRefEqual(name_of(op), ir_string(name));
}

bool ir_in_dialect(MlirOperation op, const char *dialect) {
  if (!op.ptr)
    return false;
  MlirStringRef name = name_of(op);
  size_t length = strlen(dialect);
  return name.length > length && name.data[length] == '.' &&
         memcmp(name.data, dialect, length) == 0;
}

MlirOperation ir_producer(MlirValue value) {
  return mlirValueIsAOpResult(value) ? mlirOpResultGetOwner(value) : (MlirOperation){0};
}

bool ir_has_one_use(MlirValue value) {
  return ir_is_used(value) && !mlirOpOperandGetNextUse(mlirValueGetFirstUse(value)).ptr;
}

MlirAttribute ir_constant_value(MlirValue value) {
  static const char *const CONSTANTS[][2] = {
      {"arith.constant", "value"}, {"shape.const_shape", "shape"}, {"tosa.const", "values"},
      {"onnx.Constant", "value"},  {"tf.Const", "value"},          {"stablehlo.constant", "value"},
      {"mhlo.constant", "value"},  {"xla_hlo.constant", "value"},  {"tfl.pseudo_const", "value"}};
  for (int i = 0; i < COUNT_OF(CONSTANTS); i++) {
    if (!ir_is(ir_producer(value), CONSTANTS[i][0]))
      continue;
    MlirAttribute found = ir_attribute(ir_producer(value), CONSTANTS[i][1]);
    if (i == 0 || (found.ptr && mlirAttributeIsAElements(found) &&
                   mlirTypeEqual(mlirAttributeGetType(found), mlirValueGetType(value))))
      return found;
  }
  return mlirAttributeGetNull();
}

MlirType ir_element_type(MlirType type) {
  return mlirTypeIsAShaped(type) ? mlirShapedTypeGetElementType(type) : type;
}

MlirType ir_function_type(MlirOperation function) {
  return mlirTypeAttrGetValue(ir_attribute(function, "function_type"));
}

bool ir_is_public_function(MlirOperation op) {
  if (!ir_is(op, "func.func") || !ir_first_block(op).ptr)
    return false;
  MlirAttribute visibility = ir_attribute(op, "sym_visibility");
  return !visibility.ptr ||
         mlirStringRefEqual(mlirStringAttrGetValue(visibility), ir_string("public"));
}

MlirOperation ir_lookup(MlirOperation module, MlirStringRef name) {
  FOR_EACH_OP(op, ir_first_block(module)) {
    MlirAttribute symbol = ir_attribute(op, "sym_name");
    if (symbol.ptr && mlirAttributeIsAString(symbol) &&
        mlirStringRefEqual(mlirStringAttrGetValue(symbol), name))
      return op;
  }
  return (MlirOperation){0};
}

MlirAttribute ir_referenced_name(MlirAttribute reference) {
  return mlirStringAttrGet(mlirAttributeGetContext(reference),
                           mlirSymbolRefAttrGetRootReference(reference));
}

bool ir_function_body(MlirOperation function, MlirBlock *out_body, Error *error) {
  if (!ir_is(function, "func.func"))
    return FAIL(error, "the function called is not in this module");
  *out_body = ir_first_block(function);
  if (!out_body->ptr)
    return FAIL(error, "@%s is declared but has no body", ir_symbol_label(function).chars);
  if (ir_next_block(*out_body).ptr)
    return FAIL(error, "@%s has several blocks; only structured control flow is supported",
                ir_symbol_label(function).chars);
  return ir_is(shim_last_op(*out_body), "func.return") ||
         FAIL(error, "a function must end with 'func.return'");
}

void ir_append_to_text(MlirStringRef piece, void *text) {
  size_t limit = sizeof((Text *)text)->chars;
  if (piece.length)
    text_append(text, "%.*s", (int)(piece.length < limit ? piece.length : limit), piece.data);
}

static Text text_of(MlirStringRef string) {
  Text text = {0};
  ir_append_to_text(string, &text);
  return text;
}

Text ir_name_text(MlirOperation op) { return text_of(name_of(op)); }

Text ir_symbol_text(MlirOperation op) {
  return text_of(mlirStringAttrGetValue(ir_attribute(op, "sym_name")));
}

Text ir_symbol_label(MlirOperation op) {
  enum { LONGEST_LABEL = 200 };
  MlirStringRef name = mlirStringAttrGetValue(ir_attribute(op, "sym_name"));
  Text text = {0};
  size_t i = 0;
  for (; i < name.length && text.length < LONGEST_LABEL; i++) {
    unsigned char byte = name.data[i];
    text_append(&text, byte < ' ' ? "\\%02X" : "%c", byte);
  }
  if (i < name.length)
    text_append(&text, "...");
  return text;
}

Text ir_type_text(MlirType type) {
  Text text = {0};
  mlirTypePrint(type, ir_append_to_text, &text);
  return text;
}

Text ir_location_text(MlirLocation location) {
  while (mlirLocationIsAName(location) || mlirLocationIsACallSite(location))
    location = mlirLocationIsAName(location) ? mlirLocationNameGetChildLoc(location)
                                             : mlirLocationCallSiteGetCallee(location);
  Text text = {0};
  if (!mlirLocationIsAFileLineColRange(location))
    return text;
  // A long path gives up its start, so that the message after it is never cut off.
  enum { LONGEST_PATH = 300 };
  MlirStringRef file = mlirIdentifierStr(mlirLocationFileLineColRangeGetFilename(location));
  size_t skipped = file.length > LONGEST_PATH ? file.length - LONGEST_PATH : 0;
  text_append(&text, "%s%.*s:%d:%d: ", skipped ? "..." : "", (int)(file.length - skipped),
              file.data + skipped, mlirLocationFileLineColRangeGetStartLine(location),
              mlirLocationFileLineColRangeGetStartColumn(location));
  return text;
}

bool ir_report(MlirOperation op, const Error *error) {
  Text message = {0};
  text_append(&message, "'%s' op %s", ir_name_text(op).chars, error->text.chars);
  mlirEmitError(mlirOperationGetLocation(op), message.chars);
  return false;
}

bool ir_report_located(MlirContext context, const Error *error) {
  mlirEmitError(mlirLocationUnknownGet(context), error->text.chars);
  return false;
}

bool ir_check_all(MlirOperation root, bool (*check)(MlirOperation op, Error *error)) {
  Error error = {0};
  for (MlirOperation op = root; op.ptr; op = ir_next_under(root, op))
    if (!check(op, &error))
      return ir_report(op, &error);
  return true;
}

void ir_locate(MlirOperation op, Error *error) {
  error_set_as(error, error->kind, "%s%s", ir_location_text(mlirOperationGetLocation(op)).chars,
               error->text.chars);
}
