// Short ways to a function and a tensor, for tests of the C API.
#pragma once

#include "gather/gather.h"
#include "test/support/expect.h"

#include <stdarg.h>

#define DTYPE(kind, width) ((DLDataType){.code = (kind), .bits = (width), .lanes = 1})
// A compact tensor on the host.
#define TENSOR(elements, type, ...)                                                                \
  ((DLTensor){.data = (elements),                                                                  \
              .device = {kDLCPU, 0},                                                               \
              .ndim = sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t),                          \
              .dtype = (type),                                                                     \
              .shape = (int64_t[]){__VA_ARGS__}})

// The test's first argument, or else the CPU.
static inline GatherBackend backend_of_arguments(int argc, char **argv) {
  const char *name = argc > 1 ? argv[1] : "cpu";
  return strcmp(name, "reference") == 0 ? GATHER_BACKEND_REFERENCE
         : strcmp(name, "cuda") == 0    ? GATHER_BACKEND_CUDA
         : strcmp(name, "vulkan") == 0  ? GATHER_BACKEND_VULKAN
                                        : GATHER_BACKEND_CPU;
}

__attribute__((format(printf, 2, 3))) static inline GatherFunction *
compiled(GatherBackend backend, const char *format, ...) {
  char text[4096];
  va_list arguments;
  va_start(arguments, format);
  int size = vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  GatherModule *module;
  GatherFunction *function = NULL;
  GatherStatus status;
  if (!gather_module_parse(text, size, "source", &module, &status))
    gather_function_create(module, &(GatherOptions){.backend = backend}, &function, &status);
  gather_module_destroy(module);
  expect_at(function != NULL, __FILE__, __LINE__, status.message);
  return function;
}

// Takes from a vector, with i64 indices.
static inline GatherFunction *compiled_take(GatherBackend backend, const char *element) {
  return compiled(backend,
                  "!t = tensor<?x%s>\n"
                  "func.func @main(%%x: !t, %%i: tensor<?xi64>) -> !t {\n"
                  "  %%0 = gather.take %%x[%%i] : (!t, tensor<?xi64>) -> !t\n"
                  "  return %%0 : !t\n"
                  "}",
                  element);
}

static inline bool is_refusal(const GatherStatus *status, GatherCode code, const char *message) {
  bool is_so = status->code == code && strstr(status->message, message);
  if (!is_so)
    (void)fprintf(stderr, "got code %d: %s\n", status->code, status->message);
  return is_so;
}
