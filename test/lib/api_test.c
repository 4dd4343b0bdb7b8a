// RUN: %cc %s %libgather -lpthread -o %t && %t
#include "gather/gather.h"
#include "test/support/expect.h"

#include <dirent.h>
#include <pthread.h>

static const char SOURCE[] = "!d = tensor<?x?xi32, #gather.bounds<[1, 100], ?>>\n"
                             "func.func @main(%d: !d, %i: tensor<?xi32>) -> tensor<?x?xi32> {\n"
                             "  %0 = gather.take %d[%i] : (!d, tensor<?xi32>) -> tensor<?x?xi32>\n"
                             "  return %0 : tensor<?x?xi32>\n"
                             "}";

enum { MANY = 100000 };
static const DLDataType I32 = {kDLInt, 32, 1};
static int32_t table[8 * 64], ids[MANY];
static GatherFunction *function;
static const GatherEntry *entry;

static DLTensor tensor(void *data, int rank, int64_t *shape) {
  return (DLTensor){data, {kDLCPU, 0}, rank, I32, shape};
}

static void *take_rows(int64_t count, int64_t length, int threads, const GatherPool *pool) {
  DLTensor inputs[] = {tensor(table, 2, (int64_t[]){8, length}), tensor(ids, 1, &count)};
  DLTensor result = {0};
  EXPECT(!gather_entry_call(entry, &(GatherCall){2, inputs, 1, &result, threads, pool}, NULL));
  for (int64_t i = 0; i < count * length; i++)
    EXPECT(((int32_t *)result.data)[i] == ids[i / length] * length + i % length);
  gather_tensor_destroy(&result);
  return NULL;
}

static int count_threads(void) {
  int count = 0;
  DIR *tasks = opendir("/proc/self/task");
  EXPECT(tasks);
  while (readdir(tasks))
    count++;
  closedir(tasks);
  return count;
}

static void run_backwards(void *shares, void (*work)(void *, int), void *argument, int count) {
  *(int *)shares = count;
  while (count--)
    work(argument, count);
}

static void threads_start_only_when_worth_it(void) {
  int before = count_threads(), shares = 0;
  take_rows(8, 64, 2, NULL);
  take_rows(MANY, 3, 5, &(GatherPool){run_backwards, &shares});
  EXPECT(shares == 5 && count_threads() == before);
  take_rows(MANY, 3, 2, NULL);
  EXPECT(count_threads() == before + 1);
}

static void *call_with_changing_shapes(void *unused) {
  for (int length = 0; length < 20; length++)
    take_rows(MANY - length, length, 3, NULL);
  return unused;
}

static void calls_may_overlap(void) {
  pthread_t callers[4];
  for (int i = 0; i < 4; i++)
    EXPECT(!pthread_create(&callers[i], NULL, call_with_changing_shapes, NULL));
  for (int i = 0; i < 4; i++)
    pthread_join(callers[i], NULL);
}

static void strides_and_offsets_are_followed(void) {
  int32_t wanted[] = {1, 0}, out[8] = {0};
  int64_t shape[] = {2, 2};
  DLTensor inputs[] = {tensor(table, 2, shape), tensor(wanted, 1, shape)};
  DLTensor result = tensor(out, 2, shape);
  inputs[0].byte_offset = 10 * sizeof *table;
  inputs[0].strides = (int64_t[]){-1, 20};
  result.strides = (int64_t[]){4, 2};
  EXPECT(!gather_entry_call(entry, &(GatherCall){2, inputs, 1, &result}, NULL));
  EXPECT(memcmp(out, (int32_t[]){9, 0, 29, 0, 10, 0, 30, 0}, sizeof out) == 0);
}

static void expect_refusal(const GatherCall *call, const char *message) {
  GatherStatus status;
  EXPECT(gather_entry_call(entry, call, &status) == GATHER_FAILED);
  EXPECT(strstr(status.message, message));
}

