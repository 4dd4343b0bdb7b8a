// What is on the device stays there.
// RUN: %cc %s %libgather %cuda-double/libcuda.so.1 -o %t && env LD_LIBRARY_PATH=%cuda-double %t
#include "test/cuda/on_device.h"

enum { RECORD_BYTES = 1040 };
static GatherStatus status;
static CUstream stream;

// Only the record comes back, and `sizes` numbers before it.
static void call_without_copies(const GatherFunction *function, int count, const DLTensor *inputs,
                                int result_count, DLTensor *results, size_t sizes) {
  take_counts();
  GatherCall call = {count, inputs, result_count, results, .stream = stream};
  expect_at(!gather_entry_call(gather_function_entry(function), &call, &status), __FILE__, __LINE__,
            status.message);
  Counts counts = take_counts();
  EXPECT(counts.uploads == 0 && (size_t)counts.waits == 1 + sizes);
  EXPECT(counts.downloaded_bytes == RECORD_BYTES + sizes * (RECORD_BYTES + sizeof(int64_t)));
}

static DLTensor viewed(DLTensor tensor, int64_t *size, int64_t *stride, uint64_t byte_offset) {
  tensor.shape = size;
  tensor.strides = stride;
  tensor.byte_offset = byte_offset;
  return tensor;
}

static void strided_tensors(void) {
  GatherFunction *take = compiled_take(GATHER_BACKEND_CUDA, "i64");
  DLTensor all[] = {copy_to_gpu(0, VECTOR(10, 11, 12)), copy_to_gpu(0, VECTOR(0, 9, 1, 9, 2)),
                    copy_to_gpu(0, VECTOR(0, 0, 0, 0, 0, 0))};
  int64_t three = 3, two = 2, back = -2;
  DLTensor inputs[] = {all[0], viewed(all[1], &three, &back, 32)},
           result = viewed(all[2], &three, &two, 8);
  call_without_copies(take, 2, inputs, 1, &result, 0);
  EXPECT(holds(all + 2, VECTOR(0, 12, 0, 11, 0, 10)));
  destroy_all(all, 3);
  gather_function_destroy(take);
}

static void nibbles(void) {
  GatherFunction *take = compiled_take(GATHER_BACKEND_CUDA, "i4");
  DLDataType packed = DTYPE(kDLInt, 4), padded = DTYPE(kDLInt, 8);
  DLTensor all[] = {copy_to_gpu(0, TENSOR("\x21\xf3", packed, 4)), copy_to_gpu(0, VECTOR(3, 0, 2)),
                    copy_to_gpu(0, TENSOR("\x77\x77", packed, 4)),
                    copy_to_gpu(0, TENSOR("abc", padded, 3))};
  DLTensor three = viewed(all[2], all[1].shape, NULL, 0);
  call_without_copies(take, 2, all, 1, &three, 0);
  EXPECT(holds(all + 2, TENSOR("\x1f\x73", packed, 4)));
  call_without_copies(take, 2, all, 1, all + 3, 0);
  EXPECT(holds(all + 3, TENSOR("\xff\x01\x03", padded, 3)));
  destroy_all(all, 4);
  gather_function_destroy(take);
}

static void a_sparse_gradient(void) {
  GatherFunction *sparse =
      compiled(GATHER_BACKEND_CUDA,
               "!t = tensor<?xi64>\n"
               "func.func @main(%%x: !t, %%i: !t) -> (!t, !t) {\n"
               "  %%r, %%v = gather.sparse_grad %%x, %%x[%%i] : (!t, !t, !t) -> (!t, !t)\n"
               "  return %%r, %%v : !t, !t\n"
               "}");
  DLTensor all[] = {copy_to_gpu(0, VECTOR(1, 20, 300)),
                    copy_to_gpu(0, VECTOR(2, 0, 2)),
                    {.device = {kDLCUDA}},
                    {.device = {kDLCUDA}}};
  call_without_copies(sparse, 2, all, 2, all + 2, 1);
  EXPECT(holds(all + 2, VECTOR(0, 2)) && holds(all + 3, VECTOR(20, 301)));
  destroy_all(all, 4);
  gather_function_destroy(sparse);
}

static void a_constant(void) {
  GatherFunction *lookup = compiled(
      GATHER_BACKEND_CUDA,
      "!t = tensor<?xi64>\n"
      "func.func @main(%%i: !t) -> !t {\n"
      "  %%c = arith.constant dense<[0, 1, 4, 9, 16, 25, 36, 49, 64, 81]> : tensor<10xi64>\n"
      "  %%0 = gather.take %%c[%%i] : (tensor<10xi64>, !t) -> !t\n"
      "  return %%0 : !t\n"
      "}");
  DLTensor all[] = {copy_to_gpu(0, VECTOR(9, 2)), copy_to_gpu(0, VECTOR(0, 0))};
  take_counts();
  EXPECT(!gather_entry_call(gather_function_entry(lookup), &(GatherCall){1, all, 1, all + 1},
                            &status));
  EXPECT(take_counts().uploaded_bytes == 80);
  call_without_copies(lookup, 1, all, 1, all + 1, 0);
  EXPECT(holds(all + 1, VECTOR(81, 4)));
  destroy_all(all, 2);
  gather_function_destroy(lookup);
}

static void a_pinned_table(void) {
  GatherFunction *take = compiled_take(GATHER_BACKEND_CUDA, "i64");
  int64_t *pinned;
  EXPECT(!cuMemHostAlloc((void **)&pinned, 100 * sizeof *pinned, 0));
  for (int i = 0; i < 100; i++)
    pinned[i] = -i;
  DLTensor all[] = {TENSOR(pinned, I64, 90), copy_to_gpu(0, VECTOR(89, 2)),
                    copy_to_gpu(0, VECTOR(0, 0))};
  all[0].device.device_type = kDLCUDAHost;
  all[0].byte_offset = 10 * sizeof *pinned;
  call_without_copies(take, 2, all, 1, all + 2, 0);
  EXPECT(holds(all + 2, VECTOR(-99, -12)));
  destroy_all(all + 1, 2);
  gather_function_destroy(take);
}

int main(void) {
  push_context(0);
  EXPECT(!cuStreamCreate(&stream, 0));
  strided_tensors();
  nibbles();
  a_sparse_gradient();
  a_constant();
  a_pinned_table();
  // One record is kept for the next call.
  EXPECT(double_counts.live_allocations == 1);
  DLTensor made;
  gather_tensor_create(GATHER_BACKEND_CUDA, I64, 1, (int64_t[]){1LL << 40}, &made, &status);
  EXPECT(is_refusal(&status, GATHER_FAILED, "the GPU is out of memory"));
}
