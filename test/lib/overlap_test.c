// A result may share no memory with what a call reads, or with another result.
// RUN: %cc %s %libgather -o %t && %t cpu && %t reference
// RUN: env LD_LIBRARY_PATH=%cuda-double %t cuda
// RUN: %if vulkan %{ env LSAN_OPTIONS=detect_leaks=0 %t vulkan %}
#include "test/support/compiled.h"

#define I64 DTYPE(kDLInt, 64)

static GatherBackend backend;
static GatherStatus status;

static void a_gradient_may_replace_its_data(void) {
  GatherFunction *function =
      compiled(backend, "!t = tensor<?xi64>\n"
                        "func.func @main(%%g: !t, %%x: !t, %%i: !t) -> (!t, !t) {\n"
                        "  %%0 = gather.take_grad %%g, %%x[%%i] : (!t, !t, !t) -> !t\n"
                        "  return %%0, %%g : !t, !t\n"
                        "}");
  int64_t memory[] = {5, 6, /* data */ 9, 9, 9, /* indices */ 2, 2, /* spare */ 0, 0};
  DLTensor inputs[] = {TENSOR(memory, I64, 2), TENSOR(memory + 2, I64, 3),
                       TENSOR(memory + 5, I64, 2)};
  DLTensor results[] = {inputs[1], TENSOR(memory + 7, I64, 2)};
  GatherCall call = {3, inputs, 2, results};
  EXPECT(!gather_function_check(function, &call, &status));
  EXPECT(!memcmp(memory, (int64_t[]){5, 6, 0, 0, 11, 2, 2, 5, 6}, sizeof memory));

  results[0].byte_offset = sizeof *memory;
  gather_function_check(function, &call, &status);
  EXPECT(is_refusal(&status, GATHER_FAILED, "result 0 overlaps input 2, whose elements are read"));
  results[0].byte_offset = 0;
  results[1].data = memory + 3;
  gather_function_check(function, &call, &status);
  EXPECT(is_refusal(&status, GATHER_FAILED, "results 0 and 1 overlap"));
  gather_function_destroy(function);
}

static void resident_tensors_overlap_only_themselves(void) {
  GatherFunction *function = compiled_take(backend, "i64");
  static int64_t zeros[1000];
  DLTensor host = TENSOR(zeros, I64, 1000), made[2];
  for (int i = 0; i < 2; i++) {
    EXPECT(!gather_tensor_create(backend, I64, 1, host.shape, &made[i], &status));
    EXPECT(!gather_tensor_copy(&made[i], &host, &status));
  }
  DLTensor inputs[] = {made[0], made[0]};
  const GatherEntry *entry = gather_function_entry(function);
  EXPECT(!gather_entry_call(entry, &(GatherCall){2, inputs, 1, &made[1]}, &status));
  gather_entry_call(entry, &(GatherCall){2, inputs, 1, &made[0]}, &status);
  EXPECT(is_refusal(&status, GATHER_FAILED, "result 0 overlaps input 0"));
  gather_tensor_destroy(&made[0]);
  gather_tensor_destroy(&made[1]);
  gather_function_destroy(function);
}

enum { BYTES = 128, MOST_SIZE = 3, MOST_STRIDE = 9 };

static int random_below(int limit) {
  static uint64_t state;
  state = state * UINT64_C(6364136223846793005) + 1;
  return (int)((state >> 33) % limit);
}

// Marks the halves of bytes that the view covers, and gives whether one was marked already.
static bool place_at_random(DLTensor *view, char mark, char *marks) {
  bool meets = false;
  int halves = view->dtype.bits / 4;
  view->byte_offset = BYTES / 2 - random_below(8);
  for (int d = 0; d < 2; d++)
    view->strides[d] = random_below(2 * MOST_STRIDE + 1) - MOST_STRIDE;
  for (int64_t i = 0; i < view->shape[0] * view->shape[1] * halves; i++) {
    int64_t row = i / halves / view->shape[1], column = i / halves % view->shape[1];
    char *at = &marks[2 * (int64_t)view->byte_offset + i % halves +
                      (row * view->strides[0] + column * view->strides[1]) * halves];
    meets |= *at && *at != mark;
    *at = mark;
  }
  return meets;
}

static void views_are_refused_only_if_they_meet(void) {
  GatherFunction *function =
      compiled(backend, "!t = tensor<?x?xui4>\n"
                        "func.func @main(%%x: !t) -> !t { return %%x : !t }");
  int refusals = 0, rounds = backend == GATHER_BACKEND_CPU ? 20000 : 200;
  for (int round = 0; round < rounds; round++) {
    char memory[BYTES] = {0}, marks[2 * BYTES] = {0};
    DLTensor views[2];
    int64_t shape[] = {1 + random_below(MOST_SIZE), 1 + random_below(MOST_SIZE)}, strides[2][2];
    for (int i = 0; i < 2; i++)
      views[i] = (DLTensor){memory, {kDLCPU, 0}, 2, DTYPE(kDLUInt, 4 << random_below(2)),
                            shape,  strides[i]};
    place_at_random(&views[0], 'a', marks);
    bool meet = place_at_random(&views[1], 'b', marks);
    gather_entry_call(gather_function_entry(function), &(GatherCall){1, views, 1, views + 1},
                      &status);
    EXPECT(meet ? is_refusal(&status, GATHER_FAILED, "overlaps") : status.code == GATHER_OK);
    refusals += meet;
  }
  EXPECT(refusals > rounds / 10 && refusals < rounds - rounds / 10);
  gather_function_destroy(function);
}

static void columns_of_one_matrix_do_not_overlap(void) {
  GatherFunction *function = compiled_take(backend, "i64");
  int64_t rows[3][3] = {{10, 2, 0}, {11, 0, 0}, {12, 1, 0}}, three = 3;
  DLTensor columns[3];
  for (int i = 0; i < 3; i++)
    columns[i] = (DLTensor){&rows[0][i], {kDLCPU, 0}, 1, I64, &three, &three};
  EXPECT(!gather_function_check(function, &(GatherCall){2, columns, 1, columns + 2}, &status));
  EXPECT(rows[0][2] == 12 && rows[1][2] == 10 && rows[2][2] == 11);
  gather_function_destroy(function);
}

int main(int argc, char **argv) {
  backend = backend_of_arguments(argc, argv);
  a_gradient_may_replace_its_data();
  resident_tensors_overlap_only_themselves();
  views_are_refused_only_if_they_meet();
  columns_of_one_matrix_do_not_overlap();
}
