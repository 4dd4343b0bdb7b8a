#include "lib/compiler/jit.h"

#include "lib/compiler/headroom.h"
#include "lib/compiler/object.h"
#include "lib/runtime/hooks.h"

#include <dlfcn.h>
#include <llvm-c/Core.h>
#include <string.h>

// The hooks go by address, and dlsym searches this library's own dependencies. So each is found
// however the library was loaded. Zero if there is none.
static uintptr_t find_symbol(const Jit *jit, const char *symbol) {
#define QUOTED(name) #name
#define MATCH(result, name, parameters)                                                            \
  if (strcmp(symbol, QUOTED(name)) == 0)                                                           \
    return (uintptr_t)(name);
  HOOKS(MATCH)
  const void *constant = held_constants_find(jit->constants, symbol);
  return (uintptr_t)(constant ? constant : dlsym(RTLD_DEFAULT, symbol));
}

static LLVMErrorRef define_symbol(const Jit *jit, LLVMOrcJITDylibRef library,
                                  LLVMOrcSymbolStringPoolEntryRef name) {
  LLVMOrcCSymbolMapPair pair = {
      .Name = name,
      .Sym = {.Address = find_symbol(jit, LLVMOrcSymbolStringPoolEntryStr(name)),
              .Flags = {.GenericFlags = LLVMJITSymbolGenericFlagsExported}}};
  if (!pair.Sym.Address) {
    Text text = {0};
    text_append(&text, "the compiled code needs the function '%s', which no loaded library has",
                LLVMOrcSymbolStringPoolEntryStr(name));
    return LLVMCreateStringError(text.chars);
  }
  LLVMOrcRetainSymbolStringPoolEntry(name);
  return LLVMOrcJITDylibDefine(library, LLVMOrcAbsoluteSymbols(&pair, 1));
}

static LLVMErrorRef define_symbols(LLVMOrcDefinitionGeneratorRef generator, void *jit,
                                   LLVMOrcLookupStateRef *state, LLVMOrcLookupKind kind,
                                   LLVMOrcJITDylibRef library, LLVMOrcJITDylibLookupFlags flags,
                                   LLVMOrcCLookupSet wanted, size_t count) {
  (void)generator, (void)state, (void)kind, (void)flags;
  LLVMErrorRef problem = NULL;
  for (size_t i = 0; !problem && i < count; i++)
    if (wanted[i].LookupFlags == LLVMOrcSymbolLookupFlagsRequiredSymbol)
      problem = define_symbol(jit, library, wanted[i].Name);
  return problem;
}

static void hear_from_linker(void *error, LLVMErrorRef problem) { llvm_succeeded(problem, error); }

bool jit_link(Jit *jit, LLVMMemoryBufferRef object, Error *error) {
  LLVMOrcLLJITRef linker;
  if (!headroom_to_link(LLVMGetBufferSize(object), error) ||
      !llvm_succeeded(LLVMOrcCreateLLJIT(&linker, NULL), error)) {
    LLVMDisposeMemoryBuffer(object);
    return false;
  }
  LLVMOrcJITDylibRef library = LLVMOrcLLJITGetMainJITDylib(linker);
  LLVMOrcExecutorAddress address = 0;
  LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(linker), hear_from_linker,
                                          error);
  LLVMOrcJITDylibAddGenerator(
      library, LLVMOrcCreateCustomCAPIDefinitionGenerator(define_symbols, jit, NULL));
  bool ok = llvm_succeeded(LLVMOrcLLJITAddObjectFile(linker, library, object), error) &&
            llvm_succeeded(LLVMOrcLLJITLookup(linker, &address, "entry_run"), error);
  // Only now, since a linker that ran out of memory halfway cannot be disposed of.
  jit->linker = linker;
  memcpy((void *)&jit->run, &address, sizeof address);
  return ok;
}

void jit_destroy(Jit *jit) {
  if (jit->linker)
    LLVMConsumeError(LLVMOrcDisposeLLJIT(jit->linker));
  held_constants_destroy(jit->constants);
}
