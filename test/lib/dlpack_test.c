// The forms in which DLPack lets a tensor come.
// RUN: %cc %s %libgather -o %t && %t cpu && %t reference
// RUN: env LD_LIBRARY_PATH=%cuda-double %t cuda
// RUN: %if vulkan %{ env LSAN_OPTIONS=detect_leaks=0 %t vulkan %}
#include "test/support/compiled.h"

enum { BOOL = 6, FLOAT6_E2M3 = 15, FLOAT6_E3M2 = 16, FLOAT4 = 17, COUNT = 7 };
static int64_t ids[COUNT] = {6, 0, 3, 3, 5, 1, 2};
static GatherBackend backend;
static GatherStatus status;

static int bit_at(const void *bytes, int64_t position) {
  return ((const unsigned char *)bytes)[position / 8] >> position % 8 & 1;
}

static void fill(unsigned char *bytes, int count) {
  for (int i = 0; i < count; i++)
    bytes[i] = (unsigned char)(i * 167 + 45);
}

static void expect_compact_strides(const DLTensor *tensor) {
  int64_t stride = 1;
  for (int d = tensor->ndim; d-- > 0; stride *= tensor->shape[d])
    EXPECT(tensor->strides && tensor->strides[d] == stride);
}

static void packed_elements_are_gathered(const char *element, DLDataType dtype) {
  GatherFunction *function = compiled_take(backend, element);
  const GatherEntry *entry = gather_function_entry(function);
  int64_t bits = dtype.bits;
  unsigned char table[32], out[32];
  fill(table, sizeof table);
  DLTensor inputs[] = {TENSOR(table, dtype, COUNT), TENSOR(ids, DTYPE(kDLInt, 64), COUNT)};
  DLTensor result = TENSOR(out, dtype, COUNT);
  GatherCall call = {2, inputs, 1, &result};
  for (int64_t from = -2; from <= 2; from++)
    for (int64_t to = 1; to <= 3; to += 2) {
      inputs[0].byte_offset = 16;
      inputs[0].strides = &from;
      result.strides = &to;
      memset(out, 0xa5, sizeof out);
      EXPECT(!gather_function_check(function, &call, &status));
      for (int64_t at = 0; at < 8 * (int64_t)sizeof out; at++) {
        int64_t i = at / bits / to;
        bool is_written = at / bits % to == 0 && i < COUNT;
        EXPECT(bit_at(out, at) == (is_written
                                       ? bit_at(table, 128 + ids[i] * from * bits + at % bits)
                                       : bit_at("\xa5", at % 8)));
      }
    }

  // A created result keeps the signature's type, with an element in each byte.
  inputs[0] = TENSOR(table, dtype, COUNT);
  result = (DLTensor){0};
  EXPECT(!gather_entry_call(entry, &call, &status));
  EXPECT(result.dtype.bits == 8 && result.dtype.code == entry->signature.results[0].dtype.code);
  for (int64_t at = 0; at < COUNT * bits; at++)
    EXPECT(bit_at(result.data, at / bits * 8 + at % bits) ==
           bit_at(table, ids[at / bits] * bits + at % bits));
  gather_tensor_destroy(&result);

  EXPECT(!gather_op_evaluate(&(GatherOpInfo){.name = "gather.take"}, 2, inputs, &result, &status));
  EXPECT(result.dtype.bits == bits && result.dtype.code == dtype.code);
  for (int64_t at = 0; at < COUNT * bits; at++)
    EXPECT(bit_at(result.data, at) == bit_at(table, ids[at / bits] * bits + at % bits));
  gather_tensor_destroy(&result);
  gather_function_destroy(function);
}

