// Under any limit on memory, the library gives its result or says "out of memory".
// UNSUPPORTED: sanitized
// RUN: %cc %s %libgather -o %t && %t 2> %t.said; status=$?; cat %t.said; test $status = 0
// RUN: count 0 < %t.said
#include "test/support/compiled.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MIB = 1 << 20, TABLE_MIB = 24, RAN_OUT = 7 };
static GatherStatus status;
static char *source;
static size_t size;
static GatherModule *module;

// A table of the bytes 0, 1, 2, 3, 0, 1 and so on.
static void write_table(void) {
  FILE *out = open_memstream(&source, &size);
  (void)fprintf(out,
                "!t = tensor<%dxi8>\nfunc.func @main(%%i: tensor<1xi64>) -> tensor<1xi8> {\n"
                "  %%t = arith.constant dense_resource<table> : !t\n"
                "  %%r = gather.take %%t[%%i] : (!t, tensor<1xi64>) -> tensor<1xi8>\n"
                "  return %%r : tensor<1xi8>\n}\n"
                "{-# dialect_resources: { builtin: { table: \"0x01000000",
                TABLE_MIB * MIB);
  for (int i = 0; i < TABLE_MIB * MIB / 4; i++)
    (void)fputs("00010203", out);
  (void)fputs("\" } } #-}", out);
  EXPECT(!fclose(out));
}

// The parser needs far more for each of these than its two characters suggest.
static void write_list(void) {
  enum { COUNT = (1 << 18) + 1 };
  FILE *out = open_memstream(&source, &size);
  (void)fputs("%t = arith.constant dense<[0", out);
  for (int i = 1; i < COUNT; i++)
    (void)fputs(",1", out);
  (void)fprintf(out, "]> : tensor<%dxi8>", COUNT);
  EXPECT(!fclose(out));
}

static bool parse(void) { return !gather_module_parse(source, size, NULL, &module, &status); }

static bool run(void) {
  GatherFunction *function;
  int64_t index = TABLE_MIB * MIB - 1;
  int8_t found = 0;
  if (gather_function_create(module, NULL, &function, &status))
    return false;
  GatherCall call = {1, &TENSOR(&index, DTYPE(kDLInt, 64), 1), 1,
                     &TENSOR(&found, DTYPE(kDLInt, 8), 1)};
  EXPECT(!gather_entry_call(gather_function_entry(function), &call, &status) && found == 3);
  return true;
}

static bool compile(void) {
  GatherBytes object, header;
  return !gather_module_compile(module, NULL, NULL, &object, &header, &status);
}

static void allow_only(rlim_t more_bytes) {
  char pages[64];
  FILE *usage = fopen("/proc/self/statm", "r");
  EXPECT(usage && fgets(pages, sizeof pages, usage) && !fclose(usage));
  rlim_t limit = strtoul(pages, NULL, 10) * getpagesize() + more_bytes;
  EXPECT(!setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit}));
}

// Gives the MiB with which the work first succeeds.
static int least_memory(bool (*work)(void)) {
  for (int mib = 1;; mib += 6) {
    pid_t child = fork();
    if (child == 0) {
      allow_only((rlim_t)mib * MIB);
      if (work())
        _exit(0);
      EXPECT(is_refusal(&status, GATHER_FAILED, "out of memory"));
      gather_module_destroy(module);
      _exit(RAN_OUT);
    }
    int ending;
    EXPECT(waitpid(child, &ending, 0) == child && WIFEXITED(ending));
    if (WEXITSTATUS(ending) == 0)
      return mib;
    EXPECT(WEXITSTATUS(ending) == RAN_OUT && mib < 1000);
  }
}

int main(void) {
  write_list();
  EXPECT(least_memory(parse) > 1);
  write_table();
  EXPECT(least_memory(parse) > TABLE_MIB);
  EXPECT(parse());
  EXPECT(least_memory(compile) > TABLE_MIB);
  // One aligned copy, and the room that compiling any function asks for.
  EXPECT(least_memory(run) < TABLE_MIB * 5 / 2);
}
