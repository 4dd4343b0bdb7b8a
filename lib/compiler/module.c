#include "lib/compiler/module.h"

#include "dialect/shim.h"
#include "lib/compiler/file_bytes.h"
#include "lib/compiler/headroom.h"
#include "lib/compiler/shim.h"
#include "lib/compiler/signature.h"
#include "lib/mlir/source.h"
#include "lib/runtime/fork.h"
#include "passes/import/import.h"
#include "passes/pipeline/passes.h"
#include "passes/target/options.h"

#include <errno.h>
#include <mlir-c/Diagnostics.h>
#include <mlir-c/RegisterEverything.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Bytecode's resources are aligned from the start of the file.
enum { SOURCE_ALIGNMENT = 4096 };

static MlirLogicalResult hear(MlirDiagnostic diagnostic, void *argument) {
  GatherModule *module = argument;
  Text text = ir_location_text(mlirDiagnosticGetLocation(diagnostic));
  mlirDiagnosticPrint(diagnostic, ir_append_to_text, &text);
  if (mlirDiagnosticGetSeverity(diagnostic) == MlirDiagnosticError && !module->error.text.length)
    module->error = (Error){.text = text};
  else if (module->listening && module->listening->explain)
    module->listening->explain(module->listening->context, text.chars);
  return mlirLogicalResultSuccess();
}

// Whether this process was forked while a thread, which it does not have, was using the module.
static bool is_orphaned(const GatherModule *module) {
  return module->users > 0 && module->generation != fork_generation();
}

bool module_enter(GatherModule *module, GatherStatus *status) {
  if (is_orphaned(module))
    return REFUSE(status, "%s: another thread was using this module when the process forked",
                  module->name.chars);
  module->generation = fork_generation();
  module->users++;
  pthread_mutex_lock(&module->lock);
  module->error = (Error){0};
  if (!module->is_abandoned)
    return true;
  error_set(&module->error, "%s: this module ran out of memory earlier; parse it again",
            module->name.chars);
  module_leave(module, false, status);
  return false;
}

GatherCode module_leave(GatherModule *module, bool ok, GatherStatus *status) {
  if (!ok && !module->error.text.length)
    error_set(&module->error, "%s: MLIR or LLVM failed, and gave no reason", module->name.chars);
  GatherCode code =
      ok ? status_ok(status) : status_set(status, GATHER_FAILED, "%s", module->error.text.chars);
  module->listening = NULL;
  pthread_mutex_unlock(&module->lock);
  module->users--;
  return code;
}

typedef struct {
  bool (*work)(GatherModule *module, void *context);
  GatherModule *module;
  void *context;
  bool ok;
} Attempt;

static void make_attempt(void *argument) {
  Attempt *attempt = argument;
  attempt->ok = attempt->work(attempt->module, attempt->context);
}

GatherCode module_perform(GatherModule *module, bool (*work)(GatherModule *module, void *context),
                          void *context, GatherStatus *status) {
  Attempt attempt = {.work = work, .module = module, .context = context};
  if (!module_enter(module, status))
    return GATHER_FAILED;
  module->is_abandoned = !shim_survive_exhaustion(make_attempt, &attempt);
  return module_leave(module, module->is_abandoned ? FAIL_FOR_MEMORY(&module->error) : attempt.ok,
                      status);
}

static MlirContext create_context(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, mlirRegisterAllPasses);
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  mlirRegisterAllDialects(registry);
  passes_insert_dialects(registry);
  MlirContext context = mlirContextCreateWithRegistry(registry, false);
  mlirDialectRegistryDestroy(registry);
  mlirContextSetAllowUnregisteredDialects(context, true);
  mlirRegisterAllLLVMTranslations(context);
  passes_load_dialects(context);
  return context;
}

static bool parse(GatherModule *module, void *context) {
  MlirStringRef source = *(MlirStringRef *)context;
  const char *name = module->name.chars;
  if (!source_check_nesting(source.data, source.length, name, &module->error) ||
      !headroom_to_parse(source.data, source.length, &module->error))
    return false;
  module->context = create_context();
  mlirContextAttachDiagnosticHandler(module->context, hear, module, NULL);
  module->op = shim_parse(module->context, source, name);
  Text advice = module->op.ptr ? (Text){0} : source_advise_on_syntax(source.data, source.length);
  if (advice.length)
    error_set(&module->error, "%.500s: %s", module->error.text.chars, advice.chars);
  return module->op.ptr != NULL;
}

static bool parse_and_import(GatherModule *module, void *context) {
  return parse(module, context) &&
         import_all(module->op, &(ImportOptions){.is_whole_program = true});
}

