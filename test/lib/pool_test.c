// Each item is done exactly once, whoever calls and whenever, with ThreadSanitizer watching.
// UNSUPPORTED: sanitized
// RUN: mkdir -p %t.d
// RUN: gather-compile %root/docs/examples/lookup.mlir -o %t.o --header %t.d/lookup.h
// RUN: %cc -fsanitize=thread -I%t.d %s %t.o %root/lib/runtime/*.c -lm -o %t
// ThreadSanitizer cannot start in a widely randomised address space.
// RUN: setarch -R %t
#include "lib/runtime/pool.h"
#include "lookup.h"
#include "test/support/expect.h"

#include <pthread.h>
#include <unistd.h>

enum { CALLERS = 4, MOST_ITEMS = 20000, BAD_ITEM = 12345 };

static int32_t count_visits(const void *visits, int64_t begin, int64_t end) {
  for (int64_t i = begin; i < end; i++)
    ((char *)visits)[i]++;
  return begin <= BAD_ITEM && BAD_ITEM < end;
}

static void visit(int count, int grain, int threads) {
  char visits[MOST_ITEMS] = {0};
  Work work = {.task = count_visits,
               .captures = visits,
               .count = count,
               .grain = grain,
               .rescans = count % 3 == 0};
  EXPECT(pool_run(&work, threads, NULL) == (count > BAD_ITEM));
  for (int i = 0; i < MOST_ITEMS; i++)
    EXPECT(visits[i] == (i < count));
}

static void look_up(int64_t last) {
  float table[6][4] = {[5] = {7}};
  int64_t ids[MOST_ITEMS] = {[MOST_ITEMS - 1] = last};
  DLTensor inputs[] = {{table, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, (int64_t[]){6, 4}},
                       {ids, {kDLCPU, 0}, 1, {kDLInt, 64, 1}, (int64_t[]){MOST_ITEMS}}};
  DLTensor rows = {0};
  GatherCode code = gather_entry_call(lookup_entry(), &(GatherCall){2, inputs, 1, &rows, 3}, NULL);
  EXPECT(last == 5 ? ((float (*)[4])rows.data)[MOST_ITEMS - 1][0] == 7 : code == GATHER_FAILED);
  gather_tensor_destroy(&rows);
}

static void *call_often(void *unused) {
  for (int turn = 0; turn < 300; turn++) {
    visit(turn * 661 % MOST_ITEMS, 1 + turn % 97, turn % 8);
    look_up(5 + turn % 2);
    // Long enough for the helpers to fall asleep.
    if (turn % 16 == 0)
      usleep(1000);
  }
  return unused;
}

int main(void) {
  pthread_t callers[CALLERS];
  call_often(NULL);
  for (int i = 0; i < CALLERS; i++)
    EXPECT(!pthread_create(&callers[i], NULL, call_often, NULL));
  for (int i = 0; i < CALLERS; i++)
    pthread_join(callers[i], NULL);
}