static void packed_integers_have_signs(void) {
  GatherFunction *function =
      compiled(backend, "func.func @main(%%x: tensor<4xi8>, %%i: tensor<2xi4>) -> tensor<2xi8> {\n"
                        "  %%0 = gather.take %%x[%%i] wrap_negative\n"
                        "      : (tensor<4xi8>, tensor<2xi4>) -> tensor<2xi8>\n"
                        "  return %%0 : tensor<2xi8>\n"
                        "}");
  int8_t table[] = {10, 11, 12, 13}, out[2];
  unsigned char minus_one_and_two = 0x2f;
  DLTensor inputs[] = {TENSOR(table, DTYPE(kDLInt, 8), 4),
                       TENSOR(&minus_one_and_two, DTYPE(kDLInt, 4), 2)};
  GatherCall call = {2, inputs, 1, &TENSOR(out, DTYPE(kDLInt, 8), 2)};
  EXPECT(!gather_function_check(function, &call, &status) && out[0] == 13 && out[1] == 12);
  gather_function_destroy(function);
}

static void another_packed_type_is_refused(const char *element, DLDataType dtype,
                                           const char *message) {
  GatherFunction *function = compiled_take(backend, element);
  char table[16] = {0};
  DLTensor inputs[] = {TENSOR(table, dtype, COUNT), TENSOR(ids, DTYPE(kDLInt, 64), COUNT)};
  gather_entry_call(gather_function_entry(function), &(GatherCall){2, inputs, 1, &(DLTensor){0}},
                    &status);
  EXPECT(is_refusal(&status, GATHER_FAILED, message));
  gather_function_destroy(function);
}

static void packed_tensors_are_created_and_copied(DLDataType dtype, int64_t count) {
  static unsigned char from[4096], to[4096];
  fill(from, sizeof from);
  memset(to, 0xff, sizeof to);
  DLTensor first, second;
  EXPECT(!gather_tensor_create(backend, dtype, 1, &count, &first, &status));
  EXPECT(!gather_tensor_create(backend, dtype, 1, &count, &second, &status));
  EXPECT(!gather_tensor_copy(&first, &TENSOR(from, dtype, count), &status));
  EXPECT(!gather_tensor_copy(&second, &TENSOR(to, dtype, count), &status));
  EXPECT(!gather_tensor_copy(&TENSOR(to, dtype, count), &first, &status));
  for (int64_t at = 0; at < 8 * (int64_t)sizeof to; at++)
    EXPECT(bit_at(to, at) == (at < count * dtype.bits * dtype.lanes ? bit_at(from, at) : 1));
  gather_tensor_destroy(&first);
  gather_tensor_destroy(&second);
}

static void created_tensors_have_strides(void) {
  static const char SOURCE[] = "!t = tensor<2x3x4xf32>\n"
                               "func.func @main(%x: !t) -> !t { return %x : !t }";
  GatherModule *module;
  GatherFunction *function = compiled(backend, "%s", SOURCE);
  DLTensor made[5] = {0};
  EXPECT(!gather_module_parse(SOURCE, sizeof SOURCE - 1, NULL, &module, &status));
  EXPECT(!gather_module_make_inputs(module, NULL, 0, made, &status));
  const GatherEntry *entry = gather_function_entry(function);
  EXPECT(!gather_entry_call(entry, &(GatherCall){1, made, 1, made + 1}, &status));
  EXPECT(!gather_entry_shapes(entry, &(GatherCall){1, made, 1, made + 2}, &status));
  EXPECT(!gather_tensor_create(backend, made->dtype, 3, made->shape, made + 3, &status));
  DLTensor operands[] = {made[0], TENSOR(ids + 1, DTYPE(kDLInt, 64), 1)};
  EXPECT(!gather_op_evaluate(&(GatherOpInfo){.name = "gather.take"}, 2, operands, made + 4, NULL));
  for (int i = 0; i < 5; i++) {
    EXPECT(made[i].ndim == 3);
    expect_compact_strides(&made[i]);
    gather_tensor_destroy(&made[i]);
  }
  gather_function_destroy(function);
  gather_module_destroy(module);
}

