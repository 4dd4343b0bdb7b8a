// The caller always works, and waits only for helpers that have joined it. So a helper that could
// not be started, is slow to wake or is busy with another call costs speed and nothing else.
#include "lib/runtime/pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

enum { MAX_THREADS = 256, CHUNKS_PER_THREAD = 16, SPIN_NANOSECONDS = 200000 };

// Each thread starts on a share of its own, so that repeated calls find their data in its cache.
typedef struct {
  _Alignas(64) _Atomic int64_t next;
  int64_t end;
} Share;

typedef struct {
  const Work *work;
  int threads;
  int64_t chunk;
  atomic_bool met_bad_index;
  Share shares[MAX_THREADS];
} Job;

static void work_on(void *argument, int thread) {
  Job *job = argument;
  for (int i = 0; i < job->threads; i++) {
    Share *share = &job->shares[(thread + i) % job->threads];
    while (atomic_load_explicit(&share->next, memory_order_relaxed) < share->end) {
      int64_t begin = atomic_fetch_add(&share->next, job->chunk), end = begin + job->chunk;
      if (begin < share->end &&
          job->work->task(job->work->captures, begin, end < share->end ? end : share->end))
        job->met_bad_index = true;
    }
  }
}

static struct {
  pthread_mutex_t lock;
  pthread_cond_t wake;
  atomic_bool is_busy, is_closing;
  int helper_count; // changed only by whoever set is_busy
  pthread_t helpers[MAX_THREADS];
  atomic_int sleepers, numbered;
  _Alignas(64) atomic_uint generation;
  atomic_int wanted; // threads, with the caller
  _Atomic(Job *) job;
  _Alignas(64) atomic_int joined;
} shared = {.lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};

static int64_t nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

// Yields now and then, in case the thread waited for needs this core.
static void relax(unsigned turn) {
  if (turn % 256 == 255)
    sched_yield();
#if defined(__x86_64__)
  __builtin_ia32_pause();
#endif
}

// Spins for a while first: waking a sleeper takes longer than a small gather.
static void await_generation(unsigned seen, bool spins) {
  int64_t deadline = nanoseconds() + (spins ? SPIN_NANOSECONDS : 0);
  for (unsigned turn = 0; turn % 32 || nanoseconds() < deadline; turn++) {
    if (shared.generation != seen)
      return;
    relax(turn);
  }
  pthread_mutex_lock(&shared.lock);
  shared.sleepers++;
  while (shared.generation == seen)
    pthread_cond_wait(&shared.wake, &shared.lock);
  shared.sleepers--;
  pthread_mutex_unlock(&shared.lock);
}

static void *help(void *unused) {
  int thread = ++shared.numbered;
  for (;;) {
    unsigned seen = shared.generation;
    if (shared.is_closing)
      return unused;
    bool is_wanted = thread < shared.wanted;
    if (is_wanted) {
      shared.joined++;
      Job *job = shared.job;
      if (job && thread < job->threads)
        work_on(job, thread);
      shared.joined--;
    }
    await_generation(seen, is_wanted);
  }
}

static void announce(void) {
  shared.generation++;
  if (shared.sleepers) {
    pthread_mutex_lock(&shared.lock);
    pthread_cond_broadcast(&shared.wake);
    pthread_mutex_unlock(&shared.lock);
  }
}

static void forget_helpers_in_child(void) {
  pthread_mutex_init(&shared.lock, NULL);
  pthread_cond_init(&shared.wake, NULL);
  shared.helper_count = shared.sleepers = shared.numbered = shared.joined = 0;
  shared.job = NULL;
  shared.is_busy = false;
}

static void watch_forks(void) { pthread_atfork(NULL, NULL, forget_helpers_in_child); }

// Helpers block all signals, which are the embedder's to handle.
static void start_helpers(int count) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, watch_forks);
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  while (shared.helper_count < count &&
         pthread_create(&shared.helpers[shared.helper_count], NULL, help, NULL) == 0)
    shared.helper_count++;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

// The library may be unloaded, and no helper may be left running its code.
__attribute__((destructor)) static void stop_helpers(void) {
  if (atomic_exchange(&shared.is_busy, true))
    return;
  shared.is_closing = true;
  announce();
  for (int i = 0; i < shared.helper_count; i++)
    pthread_join(shared.helpers[i], NULL);
}

static void run_with_helpers(Job *job) {
  if (shared.helper_count < job->threads - 1)
    start_helpers(job->threads - 1);
  shared.wanted = job->threads;
  shared.job = job;
  announce();
  work_on(job, 0);
  shared.job = NULL;
  for (unsigned turn = 0; shared.joined; turn++)
    relax(turn);
}

int pool_default_threads(void) {
  static atomic_int cores;
  if (!cores) {
    cpu_set_t set;
    cores = sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : 1;
  }
  return cores;
}

static void divide(Job *job, const Work *work, int threads) {
  job->work = work;
  job->threads = threads;
  atomic_init(&job->met_bad_index, false);
  int64_t share = (work->count + threads - 1) / threads;
  job->chunk = work->rescans ? share : share / CHUNKS_PER_THREAD;
  if (job->chunk < work->grain)
    job->chunk = work->grain;
  // Whole multiples keep vector loops free of tails, and threads off each other's cache lines.
  enum { MULTIPLE = 64 };
  if (job->chunk >= (int64_t)4 * MULTIPLE) {
    share = (share + MULTIPLE - 1) / MULTIPLE * MULTIPLE;
    job->chunk = (job->chunk + MULTIPLE - 1) / MULTIPLE * MULTIPLE;
  }
  for (int i = 0; i < threads; i++) {
    atomic_init(&job->shares[i].next, i * share);
    job->shares[i].end = (i + 1) * share < work->count ? (i + 1) * share : work->count;
  }
}

bool pool_run(const Work *work, int threads, const GatherPool *pool) {
  if (work->count / 2 < work->grain)
    threads = 1;
  else if (threads == 0)
    threads = pool_default_threads();
  if (threads > MAX_THREADS)
    threads = MAX_THREADS;
  if (threads == 1 || (!pool && atomic_exchange(&shared.is_busy, true)))
    return work->count > 0 && work->task(work->captures, 0, work->count);
  Job job;
  divide(&job, work,
         work->count / work->grain < threads ? (int)(work->count / work->grain) : threads);
  if (pool) {
    pool->run(pool->context, work_on, &job, job.threads);
  } else {
    run_with_helpers(&job);
    shared.is_busy = false;
  }
  return job.met_bad_index;
}
