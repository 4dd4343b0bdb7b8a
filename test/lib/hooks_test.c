// The hooks, called by hand in ways that today's objects do not.
// RUN: %cc %s %runtime -o %t && %t
#include "lib/runtime/hooks.h"
#include "test/support/compiled.h"

static void expect_refusal(void (*run)(const GatherEntry *), GatherCode code, const char *message) {
  GatherStatus status;
  gather_entry_call(&(GatherEntry){.signature.name = "f", .run = run}, &(GatherCall){0}, &status);
  EXPECT(is_refusal(&status, code, message));
}

static void pass_too_many_buffers(const GatherEntry *entry) {
  for (int i = 0; i < 100000; i++)
    gather_runtime_pass_buffer((void *)entry);
}

static void pass_too_many_numbers(const GatherEntry *entry) {
  for (int i = 0; i < 100000; i++)
    gather_runtime_pass_number(entry->backend);
}

static void come_from_a_later_release(const GatherEntry *entry) {
  gather_runtime_check_stamp(&(Stamp){.version = STAMP_VERSION + 1}, entry->signature.name);
}

static int32_t do_nothing(const void *captures, int64_t begin, int64_t end) {
  return captures && begin > end;
}

static void spread_work(const GatherEntry *entry) {
  gather_runtime_parallel(do_nothing, entry, 1000000, 1, false);
}

static void count_shares(void *shares, void (*work)(void *, int), void *argument, int count) {
  *(int *)shares = count;
  work(argument, 0);
}

int main(void) {
  expect_refusal(pass_too_many_buffers, GATHER_FAILED, "buffers are past the limit of 256");
  expect_refusal(pass_too_many_numbers, GATHER_FAILED, "numbers are past the limit of 256");
  expect_refusal(come_from_a_later_release, GATHER_FAILED, "but this runtime knows versions up to");
  int shares = 0;
  GatherCall call = {.threads = 1000, .pool = &(GatherPool){count_shares, &shares}};
  EXPECT(!gather_entry_call(&(GatherEntry){.run = spread_work}, &call, NULL) && shares == 256);
}
