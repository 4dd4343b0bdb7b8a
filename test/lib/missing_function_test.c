// A function that the JIT cannot find is named, and nothing is printed.
// UNSUPPORTED: sanitized
// RUN: %cc %s -rdynamic %libgather -o %t && %t 2> %t.said && count 0 < %t.said
#include "test/support/compiled.h"

// As in a process whose libraries have none of them.
void *dlsym(void *library, const char *name) {
  (void)library, (void)name;
  return NULL;
}

int main(void) {
  static const char SOURCE[] = "func.func @main(%x: f64) -> f64 {\n"
                               "  %0 = math.sin %x : f64\n  return %0 : f64\n}";
  GatherModule *module;
  GatherFunction *function;
  GatherStatus status;
  EXPECT(!gather_module_parse(SOURCE, sizeof SOURCE - 1, NULL, &module, NULL));
  gather_function_create(module, NULL, &function, &status);
  EXPECT(is_refusal(&status, GATHER_FAILED, "needs the function 'sin', which no loaded library"));
  gather_module_destroy(module);
}
