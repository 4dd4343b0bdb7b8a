#include "lib/compiler/stamping.h"

#include "lib/runtime/stamp.h"
#include "passes/cpu/shim.h"

#include <llvm-c/Core.h>
#include <stdlib.h>
#include <string.h>

static Architecture architecture_of(const Machine *machine) {
  return strncmp(machine->triple, "x86_64", strlen("x86_64")) == 0 ? ARCHITECTURE_X86_64
                                                                   : ARCHITECTURE_AARCH64;
}

Features stamping_features(const Machine *machine) {
  Features features = 0;
  const char *name;
  for (int i = 0; (name = processor_feature_name(architecture_of(machine), i)); i++)
    if (shim_processor_has(machine->triple, machine->cpu, machine->features, name) == 1)
      features |= (Features)1 << i;
  return features;
}

static LLVMValueRef add_bytes(LLVMModuleRef code, const void *bytes, size_t size) {
  LLVMValueRef value = LLVMConstStringInContext2(LLVMGetModuleContext(code), bytes, size, false);
  LLVMValueRef global = LLVMAddGlobal(code, LLVMTypeOf(value), "stamp");
  LLVMSetInitializer(global, value);
  LLVMSetGlobalConstant(global, true);
  LLVMSetLinkage(global, LLVMPrivateLinkage);
  LLVMSetAlignment(global, _Alignof(Stamp));
  return global;
}

static LLVMValueRef add_text(LLVMModuleRef code, const char *text) {
  return add_bytes(code, text, strlen(text));
}

// Null if memory ran out.
static LLVMValueRef add_stamp(LLVMModuleRef code, const GatherEntry *entry, Features features) {
  const GatherSignature *signature = &entry->signature;
  int count = signature->input_count + signature->result_count;
  Stamp *stamp = malloc(sizeof *stamp + count * sizeof(int64_t[1 + 2 * GATHER_MAX_RANK]));
  if (!stamp)
    return NULL;
  *stamp = (Stamp){.version = STAMP_VERSION,
                   .features = features,
                   .backend = entry->backend,
                   .shapes_need_data = entry->shapes_need_data,
                   .input_count = signature->input_count,
                   .result_count = signature->result_count};
  int64_t *word = stamp->types;
  for (const GatherType *type = signature->inputs; type < signature->inputs + count; type++) {
    *word++ = stamp_of_type(type);
    for (int at = 0; at < 2 * type->rank; at++)
      *word++ = type->limits[at];
  }
  LLVMValueRef global = add_bytes(code, stamp, (char *)word - (char *)stamp);
  free(stamp);
  return global;
}

// Of one or two pointers.
static LLVMValueRef declare(LLVMModuleRef code, const char *name, unsigned count) {
  LLVMContextRef context = LLVMGetModuleContext(code);
  LLVMTypeRef pointer = LLVMPointerTypeInContext(context, 0), parameters[] = {pointer, pointer};
  LLVMValueRef known = LLVMGetNamedFunction(code, name);
  return known ? known
               : LLVMAddFunction(
                     code, name,
                     LLVMFunctionType(LLVMVoidTypeInContext(context), parameters, count, false));
}

static void call(LLVMBuilderRef b, LLVMValueRef function, LLVMValueRef *arguments) {
  LLVMBuildCall2(b, LLVMGlobalGetValueType(function), function, arguments,
                 LLVMCountParams(function), "");
}

// The guard must run on a processor that the rest cannot.
static void build_guard(LLVMValueRef guard, const Machine *machine, LLVMValueRef stamp,
                        const char *description, LLVMValueRef body) {
  LLVMModuleRef code = LLVMGetGlobalParent(guard);
  LLVMContextRef context = LLVMGetModuleContext(code);
  LLVMAddTargetDependentFunctionAttr(
      guard, "target-cpu", architecture_of(machine) == ARCHITECTURE_X86_64 ? "x86-64" : "generic");
  LLVMAddTargetDependentFunctionAttr(guard, "target-features", "");
  LLVMValueRef check = declare(code, "gather_runtime_check_stamp", 2);
  LLVMSetLinkage(check, LLVMExternalWeakLinkage);
  LLVMBasicBlockRef start = LLVMAppendBasicBlockInContext(context, guard, ""),
                    can_check = LLVMAppendBasicBlockInContext(context, guard, ""),
                    too_old = LLVMAppendBasicBlockInContext(context, guard, "");
  LLVMBuilderRef b = LLVMCreateBuilderInContext(context);
  LLVMPositionBuilderAtEnd(b, start);
  LLVMBuildCondBr(b, LLVMBuildIsNotNull(b, check, ""), can_check, too_old);

  LLVMPositionBuilderAtEnd(b, can_check);
  call(b, check, (LLVMValueRef[]){stamp, add_text(code, description)});
  call(b, body, (LLVMValueRef[]){LLVMGetParam(guard, 0)});
  LLVMBuildRetVoid(b);

  LLVMPositionBuilderAtEnd(b, too_old);
  call(b, declare(code, "gather_runtime_fail", 1),
       (LLVMValueRef[]){add_text(code, "the object is newer than this runtime; link the runtime of "
                                       "the gather-compile that made it")});
  LLVMBuildRetVoid(b);
  LLVMDisposeBuilder(b);
}

static Text symbol_of(const char *prefix, const GatherEntry *entry, const char *suffix) {
  Text symbol = {0};
  text_append(&symbol, "%s%s%s", prefix, entry->signature.name, suffix);
  return symbol;
}

static bool stamp_entry(LLVMModuleRef code, const Compilation *compilation, const Machine *machine,
                        const GatherEntry *entry, Error *error) {
  Text run = symbol_of(compilation->prefix, entry, "_run"),
       hidden = symbol_of(compilation->prefix, entry, ".body");
  LLVMValueRef body = LLVMGetNamedFunction(code, run.chars);
  if (!body)
    return FAIL(error, "no code was made for @%s", entry->signature.name);
  LLVMValueRef stamp = add_stamp(code, entry, compilation->features);
  if (!stamp)
    return FAIL_FOR_MEMORY(error);
  LLVMSetValueName2(body, hidden.chars, hidden.length);
  LLVMSetLinkage(body, LLVMInternalLinkage);
  LLVMValueRef guard = declare(code, run.chars, 1);
  GatherStatus description = {0};
  stamp_describe(entry, &description);
  build_guard(guard, machine, stamp, description.message, body);
  LLVMAddAlias2(code, LLVMGlobalGetValueType(guard), 0, guard,
                symbol_of(compilation->prefix, entry, STAMPED_SUFFIX).chars);
  return true;
}

bool stamping_apply(GatherModule *module, const Compilation *compilation, const Machine *machine,
                    LLVMModuleRef code) {
  FOR_EACH_OP(op, ir_first_block(module->op)) {
    if (!compilation_includes(compilation, op))
      continue;
    GatherEntry entry = {.signature = *module_signature(module, op),
                         .backend = compilation->options->backend,
                         .shapes_need_data = compilation_shapes_need_data(compilation, op)};
    if (!stamp_entry(code, compilation, machine, &entry, &module->error))
      return false;
  }
  return true;
}