MlirStringRef module_skip_mark(const char *bytes, size_t size) {
  static const char MARK[] = "\xEF\xBB\xBF";
  size_t skipped = strncmp(bytes, MARK, strlen(MARK)) ? 0 : strlen(MARK);
  return mlirStringRefCreate(bytes + skipped, size - skipped);
}

// The bytes are aligned, and a NUL follows them.
static GatherCode parse_in_place(const char *bytes, size_t size, const char *name, bool imports,
                                 GatherModule **out_module, GatherStatus *status) {
  GatherModule *module = calloc(1, sizeof *module);
  if (!module)
    return status_set(status, GATHER_FAILED, "out of memory");
  pthread_mutex_init(&module->lock, NULL);
  module->owners = 1;
  module->cache_folder = -1;
  module->signatures = TABLE_OF(GatherSignature);
  module->tuning = TABLE_OF(CpuChoices);
  text_append(&module->name, "%s", name);
  MlirStringRef source = module_skip_mark(bytes, size);
  GatherCode code = module_perform(module, imports ? parse_and_import : parse, &source, status);
  if (code == GATHER_OK)
    *out_module = module;
  else
    gather_module_destroy(module);
  return code;
}

static GatherCode parse_copy(const void *bytes, size_t size, const char *name, bool imports,
                             GatherModule **out_module, GatherStatus *status) {
  void *copy;
  *out_module = NULL;
  if (posix_memalign(&copy, SOURCE_ALIGNMENT, size + 1))
    return status_set(status, GATHER_FAILED, "out of memory");
  *(char *)(size ? mempcpy(copy, bytes, size) : copy) = '\0';
  GatherCode code =
      parse_in_place(copy, size, name ? name : "<memory>", imports, out_module, status);
  free(copy);
  return code;
}

GatherCode gather_module_parse(const void *bytes, size_t size, const char *name,
                               GatherModule **out_module, GatherStatus *status) {
  return parse_copy(bytes, size, name, true, out_module, status);
}

GatherCode module_parse_as_written(const void *bytes, size_t size, const char *name,
                                   GatherModule **out_module, GatherStatus *status) {
  return parse_copy(bytes, size, name, false, out_module, status);
}

GatherCode gather_module_open(const char *path, GatherModule **out_module, GatherStatus *status) {
  bool is_standard_input = strcmp(path, "-") == 0;
  const char *name = is_standard_input ? "<stdin>" : path;
  FileBytes file;
  *out_module = NULL;
  int problem = file_bytes_read(is_standard_input ? NULL : path, &file);
  if (problem)
    return status_set(status, GATHER_FAILED, "%s: %s", name,
                      problem == ENOMEM ? "out of memory" : strerror(problem));
  GatherCode code = parse_in_place(file.data, file.size, name, true, out_module, status);
  file_bytes_destroy(&file);
  return code;
}

void gather_module_destroy(GatherModule *module) {
  if (!module || --module->owners > 0 || is_orphaned(module))
    return;
  table_destroy(&module->signatures, signature_destroy);
  table_destroy(&module->tuning, NULL);
  if (module->op.ptr && !module->is_abandoned)
    mlirOperationDestroy(module->op);
  if (module->context.ptr && !module->is_abandoned)
    mlirContextDestroy(module->context);
  if (module->cache_folder >= 0)
    close(module->cache_folder);
  pthread_mutex_destroy(&module->lock);
  free(module);
}

bool module_find(GatherModule *module, const char *entry, MlirOperation *out_function) {
  *out_function = ir_lookup(module->op, ir_string(entry ? entry : "main"));
  if (ir_is(*out_function, "func.func") && ir_first_block(*out_function).ptr)
    return true;
  Text found = {0};
  int count = 0;
  FOR_EACH_OP(op, ir_first_block(module->op))
    if (ir_is_public_function(op)) {
      text_append(&found, "%s@%s", count++ ? ", " : "", ir_symbol_text(op).chars);
      *out_function = op;
    }
  return (count == 1 && !entry) ||
         FAIL(&module->error, "%s: expected a function @%s with a body, but found %s",
              module->name.chars, entry ? entry : "main",
              count ? found.chars : "no public function");
}

const GatherSignature *module_signature(GatherModule *module, MlirOperation function) {
  GatherSignature *signature = table_add(&module->signatures, function.ptr);
  if (!signature)
    (void)FAIL_FOR_MEMORY(&module->error);
  return signature && (signature->name || signature_create(function, signature, &module->error))
             ? signature
             : NULL;
}

GatherCode gather_module_signature(GatherModule *module, const char *entry,
                                   const GatherSignature **out_signature, GatherStatus *status) {
  MlirOperation function;
  *out_signature = NULL;
  if (!module_enter(module, status))
    return GATHER_FAILED;
  *out_signature =
      module_find(module, entry, &function) ? module_signature(module, function) : NULL;
  return module_leave(module, *out_signature != NULL, status);
}
