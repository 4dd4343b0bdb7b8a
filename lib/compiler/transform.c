// Runs passes on IR, as gather-opt does.
#include "lib/compiler/headroom.h"
#include "lib/compiler/module.h"
#include "lib/runtime/status.h"
#include "passes/pipeline/passes.h"

#include <mlir-c/Pass.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  const GatherTransform *transform;
  GatherBytes *text;
} Request;

static bool run_pipeline(GatherModule *module, const char *pipeline) {
  passes_register();
  MlirPassManager manager = mlirPassManagerCreate(module->context);
  Text problem = {0};
  bool is_known = mlirLogicalResultIsSuccess(
                      mlirParsePassPipeline(mlirPassManagerGetAsOpPassManager(manager),
                                            ir_string(pipeline), ir_append_to_text, &problem)) ||
                  FAIL(&module->error, "the pipeline is not valid: %s", problem.chars);
  bool ok = is_known && mlirLogicalResultIsSuccess(mlirPassManagerRunOnOp(manager, module->op));
  mlirPassManagerDestroy(manager);
  return ok;
}

static void write_piece(MlirStringRef piece, void *file) {
  (void)fwrite(piece.data, 1, piece.length, file);
}

static bool print(GatherModule *module, const GatherTransform *transform, GatherBytes *out_text) {
  FILE *file = open_memstream(&out_text->data, &out_text->size);
  if (!file)
    return FAIL_FOR_MEMORY(&module->error);
  MlirOpPrintingFlags flags = mlirOpPrintingFlagsCreate();
  mlirOpPrintingFlagsEnableDebugInfo(flags, transform->prints_locations, false);
  if (transform->prints_generic_form)
    mlirOpPrintingFlagsPrintGenericOpForm(flags);
  mlirOperationPrintWithFlags(module->op, flags, write_piece, file);
  mlirOpPrintingFlagsDestroy(flags);
  bool is_whole = !ferror(file);
  return (fclose(file) == 0 && is_whole) || FAIL_FOR_MEMORY(&module->error);
}

static bool perform(GatherModule *module, void *context) {
  const Request *request = context;
  const GatherTransform *transform = request->transform;
  GatherOptions listener = {.explain = transform->remark, .context = transform->context};
  module->listening = &listener;
  bool ok = headroom_to_lower(module->op, &module->error) &&
            (!transform->pipeline || run_pipeline(module, transform->pipeline)) &&
            print(module, transform, request->text);
  module->listening = NULL;
  return ok;
}

GatherCode gather_ir_transform(const void *bytes, size_t size, const char *name,
                               const GatherTransform *transform, GatherBytes *out_text,
                               GatherStatus *status) {
  GatherModule *module;
  *out_text = (GatherBytes){0};
  GatherCode code = module_parse_as_written(bytes, size, name, &module, status);
  if (code == GATHER_OK)
    code = module_perform(module, perform, &(Request){.transform = transform, .text = out_text},
                          status);
  gather_module_destroy(module);
  if (code != GATHER_OK) {
    free(out_text->data);
    *out_text = (GatherBytes){0};
  }
  return code;
}
