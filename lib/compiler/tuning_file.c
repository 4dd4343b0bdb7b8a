// A module's choices as text, which is one MLIR dictionary:
//   {version = 1, functions = {main = {distance = 32, stream = 0}}}
#include "dialect/shim.h"
#include "lib/compiler/file_bytes.h"
#include "lib/compiler/module.h"
#include "lib/mlir/source.h"
#include "lib/runtime/status.h"
#include "passes/cpu/choices.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TUNING_VERSION = 1, MOST_TUNING_BYTES = 16 << 20 };

static bool is_dictionary(MlirAttribute attribute) {
  return attribute.ptr && mlirAttributeIsADictionary(attribute);
}

static bool read_choice(MlirNamedAttribute written, CpuChoices *choices, Error *error) {
  MlirStringRef name = mlirIdentifierStr(written.name);
  CpuChoice choice = 0;
  while (choice < CPU_CHOICE_COUNT &&
         !mlirStringRefEqual(name, ir_string(CPU_CHOICE_KINDS[choice].name)))
    choice++;
  if (choice == CPU_CHOICE_COUNT)
    return FAIL(error, "there is no choice '%.100s'", name.data);
  const CpuChoiceKind *kind = &CPU_CHOICE_KINDS[choice];
  int64_t value;
  bool is_integer = shim_integer_read(written.attribute, &value);
  Text allowed = {0};
  for (int i = 0; i < kind->count; i++) {
    if (is_integer && value == kind->values[i]) {
      choices_set(choices, choice, kind->values[i]);
      return true;
    }
    text_append(&allowed, "%s%d", i ? ", " : "", kind->values[i]);
  }
  return FAIL(error, "%s must be one of %s", kind->name, allowed.chars);
}

static bool read_function(GatherModule *module, MlirNamedAttribute written, Table *tuning) {
  MlirStringRef name = mlirIdentifierStr(written.name);
  MlirOperation function = ir_lookup(module->op, name);
  if (!ir_is(function, "func.func"))
    return FAIL(&module->error, "%s has no function @%.200s", module->name.chars, name.data);
  if (!is_dictionary(written.attribute))
    return FAIL(&module->error, "the choices for @%.200s must be in braces", name.data);
  CpuChoices *choices = table_add(tuning, ir_attribute(function, "sym_name").ptr);
  bool ok = choices || FAIL_FOR_MEMORY(&module->error);
  for (intptr_t i = 0; ok && i < mlirDictionaryAttrGetNumElements(written.attribute); i++)
    ok = read_choice(mlirDictionaryAttrGetElement(written.attribute, i), choices, &module->error);
  return ok;
}

// Null if it does not parse. MLIR's parser of one attribute refuses a comment or a space before it.
static MlirAttribute parse_attribute(GatherModule *module, MlirStringRef text) {
  char *source;
  if (asprintf(&source, "module attributes {gather.tuning = %s\n} {}", text.data) < 0)
    return mlirAttributeGetNull();
  MlirModule holder = mlirModuleCreateParse(module->context, ir_string(source));
  free(source);
  if (!holder.ptr)
    return mlirAttributeGetNull();
  MlirAttribute parsed = ir_attribute(mlirModuleGetOperation(holder), "gather.tuning");
  mlirModuleDestroy(holder);
  return parsed;
}

static bool read_functions(GatherModule *module, MlirStringRef text, Table *tuning) {
  Error *error = &module->error;
  if (text.length > MOST_TUNING_BYTES)
    return FAIL(error, "it is past the limit of %d MiB", MOST_TUNING_BYTES >> 20);
  if (!source_check_nesting(text.data, text.length, "tuning", error))
    return false;
  MlirAttribute all = parse_attribute(module, text), version = {0}, functions = {0};
  int64_t number;
  if (is_dictionary(all)) {
    version = mlirDictionaryAttrGetElementByName(all, ir_string("version"));
    functions = mlirDictionaryAttrGetElementByName(all, ir_string("functions"));
  }
  bool has_version = version.ptr && shim_integer_read(version, &number);
  if (has_version && number != TUNING_VERSION)
    return FAIL(error, "it has version %" PRId64 ", and this release reads version %d", number,
                TUNING_VERSION);
  if (!has_version || !is_dictionary(functions))
    return FAIL(error, "expected {version = 1, functions = {NAME = {CHOICE = NUMBER, ...}, ...}}");
  for (intptr_t i = 0; i < mlirDictionaryAttrGetNumElements(functions); i++)
    if (!read_function(module, mlirDictionaryAttrGetElement(functions, i), tuning))
      return false;
  return true;
}

static bool replace_tuning(GatherModule *module, void *context) {
  const FileBytes *file = context;
  Table tuning = TABLE_OF(CpuChoices);
  bool ok = read_functions(module, module_skip_mark(file->data, file->size), &tuning);
  table_destroy(ok ? &module->tuning : &tuning, NULL);
  if (ok)
    module->tuning = tuning;
  return ok;
}

GatherCode gather_module_read_tuning(GatherModule *module, const char *path, GatherStatus *status) {
  FileBytes file;
  GatherStatus own;
  int problem = file_bytes_read(path, &file);
  if (problem)
    return status_set(status, GATHER_FAILED, "%s: %s", path, strerror(problem));
  GatherCode code = module_perform(module, replace_tuning, &file, &own);
  file_bytes_destroy(&file);
  return code ? status_set(status, code, "%s: %s", path, own.message) : status_ok(status);
}

static void write_piece(MlirStringRef piece, void *file) {
  (void)fwrite(piece.data, 1, piece.length, file);
}

static void write_choices(FILE *file, const CpuChoices *choices) {
  const char *separator = "";
  for (CpuChoice choice = 0; choice < CPU_CHOICE_COUNT; choice++)
    if (choices->is_made[choice]) {
      (void)fprintf(file, "%s%s = %d", separator, CPU_CHOICE_KINDS[choice].name,
                    choices->values[choice]);
      separator = ", ";
    }
}

static bool write_tuning(GatherModule *module, void *context) {
  GatherBytes *text = context;
  FILE *file = open_memstream(&text->data, &text->size);
  if (!file)
    return FAIL_FOR_MEMORY(&module->error);
  const char *separator = "";
  (void)fprintf(file, "{version = %d, functions = {", TUNING_VERSION);
  FOR_EACH_OP(op, ir_first_block(module->op)) {
    MlirAttribute name = ir_attribute(op, "sym_name");
    const CpuChoices *choices = name.ptr ? table_find(&module->tuning, name.ptr) : NULL;
    if (!choices)
      continue;
    (void)fprintf(file, "%s\n  ", separator);
    mlirAttributePrint(name, write_piece, file);
    (void)fputs(" = {", file);
    write_choices(file, choices);
    (void)fputs("}", file);
    separator = ",";
  }
  (void)fputs("\n}}\n", file);
  bool has_failed = ferror(file);
  if (!fclose(file) && !has_failed)
    return true;
  free(text->data);
  *text = (GatherBytes){0};
  return FAIL_FOR_MEMORY(&module->error);
}

GatherCode gather_module_tuning_text(GatherModule *module, GatherBytes *out_text,
                                     GatherStatus *status) {
  *out_text = (GatherBytes){0};
  return module_perform(module, write_tuning, out_text, status);
}
