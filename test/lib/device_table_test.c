// A strided table on a device is read where it lies.
// REQUIRES: vulkan
// RUN: %cc %s %libgather -o %t && env LD_LIBRARY_PATH=%cuda-double LSAN_OPTIONS=detect_leaks=0 %t
#include "gather/gather.h"
#include "test/support/expect.h"

enum { ROWS = 6, COLUMNS = 16, COUNT = 3 };

static const char SOURCE[] =
    "!t = tensor<?x?xf32>\n"
    "func.func @main(%t: !t, %i: tensor<3x1xi64>) -> (!t, !t) {\n"
    "  %0 = gather.nd %t[%i] wrap_negative : (!t, tensor<3x1xi64>) -> !t\n"
    "  %1 = gather.bag sum %t[%i] wrap_negative : (!t, tensor<3x1xi64>) -> !t\n"
    "  return %0, %1 : !t, !t\n"
    "}";

typedef struct {
  int64_t first, shape[2], strides[2];
} View;

// Element n of the memory holds n.
static void expect_rows(const GatherEntry *entry, DLTensor memory, View view) {
  int64_t ids[COUNT] = {2, -1, 0}, ids_shape[] = {COUNT, 1};
  DLTensor inputs[] = {memory, {ids, {kDLCPU, 0}, 2, {kDLInt, 64, 1}, ids_shape}}, results[2] = {0};
  inputs[0].shape = view.shape;
  inputs[0].strides = view.strides;
  inputs[0].byte_offset = view.first * sizeof(float);
  EXPECT(!gather_entry_call(entry, &(GatherCall){2, inputs, 2, results}, NULL));
  for (int which = 0; which < 2; which++) {
    const float *found = results[which].data;
    for (int i = 0; i < COUNT; i++)
      for (int64_t column = 0, row = ids[i] < 0 ? view.shape[0] - 1 : ids[i];
           column < view.shape[1]; column++)
        EXPECT((int64_t)*found++ == view.first + row * view.strides[0] + column * view.strides[1]);
    gather_tensor_destroy(&results[which]);
  }
}

static void test(GatherModule *module, GatherBackend backend) {
  static const View VIEWS[] = {
      {.first = 0, .shape = {ROWS, 8}, .strides = {COLUMNS, 1}},
      {.first = 4, .shape = {ROWS, 8}, .strides = {COLUMNS, 1}},
      {.first = 3, .shape = {3, 8}, .strides = {2L * COLUMNS, 1}},
      {.first = 0, .shape = {COLUMNS, ROWS}, .strides = {1, COLUMNS}},
      {.first = ROWS * COLUMNS - 1, .shape = {ROWS, 5}, .strides = {-COLUMNS, -3}},
      // No copy of this one would fit anywhere.
      {.first = COLUMNS, .shape = {1L << 40, COLUMNS}, .strides = {0, 1}},
  };
  float values[ROWS * COLUMNS];
  int64_t shape[] = {ROWS, COLUMNS};
  for (int i = 0; i < ROWS * COLUMNS; i++)
    values[i] = (float)i;
  DLTensor host = {values, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape}, memory;
  GatherFunction *function;
  EXPECT(!gather_function_create(module, &(GatherOptions){.backend = backend}, &function, NULL));
  EXPECT(!gather_tensor_create(backend, host.dtype, 2, shape, &memory, NULL));
  EXPECT(!gather_tensor_copy(&memory, &host, NULL));
  for (size_t i = 0; i < sizeof VIEWS / sizeof *VIEWS; i++)
    expect_rows(gather_function_entry(function), memory, VIEWS[i]);
  gather_tensor_destroy(&memory);
  gather_function_destroy(function);
}

int main(void) {
  GatherModule *module;
  EXPECT(!gather_module_parse(SOURCE, sizeof SOURCE - 1, "source", &module, NULL));
  test(module, GATHER_BACKEND_CPU);
  test(module, GATHER_BACKEND_CUDA);
  test(module, GATHER_BACKEND_VULKAN);
  gather_module_destroy(module);
}
