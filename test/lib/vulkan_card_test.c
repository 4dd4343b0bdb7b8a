// Vulkan as it is on a card with memory of its own.
// REQUIRES: vulkan
// RUN: mkdir -p %t.d && cd %t.d && %cc -shared -fPIC %S/Inputs/small_card.c -o libvulkan.so.1
// RUN: %cc %s %libgather -L. -l:libvulkan.so.1 -o %t
// RUN: env LD_LIBRARY_PATH=%t.d LSAN_OPTIONS=detect_leaks=0 %t
#include "test/support/compiled.h"

enum { ON_HOST, ON_CARD, COUNT = 3000 };
extern int card_submissions, card_shaders_with_float_controls;
extern uint64_t card_allocated[2];
static GatherStatus status;
static const DLDataType I64 = {kDLInt, 64, 1};

static void many_launches_are_one_submission(void) {
  GatherFunction *step = compiled(GATHER_BACKEND_VULKAN,
                                  "!t = tensor<?xi64>\n"
                                  "func.func @main(%%x: !t) -> !t {\n"
                                  "  %%0 = gather.take %%x[%%x] : (!t, !t) -> !t\n"
                                  "  %%1 = gather.take_grad %%0, %%x[%%x] : (!t, !t, !t) -> !t\n"
                                  "  return %%1 : !t\n"
                                  "}");
  static int64_t values[COUNT] = {1, 2}, out[COUNT];
  GatherCall call = {1, &TENSOR(values, I64, COUNT), 1, &TENSOR(out, I64, COUNT)};
  int before = card_submissions;
  EXPECT(!gather_entry_call(gather_function_entry(step), &call, &status));
  EXPECT(card_submissions == before + 1 && out[0] == COUNT - 2 && out[1] == 2 && out[2] == 0);
  EXPECT(card_shaders_with_float_controls > 2);
  values[77] = -1;
  gather_entry_call(gather_function_entry(step), &call, &status);
  EXPECT(is_refusal(&status, GATHER_FAILED, "source:3:8: indices[77] = -1 is not in [0, 3000)"));
  gather_function_destroy(step);
}

static void byte_offsets_are_followed(void) {
  GatherFunction *take = compiled_take(GATHER_BACKEND_VULKAN, "i64");
  int64_t values[] = {9, 10, 11, 12, 2, 0}, zeros[4] = {0}, three = 3, two = 2;
  DLTensor in, out, host = TENSOR(values, I64, 6), found = TENSOR(zeros, I64, 4);
  EXPECT(!gather_tensor_create(GATHER_BACKEND_VULKAN, I64, 1, host.shape, &in, &status));
  EXPECT(!gather_tensor_create(GATHER_BACKEND_VULKAN, I64, 1, found.shape, &out, &status));
  EXPECT(!gather_tensor_copy(&in, &host, &status) && !gather_tensor_copy(&out, &found, &status));
  DLTensor inputs[] = {in, in}, result = out;
  inputs[0].shape = &three;
  inputs[1].shape = result.shape = &two;
  inputs[0].byte_offset = result.byte_offset = 8;
  inputs[1].byte_offset = 32;
  int before = card_submissions;
  EXPECT(!gather_entry_call(gather_function_entry(take), &(GatherCall){2, inputs, 1, &result},
                            &status));
  EXPECT(card_submissions == before + 1 && !gather_tensor_copy(&found, &out, &status));
  EXPECT(zeros[0] == 0 && zeros[1] == 12 && zeros[2] == 10 && zeros[3] == 0);
  gather_tensor_destroy(&in);
  gather_tensor_destroy(&out);
  gather_function_destroy(take);
}

// Until one is refused.
static int create_all(int64_t count, const char *refusal) {
  DLTensor all[64];
  int made = 0;
  while (made < 64 &&
         !gather_tensor_create(GATHER_BACKEND_VULKAN, I64, 1, &count, &all[made], &status))
    made++;
  EXPECT(is_refusal(&status, GATHER_FAILED, refusal));
  for (int i = 0; i < made; i++)
    gather_tensor_destroy(&all[i]);
  return made;
}

int main(void) {
  many_launches_are_one_submission();
  byte_offsets_are_followed();
  // Only one buffer for staging is the host's.
  EXPECT(card_allocated[ON_HOST] == 1 << 20 && card_allocated[ON_CARD] > COUNT * sizeof(int64_t));
  EXPECT(create_all(3 << 17, "is out of memory for 3145728 bytes") == 3);
  EXPECT(create_all(1, "past the limit of 40 allocations") > 35);
}
