#include "lib/compiler/module.h"

#include "dialect/shim.h"
#include "lib/compiler/signature.h"
#include "lib/runtime/status.h"
#include "passes/import/import.h"
#include "passes/pipeline/passes.h"

#include <llvm-c/Core.h>
#include <mlir-c/Diagnostics.h>
#include <mlir-c/RegisterEverything.h>
#include <stdlib.h>
#include <string.h>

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

void module_enter(GatherModule *module) {
  pthread_mutex_lock(&module->lock);
  module->error = (Error){0};
}

GatherCode module_leave(GatherModule *module, bool ok, GatherStatus *status) {
  GatherCode code =
      ok ? status_ok(status) : status_set(status, GATHER_FAILED, "%s", module->error.text.chars);
  module->listening = NULL;
  pthread_mutex_unlock(&module->lock);
  return code;
}

static MlirContext create_context(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, mlirRegisterAllPasses);
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  mlirRegisterAllDialects(registry);
  passes_register_dialects(registry);
  MlirContext context = mlirContextCreateWithRegistry(registry, false);
  mlirDialectRegistryDestroy(registry);
  mlirContextSetAllowUnregisteredDialects(context, true);
  mlirRegisterAllLLVMTranslations(context);
  passes_load_dialects(context);
  return context;
}

// The bytes are aligned, and a NUL follows them.
static GatherCode parse_in_place(const char *bytes, size_t size, const char *name,
                                 GatherModule **out_module, GatherStatus *status) {
  static const char BYTE_ORDER_MARK[] = "\xEF\xBB\xBF";
  size_t skipped =
      strncmp(bytes, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) ? 0 : strlen(BYTE_ORDER_MARK);
  GatherModule *module = calloc(1, sizeof *module);
  if (!module)
    return status_set(status, GATHER_FAILED, "out of memory");
  pthread_mutex_init(&module->lock, NULL);
  module->owners = 1;
  module->signatures = TABLE_OF(GatherSignature);
  module->context = create_context();
  text_append(&module->name, "%s", name);
  mlirContextAttachDiagnosticHandler(module->context, hear, module, NULL);
  module_enter(module);
  module->op =
      shim_parse(module->context, mlirStringRefCreate(bytes + skipped, size - skipped), name);
  GatherCode code =
      module_leave(module, module->op.ptr && import_all(module->op, &(ImportOptions){0}), status);
  if (code == GATHER_OK)
    *out_module = module;
  else
    gather_module_destroy(module);
  return code;
}

GatherCode gather_module_parse(const void *bytes, size_t size, const char *name,
                               GatherModule **out_module, GatherStatus *status) {
  void *copy;
  *out_module = NULL;
  if (posix_memalign(&copy, SOURCE_ALIGNMENT, size + 1))
    return status_set(status, GATHER_FAILED, "out of memory");
  *(char *)(size ? mempcpy(copy, bytes, size) : copy) = '\0';
  GatherCode code = parse_in_place(copy, size, name ? name : "<memory>", out_module, status);
  free(copy);
  return code;
}

GatherCode gather_module_open(const char *path, GatherModule **out_module, GatherStatus *status) {
  LLVMMemoryBufferRef file;
  char *problem = NULL;
  bool is_standard_input = strcmp(path, "-") == 0;
  *out_module = NULL;
  if (is_standard_input ? LLVMCreateMemoryBufferWithSTDIN(&file, &problem)
                        : LLVMCreateMemoryBufferWithContentsOfFile(path, &file, &problem)) {
    status_set(status, GATHER_FAILED, "%s: %s", path, problem);
    LLVMDisposeMessage(problem);
    return GATHER_FAILED;
  }
  const char *bytes = LLVMGetBufferStart(file), *name = is_standard_input ? "<stdin>" : path;
  GatherCode code =
      (uintptr_t)bytes % SOURCE_ALIGNMENT
          ? gather_module_parse(bytes, LLVMGetBufferSize(file), name, out_module, status)
          : parse_in_place(bytes, LLVMGetBufferSize(file), name, out_module, status);
  LLVMDisposeMemoryBuffer(file);
  return code;
}

void gather_module_destroy(GatherModule *module) {
  if (!module || --module->owners > 0)
    return;
  table_destroy(&module->signatures, signature_destroy);
  if (module->op.ptr)
    mlirOperationDestroy(module->op);
  mlirContextDestroy(module->context);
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
  module_enter(module);
  *out_signature =
      module_find(module, entry, &function) ? module_signature(module, function) : NULL;
  return module_leave(module, *out_signature != NULL, status);
}
