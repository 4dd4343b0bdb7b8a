// Two GPUs, and contexts that come and go.
// RUN: %cc %s %libgather %cuda-double/libcuda.so.1 -o %t && env LD_LIBRARY_PATH=%cuda-double %t
#include "test/cuda/on_device.h"

static GatherStatus status;
static const GatherEntry *lookup;

static CUdevice current_device(void) {
  CUdevice device;
  return cuCtxGetDevice(&device) ? -1 : device;
}

static void a_call_runs_where_its_tensors_are(int id) {
  CUdevice before = current_device();
  DLTensor indices = copy_to_gpu(id, VECTOR(2, 0)), result = {.device = {kDLCUDA, 0}};
  EXPECT(!gather_entry_call(lookup, &(GatherCall){1, &indices, 1, &result}, &status));
  EXPECT(indices.device.device_id == id && result.device.device_id == id &&
         holds(&result, VECTOR(7, 5)));
  EXPECT(!gather_tensor_copy(&indices, &VECTOR(0, 3), NULL));
  gather_entry_call(lookup, &(GatherCall){1, &indices, 1, &result}, &status);
  EXPECT(is_refusal(&status, GATHER_FAILED, "indices[1] = 3 is not in [0, 3)"));
  gather_tensor_destroy(&indices);
  gather_tensor_destroy(&result);
  EXPECT(current_device() == before);
}

static void mixed_devices_are_refused(void) {
  DLTensor both[] = {copy_to_gpu(0, VECTOR(0)), copy_to_gpu(1, VECTOR(0))}, made;
  GatherRecord *record;
  gather_entry_call(lookup, &(GatherCall){1, both, 1, both + 1}, &status);
  EXPECT(is_refusal(&status, GATHER_FAILED,
                    "result 0 is on GPU 1, but an earlier tensor is on GPU 0"));
  EXPECT(!gather_record_create(1, &record, &status));
  gather_entry_enqueue(lookup, &(GatherCall){1, both, 1, both + 1}, record, &status);
  EXPECT(is_refusal(&status, GATHER_FAILED, "input 0 is on GPU 0, but the record is on GPU 1"));
  gather_record_destroy(record);
  gather_record_create(2, &record, &status);
  EXPECT(!record &&
         is_refusal(&status, GATHER_FAILED, "there is no CUDA device 2; the driver has 2"));
  gather_tensor_create_on((DLDevice){kDLCUDA, 7}, I64, 1, both->shape, &made, &status);
  EXPECT(is_refusal(&status, GATHER_FAILED, "there is no CUDA device 7"));
  destroy_all(both, 2);
}

static void the_current_context_is_the_default(void) {
  DLTensor made;
  push_context(1);
  EXPECT(!gather_tensor_create(GATHER_BACKEND_CUDA, I64, 0, NULL, &made, &status) &&
         made.device.device_id == 1);
  gather_tensor_destroy(&made);
  a_call_runs_where_its_tensors_are(0);
}

int main(void) {
  GatherFunction *function =
      compiled(GATHER_BACKEND_CUDA, "!t = tensor<?xi64>\n"
                                    "func.func @main(%%i: !t) -> !t {\n"
                                    "  %%c = arith.constant dense<[5, 6, 7]> : tensor<3xi64>\n"
                                    "  %%0 = gather.take %%c[%%i] : (tensor<3xi64>, !t) -> !t\n"
                                    "  return %%0 : !t\n"
                                    "}");
  lookup = gather_function_entry(function);
  a_call_runs_where_its_tensors_are(1);
  a_call_runs_where_its_tensors_are(0);
  mixed_devices_are_refused();
  the_current_context_is_the_default();
  for (int id = 0; id < 2; id++) {
    EXPECT(!cuDevicePrimaryCtxReset_v2(id));
    DLTensor result = VECTOR(0);
    EXPECT(!gather_entry_call(lookup, &(GatherCall){1, &VECTOR(1), 1, &result}, &status));
    EXPECT(*(int64_t *)result.data == 6);
  }
  a_call_runs_where_its_tensors_are(0);
  gather_function_destroy(function);
}