static void shapes_are_given_and_checked(void) {
  int64_t shape[] = {8, 5}, count = 3;
  DLTensor inputs[] = {tensor(NULL, 2, shape), tensor(NULL, 1, &count)}, result = {0};
  GatherCall call = {2, inputs, 1, &result};
  EXPECT(!entry->shapes_need_data && !gather_entry_shapes(entry, &call, NULL));
  EXPECT(!result.data && result.ndim == 2 && result.shape[0] == 3 && result.shape[1] == 5);
  gather_tensor_destroy(&result);
  expect_refusal(&call, "input 0: its data is null");

  int32_t out[15];
  inputs[0].data = table;
  inputs[1].data = ids;
  result = tensor(out, 2, (int64_t[]){5, 3});
  expect_refusal(&call, "result 0 is int32[3, 5], but the tensor supplied for it is int32[5, 3]");
  shape[0] = 101;
  expect_refusal(&call, "but got int32[101, 5]");
  expect_refusal(&(GatherCall){1, inputs, 1, &result}, "takes 2 inputs, but got 1");
}

// The pool spoils an element after the compiled code has written it.
static void run_and_spoil(void *element, void (*work)(void *, int), void *argument, int count) {
  int shares;
  run_backwards(&shares, work, argument, count);
  *(int32_t *)element = -5;
}

static void the_check_catches_a_wrong_result(void) {
  static int32_t out[MANY][2];
  DLTensor inputs[] = {tensor(table, 2, (int64_t[]){8, 2}), tensor(ids, 1, (int64_t[]){MANY})};
  DLTensor result = tensor(out, 2, (int64_t[]){MANY, 2});
  GatherCall call = {2, inputs, 1, &result, 2};
  GatherStatus status;
  EXPECT(gather_function_check(function, &call, &status) == GATHER_OK);
  call.threads = -1;
  EXPECT(gather_function_check(function, &call, &status) == GATHER_FAILED);
  call.threads = 2;
  call.pool = &(GatherPool){run_and_spoil, &out[777][1]};
  EXPECT(gather_function_check(function, &call, &status) == GATHER_DIFFERENT);
  EXPECT(strstr(status.message, "[777,1]") && strstr(status.message, "-5"));
}

static void spoil_and_run(void *index, void (*work)(void *, int), void *argument, int count) {
  int shares;
  *(int32_t *)index = 99;
  run_backwards(&shares, work, argument, count);
}

// Compiled code that rejects what the reference took differs from it, whatever the message says.
static void the_check_catches_a_wrong_failure(void) {
  DLTensor inputs[] = {tensor(table, 2, (int64_t[]){8, 2}), tensor(ids, 1, (int64_t[]){MANY})};
  GatherCall call = {2, inputs, 1, &(DLTensor){0}, 2, &(GatherPool){spoil_and_run, ids}};
  GatherStatus status;
  EXPECT(gather_function_check(function, &call, &status) == GATHER_DIFFERENT);
  EXPECT(strstr(status.message, "out of memory:3:") && strstr(status.message, "indices[0] = 99"));
}

static void an_unknown_op_is_refused(void) {
  GatherStatus status;
  GatherShape shape;
  DLTensor result;
  for (int i = 0; i < 2; i++) {
    GatherOpInfo op = {.name = i ? "gather.tack" : NULL};
    EXPECT(gather_op_infer(&op, 0, NULL, &shape, &status) == GATHER_FAILED);
    EXPECT(gather_op_evaluate(&op, 0, NULL, &result, &status) == GATHER_FAILED);
    EXPECT(strstr(status.message, "no op named"));
  }
}

int main(void) {
  for (int i = 0; i < MANY; i++) {
    table[i % 512] = i % 512;
    ids[i] = i * 5 % 8;
  }
  GatherModule *module;
  GatherStatus status;
  EXPECT(gather_module_parse(SOURCE, 60, "cut", &module, &status) == GATHER_FAILED && !module);
  EXPECT(strncmp(status.message, "cut:2:", 6) == 0);
  EXPECT(!gather_module_parse(SOURCE, sizeof SOURCE - 1, "out of memory", &module, NULL));
  EXPECT(!gather_function_create(module, NULL, &function, NULL));
  gather_module_destroy(module);
  entry = gather_function_entry(function);
  threads_start_only_when_worth_it();
  an_unknown_op_is_refused();
  calls_may_overlap();
  strides_and_offsets_are_followed();
  shapes_are_given_and_checked();
  the_check_catches_a_wrong_result();
  the_check_catches_a_wrong_failure();
  gather_function_destroy(function);
}