static void the_host_reaches(DLDeviceType kind) {
  GatherFunction *function = compiled_take(backend, "i64");
  int64_t out[COUNT] = {0}, copy[COUNT] = {0}, expected[] = {2, 6, 3, 3, 1, 0, 3};
  DLTensor input = TENSOR(ids, DTYPE(kDLInt, 64), COUNT), result = input;
  result.data = out;
  input.device.device_type = result.device.device_type = kind;
  DLTensor inputs[] = {input, input}, evaluated;
  EXPECT(!gather_function_check(function, &(GatherCall){2, inputs, 1, &result}, &status));
  EXPECT(!gather_op_evaluate(&(GatherOpInfo){.name = "gather.take"}, 2, inputs, &evaluated, NULL));
  input.data = copy;
  EXPECT(!gather_tensor_copy(&input, &result, &status));
  EXPECT(!memcmp(copy, expected, sizeof out) && !memcmp(evaluated.data, expected, sizeof out));
  gather_tensor_destroy(&evaluated);
  gather_function_destroy(function);
}

static void impossible_tensors_are_refused(void) {
  DLTensor made, good = TENSOR(ids, DTYPE(kDLInt, 64), 3), bad = good;
  gather_tensor_create(backend, (DLDataType){kDLFloat, 32, 0}, 1, good.shape, &made, &status);
  EXPECT(is_refusal(&status, GATHER_FAILED, "cannot have 32 bits and 0 lanes"));
  bad.strides = (int64_t[]){INT64_MIN};
  gather_tensor_copy(&good, &bad, &status);
  EXPECT(is_refusal(&status, GATHER_FAILED, "of dimension 0 overflows"));
  gather_tensor_copy(&good, &TENSOR(NULL, good.dtype, 3), &status);
  EXPECT(is_refusal(&status, GATHER_FAILED, "data is null"));
  if (backend != GATHER_BACKEND_VULKAN)
    return;
  EXPECT(!gather_tensor_create(backend, good.dtype, 1, good.shape, &made, &status));
  made.byte_offset = 1 << 20;
  gather_tensor_copy(&good, &made, &status);
  EXPECT(is_refusal(&status, GATHER_FAILED, "from byte 1048576 on, in a buffer of only"));
  gather_tensor_destroy(&made);
}

int main(int argc, char **argv) {
  backend = backend_of_arguments(argc, argv);
  packed_elements_are_gathered("i4", DTYPE(kDLInt, 4));
  packed_elements_are_gathered("ui4", DTYPE(kDLUInt, 4));
  packed_elements_are_gathered("ui3", DTYPE(kDLUInt, 3));
  packed_elements_are_gathered("i1", DTYPE(BOOL, 1));
  packed_elements_are_gathered("!quant.uniform<i4:f32, 0.5>", DTYPE(kDLInt, 4));
  packed_elements_are_gathered("f4E2M1FN", DTYPE(FLOAT4, 4));
  packed_elements_are_gathered("f6E2M3FN", DTYPE(FLOAT6_E2M3, 6));
  packed_elements_are_gathered("f6E3M2FN", DTYPE(FLOAT6_E3M2, 6));
  packed_integers_have_signs();
  another_packed_type_is_refused("f6E2M3FN", DTYPE(FLOAT6_E3M2, 6), "but got float6_e3m2fn[7]");
  another_packed_type_is_refused("f4E2M1FN", DTYPE(FLOAT4, 8), "but got 8-bit float4_e2m1fn[7]");
  another_packed_type_is_refused("i4", DTYPE(kDLUInt, 4), "but got uint4[7]");
  another_packed_type_is_refused("i8", DTYPE(kDLInt, 4), "but got int4[7]");
  packed_tensors_are_created_and_copied(DTYPE(FLOAT4, 4), 4096);
  packed_tensors_are_created_and_copied(DTYPE(FLOAT6_E2M3, 6), 4095);
  packed_tensors_are_created_and_copied((DLDataType){kDLInt, 4, 3}, 333);
  created_tensors_have_strides();
  the_host_reaches(kDLCUDAHost);
  the_host_reaches(kDLROCMHost);
  if (backend != GATHER_BACKEND_CUDA)
    the_host_reaches(kDLCUDAManaged);
  impossible_tensors_are_refused();
}
