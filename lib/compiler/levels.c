#include "lib/compiler/levels.h"

#include "lib/compiler/stamping.h"

#include <llvm-c/Core.h>
#include <llvm-c/Linker.h>
#include <string.h>

bool levels_apply(const Compilation *compilation, const Machine *machine) {
  return compilation->prefix && !compilation->options->cpu &&
         compilation->options->backend == GATHER_BACKEND_CPU && strcmp(machine->cpu, "x86-64") == 0;
}

bool levels_describe(int level, const Machine *baseline, Machine *machine, Error *error) {
  static const char *const NAMES[LEVEL_COUNT] = {"x86-64-v3", "x86-64-v4"};
  if (!machine_describe(baseline->triple, NAMES[level], machine, error))
    return false;
  // As most processors with AVX-512 have.
  machine->processor.has_slow_gather = true;
  return true;
}

static bool is_entry(LLVMValueRef function) {
  return !LLVMIsDeclaration(function) && LLVMGetLinkage(function) == LLVMExternalLinkage;
}

// No C name has a dot, and so none can be the same.
static void rename_for(LLVMValueRef function, const char *cpu, Text *out_name) {
  size_t length;
  *out_name = (Text){0};
  text_append(out_name, "%s", LLVMGetValueName2(function, &length));
  Text longer = *out_name;
  text_append(&longer, ".%s", cpu);
  LLVMSetValueName2(function, longer.chars, longer.length);
}

// A runtime that is too old to have the hook runs the baseline.
static LLVMValueRef declare_hook(LLVMModuleRef code) {
  static const char NAME[] = "gather_runtime_has_features";
  LLVMContextRef context = LLVMGetModuleContext(code);
  LLVMTypeRef features = LLVMInt64TypeInContext(context);
  LLVMValueRef hook = LLVMGetNamedFunction(code, NAME);
  if (hook)
    return hook;
  hook = LLVMAddFunction(code, NAME,
                         LLVMFunctionType(LLVMInt32TypeInContext(context), &features, 1, false));
  LLVMSetLinkage(hook, LLVMExternalWeakLinkage);
  return hook;
}

// Puts a function that chooses in the place of `slower`.
static void build_choice(LLVMValueRef slower, LLVMValueRef faster, Features features) {
  LLVMModuleRef code = LLVMGetGlobalParent(slower);
  LLVMContextRef context = LLVMGetModuleContext(code);
  LLVMTypeRef type = LLVMGlobalGetValueType(slower);
  Text name;
  rename_for(slower, "lesser", &name);
  LLVMSetLinkage(slower, LLVMInternalLinkage);
  LLVMSetLinkage(faster, LLVMInternalLinkage);
  LLVMValueRef entry = LLVMAddFunction(code, name.chars, type), hook = declare_hook(code);
  LLVMValueRef argument = LLVMGetParam(entry, 0);
  LLVMBasicBlockRef start = LLVMAppendBasicBlockInContext(context, entry, ""),
                    asks = LLVMAppendBasicBlockInContext(context, entry, ""),
                    lacks = LLVMAppendBasicBlockInContext(context, entry, ""),
                    has = LLVMAppendBasicBlockInContext(context, entry, "");
  LLVMBuilderRef b = LLVMCreateBuilderInContext(context);
  LLVMPositionBuilderAtEnd(b, start);
  LLVMBuildCondBr(b, LLVMBuildIsNotNull(b, hook, ""), asks, lacks);
  LLVMPositionBuilderAtEnd(b, asks);
  LLVMValueRef needed = LLVMConstInt(LLVMInt64TypeInContext(context), features, false);
  LLVMValueRef answer = LLVMBuildCall2(b, LLVMGlobalGetValueType(hook), hook, &needed, 1, "");
  LLVMBuildCondBr(b, LLVMBuildIsNotNull(b, answer, ""), has, lacks);
  for (int is_faster = 0; is_faster <= 1; is_faster++) {
    LLVMPositionBuilderAtEnd(b, is_faster ? has : lacks);
    LLVMBuildCall2(b, type, is_faster ? faster : slower, &argument, 1, "");
    LLVMBuildRetVoid(b);
  }
  LLVMDisposeBuilder(b);
}

// Each level brings a copy of each constant table, and only those without an identity are merged.
static void forget_addresses(LLVMModuleRef code) {
  for (LLVMValueRef global = LLVMGetFirstGlobal(code); global; global = LLVMGetNextGlobal(global))
    if (LLVMIsGlobalConstant(global))
      LLVMSetUnnamedAddress(global, LLVMGlobalUnnamedAddr);
}

// The entry of the baseline that a function of this level stands for, or null.
static LLVMValueRef entry_behind(LLVMValueRef function, const Machine *machine) {
  size_t length, suffix = strlen(machine->cpu) + 1;
  const char *name = LLVMGetValueName2(function, &length);
  if (!is_entry(function) || length <= suffix || name[length - suffix] != '.' ||
      strcmp(name + length - suffix + 1, machine->cpu) != 0)
    return NULL;
  return LLVMGetNamedFunctionWithLength(LLVMGetGlobalParent(function), name, length - suffix);
}

bool levels_join(LLVMModuleRef code, LLVMModuleRef faster, const Machine *machine, Error *error) {
  for (LLVMValueRef each = LLVMGetFirstFunction(faster); each; each = LLVMGetNextFunction(each)) {
    if (!LLVMIsDeclaration(each))
      LLVMAddTargetDependentFunctionAttr(each, "target-cpu", machine->cpu);
    if (is_entry(each))
      rename_for(each, machine->cpu, &(Text){0});
  }
  if (LLVMLinkModules2(code, faster))
    return error->text.length ? false : FAIL(error, "LLVM cannot link the code of each processor");
  forget_addresses(code);
  for (LLVMValueRef each = LLVMGetFirstFunction(code); each; each = LLVMGetNextFunction(each)) {
    LLVMValueRef entry = entry_behind(each, machine);
    if (entry)
      build_choice(entry, each, stamping_features(machine));
  }
  return true;
}
