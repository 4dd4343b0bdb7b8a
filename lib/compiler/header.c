// An object file, and the C header that describes its entries.
#include "lib/compiler/object.h"
#include "lib/compiler/stamping.h"

#include <inttypes.h>
#include <llvm-c/Core.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WRITE(...) (void)fprintf(out, __VA_ARGS__)

static bool is_identifier(const char *text, size_t length) {
  enum { LONGEST = 200 };
  return length <= LONGEST && !(*text >= '0' && *text <= '9') &&
         strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == length;
}

static void write_string(FILE *out, const char *text) {
  WRITE("\"");
  for (const unsigned char *c = (const unsigned char *)text; *c; c++)
    if (*c < ' ' || *c > '~' || *c == '"' || *c == '\\' || (*c == '?' && c[1] == '?'))
      WRITE("\\%03o", *c);
    else
      WRITE("%c", *c);
  WRITE("\"");
}

static void write_types(FILE *out, const GatherType *types, int count) {
  for (int i = 0; i < count; i++) {
    WRITE("  static const int64_t limits%d[] = {", i);
    for (int at = 0; at < 2 * types[i].rank; at++)
      if (types[i].limits[at] == UNBOUNDED)
        WRITE("INT64_MAX, ");
      else
        WRITE("%" PRId64 ", ", types[i].limits[at]);
    WRITE("0};\n");
  }
  WRITE("  static const GatherType types[] = {\n");
  for (int i = 0; i < count; i++) {
    const GatherType *type = &types[i];
    WRITE("      {");
    write_string(out, type->text);
    WRITE(", {%d, %d, %d}, %d, %d, limits%d},\n", type->dtype.code, type->dtype.bits,
          type->dtype.lanes, type->bits, type->rank, i);
  }
  WRITE("      {0, {0, 0, 0}, 0, 0, 0}};\n");
}

static void write_entry(FILE *out, const Compilation *compilation, MlirOperation function,
                        const GatherSignature *signature) {
  const char *prefix = compilation->prefix, *name = signature->name;
  WRITE("\nvoid %s%s" STAMPED_SUFFIX "(const GatherEntry *entry);\n\n", prefix, name);
  WRITE("static inline const GatherEntry *%s%s_entry(void) {\n", prefix, name);
  write_types(out, signature->inputs, signature->input_count + signature->result_count);
  WRITE("  static const GatherEntry entry = {\n");
  WRITE("      {\"%s\", %d, %d, types, types + %d}, (GatherBackend)%d, %s,\n"
        "      %s%s" STAMPED_SUFFIX "};\n",
        name, signature->input_count, signature->result_count, signature->input_count,
        (int)compilation->options->backend,
        compilation_shapes_need_data(compilation, function) ? "true" : "false", prefix, name);
  WRITE("  return &entry;\n}\n");
}

static bool write_header(GatherModule *module, const Compilation *compilation,
                         GatherBytes *out_header) {
  FILE *out = open_memstream(&out_header->data, &out_header->size);
  if (!out)
    return false;
  WRITE("// Made by gather-compile. Pass an entry to gather_entry_call.\n#pragma once\n\n"
        "#include <gather/runtime.h>\n\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n");
  FOR_EACH_OP(op, ir_first_block(module->op))
    if (compilation_includes(compilation, op))
      write_entry(out, compilation, op, module_signature(module, op));
  WRITE("\n#ifdef __cplusplus\n}\n#endif\n");
  bool ok = !ferror(out);
  return fclose(out) == 0 && ok;
}

static bool check_entries(GatherModule *module, Compilation *compilation) {
  const char *entry = compilation->options->entry;
  int count = 0;
  if (!is_identifier(compilation->prefix, strlen(compilation->prefix)))
    return FAIL(&module->error, "the prefix '%s' is not a C identifier", compilation->prefix);
  if (entry && !module_find(module, entry, &compilation->function))
    return false;
  FOR_EACH_OP(op, ir_first_block(module->op)) {
    if (!compilation_includes(compilation, op))
      continue;
    MlirStringRef name = mlirStringAttrGetValue(ir_attribute(op, "sym_name"));
    if (!name.length || !is_identifier(name.data, name.length))
      return FAIL_AT(&module->error, op, "the function name '%s' is not a C identifier; rename it",
                     ir_symbol_text(op).chars);
    if (!module_signature(module, op))
      return false;
    count++;
  }
  return count ||
         FAIL(&module->error, "%s: expected a public function, but found none", module->name.chars);
}

static bool copy_object(LLVMMemoryBufferRef object, GatherBytes *out_object) {
  out_object->size = LLVMGetBufferSize(object);
  out_object->data = malloc(out_object->size);
  return out_object->data && memcpy(out_object->data, LLVMGetBufferStart(object), out_object->size);
}

typedef struct {
  Compilation compilation;
  GatherBytes *object, *header;
} Request;

static bool compile(GatherModule *module, void *context) {
  Request *request = context;
  Compilation *compilation = &request->compilation;
  return check_entries(module, compilation) && object_compile(module, compilation) &&
         ((copy_object(compilation->object, request->object) &&
           write_header(module, compilation, request->header)) ||
          FAIL_FOR_MEMORY(&module->error));
}

GatherCode gather_module_compile(GatherModule *module, const GatherOptions *options,
                                 const char *prefix, GatherBytes *out_object,
                                 GatherBytes *out_header, GatherStatus *status) {
  Request request = {.compilation = {.options = options ? options : &(GatherOptions){0},
                                     .default_cpu = "portable",
                                     .prefix = prefix ? prefix : ""},
                     .object = out_object,
                     .header = out_header};
  *out_object = *out_header = (GatherBytes){0};
  GatherCode code = module_perform(module, compile, &request, status);
  object_destroy(&request.compilation);
  if (code != GATHER_OK) {
    free(out_object->data);
    free(out_header->data);
    *out_object = *out_header = (GatherBytes){0};
  }
  return code;
}
