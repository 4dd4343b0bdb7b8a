// Tensors that are on the device stay there, and the work goes on the caller's stream.
// RUN: %cc %s %libgather %cuda-double/libcuda.so.1 -o %t && env LD_LIBRARY_PATH=%cuda-double %t
#include "gather/gather.h"
#include "test/support/expect.h"

extern int double_uploads, double_live_allocations;
extern void *double_last_stream;

static const char SOURCE[] = "!t = tensor<?xi64>\n"
                             "func.func @main(%x: !t) -> !t {\n"
                             "  %0 = gather.take %x[%x] : (!t, !t) -> !t\n"
                             "  %1 = gather.take_grad %0, %x[%x] : (!t, !t, !t) -> !t\n"
                             "  return %1 : !t\n"
                             "}";

int main(void) {
  GatherModule *module;
  GatherFunction *function;
  GatherStatus status;
  EXPECT(!gather_module_parse(SOURCE, sizeof SOURCE - 1, "source", &module, NULL));
  EXPECT(!gather_function_create(module, &(GatherOptions){.backend = GATHER_BACKEND_CUDA},
                                 &function, NULL));
  int64_t values[] = {2, 2, 1}, count = 3;
  DLTensor host = {values, {kDLCPU, 0}, 1, {kDLInt, 64, 1}, &count}, input, result;
  EXPECT(!gather_tensor_create(GATHER_BACKEND_CUDA, host.dtype, 1, &count, &input, NULL));
  EXPECT(!gather_tensor_create(GATHER_BACKEND_CUDA, host.dtype, 1, &count, &result, NULL));
  EXPECT(!gather_tensor_copy(&input, &host, NULL));

  int uploads = double_uploads;
  GatherCall call = {1, &input, 1, &result, .stream = &uploads};
  EXPECT(!gather_entry_call(gather_function_entry(function), &call, NULL));
  EXPECT(double_uploads == uploads && double_last_stream == call.stream);
  EXPECT(!gather_tensor_copy(&host, &result, NULL));
  EXPECT(values[0] == 0 && values[1] == 2 && values[2] == 2);

  values[1] = 3;
  EXPECT(!gather_tensor_copy(&input, &host, NULL));
  EXPECT(gather_entry_call(gather_function_entry(function), &call, &status) == GATHER_FAILED);
  EXPECT(strstr(status.message, "indices[1] = 3 is not in [0, 3)"));

  gather_tensor_destroy(&input);
  gather_tensor_destroy(&result);
  EXPECT(double_live_allocations == 0);
  count = (int64_t)1 << 40;
  EXPECT(gather_tensor_create(GATHER_BACKEND_CUDA, host.dtype, 1, &count, &input, &status));
  EXPECT(strstr(status.message, "the GPU is out of memory"));
  gather_function_destroy(function);
  gather_module_destroy(module);
}
