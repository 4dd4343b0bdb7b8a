// A prepared call is an ordinary call on other memory.
// RUN: %cc %s %libgather -o %t && %t cpu && %t reference
// RUN: env LD_LIBRARY_PATH=%cuda-double %t cuda
#include "test/support/compiled.h"

#define I64 DTYPE(kDLInt, 64)

static GatherBackend backend;
static GatherStatus status;

// Nothing that it is given outlives this, and no tensor has data.
static GatherPrepared *prepare_take(const GatherFunction *take, int64_t stride) {
  DLTensor inputs[] = {TENSOR(NULL, I64, 3), TENSOR(NULL, I64, 2)}, result = TENSOR(NULL, I64, 2);
  inputs[0].strides = &stride;
  GatherPrepared *prepared;
  EXPECT(!gather_entry_prepare(gather_function_entry(take), &(GatherCall){2, inputs, 1, &result},
                               &prepared, &status));
  return prepared;
}

static void each_call_has_its_own_memory(const GatherFunction *take) {
  GatherPrepared *prepared = prepare_take(take, 1), *strided = prepare_take(take, 2);
  int64_t table[] = {10, 11, 12, 13, 14}, ids[] = {2, 0, 1}, rows[3] = {0};
  EXPECT(!gather_prepared_call(prepared, (void *[]){table, ids, rows}, &status));
  EXPECT(!memcmp(rows, (int64_t[]){12, 10, 0}, sizeof rows));
  EXPECT(!gather_prepared_call(prepared, (void *[]){table + 2, ids + 1, rows + 1}, NULL));
  EXPECT(!memcmp(rows, (int64_t[]){12, 12, 13}, sizeof rows));
  EXPECT(!gather_prepared_call(strided, (void *[]){table, ids, rows}, &status));
  EXPECT(!memcmp(rows, (int64_t[]){14, 10, 13}, sizeof rows));

  char misaligned[1 + sizeof ids];
  memcpy(misaligned + 1, ids, sizeof ids);
  EXPECT(!gather_prepared_call(prepared, (void *[]){table, misaligned + 1, rows}, &status));
  EXPECT(rows[0] == 12 && rows[1] == 10);
  gather_prepared_destroy(prepared);
  gather_prepared_destroy(strided);
}

static void each_call_is_checked(const GatherFunction *take) {
  GatherPrepared *prepared = prepare_take(take, 1);
  int64_t table[] = {10, 11, 12, 0, 0}, ids[] = {2, 3}, rows[2];
  gather_prepared_call(prepared, (void *[]){table, ids, rows}, &status);
  EXPECT(is_refusal(&status, GATHER_FAILED, "indices[1] = 3 is not in [0, 3)"));
  ids[1] = 1;
  gather_prepared_call(prepared, (void *[]){table, ids, table + 2}, &status);
  EXPECT(is_refusal(&status, GATHER_FAILED, "result 0 overlaps input 0"));
  gather_prepared_call(prepared, (void *[]){table, NULL, rows}, &status);
  EXPECT(is_refusal(&status, GATHER_FAILED, "input 1: its data is null"));
  EXPECT(!gather_prepared_call(prepared, (void *[]){table, ids, table + 3}, &status));
  EXPECT(table[3] == 12 && table[4] == 11 && status.code == GATHER_OK);
  gather_prepared_destroy(prepared);
}

static void preparing_checks_the_types(const GatherFunction *take) {
  const GatherEntry *entry = gather_function_entry(take);
  DLTensor inputs[] = {TENSOR(NULL, I64, 3), TENSOR(NULL, I64, 2)}, result = {0};
  GatherCall call = {2, inputs, 1, &result};
  GatherPrepared *prepared;
  gather_entry_prepare(entry, &call, &prepared, &status);
  if (entry->shapes_need_data) {
    EXPECT(is_refusal(&status, GATHER_FAILED, "so result 0 needs one") && !prepared);
  } else {
    const DLTensor *described = gather_prepared_results(prepared);
    EXPECT(described->ndim == 1 && described->shape[0] == 2 && !described->data && !result.shape);
    gather_prepared_destroy(prepared);
    result = TENSOR(NULL, I64, 7);
    gather_entry_prepare(entry, &call, &prepared, &status);
    EXPECT(is_refusal(&status, GATHER_FAILED, "the tensor supplied for it is int64[7]"));
  }
  inputs[1].dtype.bits = 32;
  gather_entry_prepare(entry, &call, &prepared, &status);
  EXPECT(is_refusal(&status, GATHER_FAILED, "input 1: @main expects tensor<?xi64>") && !prepared);
  inputs[1].dtype.bits = 64;
  call.result_count = 2;
  gather_entry_prepare(entry, &call, &prepared, &status);
  EXPECT(is_refusal(&status, GATHER_FAILED, "has 1 results, but 2 were asked for"));
  gather_prepared_destroy(NULL);
}

static void a_table_is_updated_in_place(void) {
  GatherFunction *function =
      compiled(backend, "!t = tensor<?xi64>\n"
                        "func.func @main(%%g: !t, %%x: !t, %%i: !t) -> !t {\n"
                        "  %%0 = gather.take_grad %%g, %%x[%%i] accumulate : (!t, !t, !t) -> !t\n"
                        "  return %%0 : !t\n"
                        "}");
  DLTensor inputs[] = {TENSOR(NULL, I64, 2), TENSOR(NULL, I64, 3), TENSOR(NULL, I64, 2)};
  GatherPrepared *prepared;
  EXPECT(!gather_entry_prepare(gather_function_entry(function),
                               &(GatherCall){3, inputs, 1, &inputs[1]}, &prepared, &status));
  int64_t grad[] = {5, 6}, table[] = {1, 1, 1}, ids[] = {2, 2}, apart[3];
  EXPECT(!gather_prepared_call(prepared, (void *[]){grad, table, ids, apart}, &status));
  EXPECT(apart[0] == 1 && apart[2] == 12 && table[2] == 1);
  EXPECT(!gather_prepared_call(prepared, (void *[]){grad, table, ids, table}, &status));
  ids[1] = 3;
  EXPECT(gather_prepared_call(prepared, (void *[]){grad, table, ids, table}, &status));
  EXPECT(!memcmp(table, apart, sizeof table));
  gather_prepared_destroy(prepared);
  gather_function_destroy(function);
}

int main(int argc, char **argv) {
  backend = backend_of_arguments(argc, argv);
  GatherFunction *take = compiled_take(backend, "i64");
  each_call_has_its_own_memory(take);
  each_call_is_checked(take);
  preparing_checks_the_types(take);
  a_table_is_updated_in_place();
  gather_function_destroy(take);
}
