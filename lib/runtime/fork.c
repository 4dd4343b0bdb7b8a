#include "lib/runtime/fork.h"

#include <pthread.h>

static unsigned generation = 1;

static void count_fork(void) { generation++; }

static void watch_forks(void) { pthread_atfork(NULL, NULL, count_fork); }

unsigned fork_generation(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, watch_forks);
  return generation;
}

bool fork_claim_driver(atomic_uint *owner, const char *name, GatherStatus *status) {
  unsigned now = fork_generation();
  if (*owner == 0)
    *owner = now;
  if (*owner == now)
    return true;
  status_set(status, GATHER_UNAVAILABLE,
             "%s is unavailable: this process was forked from one that had used it, and a driver "
             "does not survive that; fork before the first call, or start a new program",
             name);
  return false;
}
