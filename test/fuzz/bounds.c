// The text of #gather.bounds. What parses must print as text that parses to the same.
#include "dialect/ir.h"
#include "gather/mlir.h"

#include <mlir-c/Diagnostics.h>
#include <stdio.h>
#include <stdlib.h>

static MlirLogicalResult ignore(MlirDiagnostic diagnostic, void *context) {
  (void)diagnostic, (void)context;
  return mlirLogicalResultSuccess();
}

static void write_part(MlirStringRef part, void *file) {
  (void)fwrite(part.data, 1, part.length, file);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  static MlirContext context;
  static unsigned inputs;
  // A context keeps every attribute that it has seen.
  if (inputs++ % 10000 == 0) {
    mlirContextDestroy(context);
    context = mlirContextCreateWithThreading(false);
    mlirDialectHandleLoadDialect(mlirGetDialectHandle__gather__(), context);
    mlirContextAttachDiagnosticHandler(context, ignore, NULL, NULL);
  }
  char *text;
  if (asprintf(&text, "#gather.bounds<%.*s>", (int)size, bytes) < 0)
    return 0;
  MlirAttribute parsed = mlirAttributeParseGet(context, ir_string(text));
  free(text);
  FILE *printed = parsed.ptr ? open_memstream(&text, &size) : NULL;
  if (!printed)
    return 0;
  mlirAttributePrint(parsed, write_part, printed);
  if (fclose(printed) || mlirAttributeParseGet(context, ir_string(text)).ptr != parsed.ptr)
    abort();
  free(text);
  return 0;
}
