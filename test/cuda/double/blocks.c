// Runs a launch's blocks and threads, each time in another order. A thread goes on until it must
// meet others: at a barrier or a shuffle.
#include "test/cuda/double/instruction.h"

#include <stdlib.h>
#include <string.h>

enum { WARP = 32, NOBODY = 0, SEVERAL = UINT16_MAX };

// Who has used a byte of shared memory since the last barrier. Threads count from 1.
typedef struct {
  uint16_t users[USE_COUNT];
} Watch;

static char shared[MOST_SHARED_BYTES];
static Watch watches[MOST_SHARED_BYTES];

void *shared_memory(const Ptx *ptx, const Thread *thread, uint64_t address, size_t bytes, Use use) {
  const SharedArray *array = ptx->shared, *end = ptx->shared + ptx->shared_count;
  while (array < end && address - array->start > array->bytes - bytes)
    array++;
  if (array == end)
    double_fail("shared memory", "an access outside any array");
  uint16_t self = thread->registers[THREAD_X] + 1;
  for (Watch *watch = &watches[address]; watch < &watches[address + bytes]; watch++) {
    for (Use other = 0; other < USE_COUNT; other++)
      if ((other != use || use == USE_WRITE) && watch->users[other] != NOBODY &&
          watch->users[other] != self)
        double_fail("shared memory", "two threads use a byte with no barrier between them");
    watch->users[use] = watch->users[use] == NOBODY || watch->users[use] == self ? self : SEVERAL;
  }
  return shared + address;
}

static uint64_t next_random(void) {
  static uint64_t state;
  state = state * 6364136223846793005U + 1442695040888963407U;
  return state >> 33;
}

// Steps through all the numbers below a count.
typedef struct {
  uint64_t count, at, step;
} Order;

static Order random_order(uint64_t count) {
  // A prime above any count has no factor in common with it.
  static const uint64_t PRIME = 2147483647;
  uint64_t steps[] = {1, count - 1, PRIME % count};
  return (Order){.count = count, .at = next_random() % count, .step = steps[next_random() % 3]};
}

static uint64_t order_next(Order *order) {
  return order->at = (order->at + order->step) % order->count;
}

static uint64_t operand(const Thread *thread, int which) {
  const Operand *given = &thread->at->operands[which];
  return thread->registers[given->slot] + given->constant;
}

// Completes shfl.sync.idx for the lanes that `lane` names, if they have all reached it.
static bool shuffle(Thread *warp, unsigned lane) {
  enum { RESULT, VALUE, SOURCE, CLAMP, MASK };
  const Instruction *in = warp[lane].at;
  uint32_t mask = operand(&warp[lane], MASK), taken[WARP];
  if (!(mask >> lane & 1))
    double_fail("a shuffle", "a thread is not in its own mask");
  for (unsigned i = 0; i < WARP; i++)
    if (mask >> i & 1 && (warp[i].at != in || (uint32_t)operand(&warp[i], MASK) != mask))
      return false;
  for (unsigned i = 0; i < WARP; i++) {
    if (!(mask >> i & 1))
      continue;
    unsigned clamp = operand(&warp[i], CLAMP), segment = clamp >> 8 & (WARP - 1);
    unsigned source = (i & segment) | (operand(&warp[i], SOURCE) & (WARP - 1) & ~segment);
    if (source > ((i & segment) | (clamp & (WARP - 1) & ~segment)) || !(mask >> source & 1))
      double_fail("a shuffle", "reads a lane that takes no part");
    taken[i] = operand(&warp[source], VALUE);
  }
  for (unsigned i = 0; i < WARP; i++)
    if (mask >> i & 1) {
      warp[i].registers[in->operands[RESULT].slot] = taken[i];
      warp[i].at++;
    }
  return true;
}

// Gives whether any thread can go on.
static bool meet(const Ptx *ptx, Thread *threads, unsigned count) {
  bool has_shuffled = false, agree = true;
  for (unsigned t = 0; t < count; t++) {
    if (threads[t].at && threads[t].at->operation == OP_shfl)
      has_shuffled |= shuffle(threads + (t - t % WARP), t % WARP);
    agree &= threads[t].at == threads[0].at;
  }
  if (has_shuffled || (agree && !threads[0].at))
    return has_shuffled;
  if (!agree || threads[0].at->operation != OP_bar)
    double_fail(ptx->name, "not all threads reach a barrier or a shuffle");
  memset(watches, 0, ptx->shared_bytes * sizeof *watches);
  for (unsigned t = 0; t < count; t++)
    threads[t].at++;
  return true;
}

static void run_block(const PtxLaunch *launch, uint64_t block, uint64_t *registers) {
  static Thread threads[MOST_THREADS];
  const Ptx *ptx = launch->ptx;
  memset(shared, 0xA5, ptx->shared_bytes);
  memset(watches, 0, ptx->shared_bytes * sizeof *watches);
  for (unsigned t = 0; t < launch->threads; t++, registers += ptx->register_count) {
    threads[t] = (Thread){.at = ptx->instructions, .registers = registers};
    registers[ZERO] = 0;
    registers[BLOCK_X] = block % launch->blocks[0];
    registers[BLOCK_Y] = block / launch->blocks[0];
    registers[THREAD_X] = t;
  }
  do {
    Order order = random_order(launch->threads);
    for (unsigned t = 0; t < launch->threads; t++)
      thread_run(launch, &threads[order_next(&order)]);
  } while (meet(ptx, threads, launch->threads));
}

void ptx_run(const PtxLaunch *launch) {
  size_t bytes = sizeof(uint64_t) * launch->threads * launch->ptx->register_count;
  uint64_t *registers = malloc(bytes);
  if (!registers)
    double_fail("out of memory", "on the host");
  memset(registers, 0xA5, bytes);
  Order order = random_order((uint64_t)launch->blocks[0] * launch->blocks[1]);
  for (uint64_t i = 0; i < order.count; i++)
    run_block(launch, order_next(&order), registers);
  free(registers);
}

void ptx_begin_launch(PtxLaunch *launch, void *const *parameters) {
  launch->ptx->users++;
  launch->parameters = calloc(launch->ptx->parameter_count + 1, sizeof(uint64_t));
  if (!launch->parameters)
    double_fail("out of memory", "on the host");
  for (int i = 0; i < launch->ptx->parameter_count; i++)
    memcpy(&launch->parameters[i], parameters[i], sizeof(uint64_t));
}

void ptx_end_launch(const PtxLaunch *launch) {
  free(launch->parameters);
  ptx_destroy(launch->ptx);
}
