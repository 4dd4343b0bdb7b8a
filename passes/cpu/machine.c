#include "passes/cpu/machine.h"

#include "passes/cpu/shim.h"

#include <llvm-c/Core.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

// A larger last level is shared by more cores than one call can count on.
enum { MOST_CACHE_BYTES = 32 << 20 };

static void initialise_targets(void) {
  LLVMInitializeAllTargetInfos();
  LLVMInitializeAllTargets();
  LLVMInitializeAllTargetMCs();
  LLVMInitializeAllAsmPrinters();
  LLVMInitializeAllAsmParsers();
}

static void take_message(char *to, size_t size, char *message) {
  (void)snprintf(to, size, "%s", message);
  LLVMDisposeMessage(message);
}

static bool starts_with(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0;
}

static bool has(const Machine *machine, const char *feature) {
  return shim_processor_has(machine->triple, machine->cpu, machine->features, feature) == 1;
}

// Zen 4's is slower than scalar loads. So are Intel's, under the microcode that closes Gather Data
// Sampling.
static bool has_slow_gather(const char *cpu) {
  static const char *const STARTS[] = {"skylake",   "cascadelake", "cooperlake", "icelake",
                                       "tigerlake", "rocketlake",  "znver4"};
  for (int i = 0; i < COUNT_OF(STARTS); i++)
    if (starts_with(cpu, STARTS[i]))
      return true;
  return false;
}

bool machine_describe(const char *triple, const char *cpu, Machine *machine, Error *error) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, initialise_targets);
  take_message(machine->triple, sizeof machine->triple,
               *triple ? LLVMNormalizeTargetTriple(triple) : LLVMGetDefaultTargetTriple());
  bool is_x86 = starts_with(machine->triple, "x86_64-"), is_native = strcmp(cpu, "native") == 0;
  if (!is_x86 && !starts_with(machine->triple, "aarch64-"))
    return FAIL(error, "cannot compile for %s: the triple must be for x86_64 or aarch64",
                machine->triple);
  if (is_native && *triple)
    return FAIL(error, "the native processor goes only with the host's own triple");
  machine->features[0] = '\0';
  if (is_native) {
    take_message(machine->cpu, sizeof machine->cpu, LLVMGetHostCPUName());
    take_message(machine->features, sizeof machine->features, LLVMGetHostCPUFeatures());
  } else {
    (void)snprintf(machine->cpu, sizeof machine->cpu, "%s",
                   strcmp(cpu, "portable") != 0 ? cpu
                   : is_x86                     ? "x86-64"
                                                : "generic");
  }
  int is_64_bit = shim_processor_has(machine->triple, machine->cpu, machine->features, "64bit");
  if (is_64_bit < 0 || (is_x86 && !is_64_bit))
    return FAIL(error, "LLVM knows no processor '%s' for %s", cpu, machine->triple);
  bool has_avx512 = has(machine, "avx512bw") && has(machine, "avx512vl");
  int64_t cache = is_native ? sysconf(_SC_LEVEL3_CACHE_SIZE) : 0;
  machine->processor = (Processor){
      .vector_bytes = has_avx512             ? 64
                      : has(machine, "avx2") ? 32
                                             : 16,
      .has_avx2 = has(machine, "avx2"),
      .has_avx512 = has_avx512,
      .has_slow_gather = has_slow_gather(machine->cpu),
      .is_amd = starts_with(machine->cpu, "znver"),
      .widens_halves = !is_x86 || has(machine, "f16c"),
      .has_streaming_stores = is_x86,
      .cache_bytes = cache > 0 ? min64(cache, MOST_CACHE_BYTES) : MOST_CACHE_BYTES,
  };
  return true;
}
