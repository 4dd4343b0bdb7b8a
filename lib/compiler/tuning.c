// Changes one choice at a time, and keeps each change that is faster. A machine's speed drifts, so
// two forms are only ever compared by calls that alternate.
#include "lib/compiler/function_state.h"
#include "lib/runtime/pool.h"
#include "lib/runtime/status.h"
#include "passes/cpu/choices.h"

#include <stdlib.h>
#include <time.h>

// A change must win this many rounds by the margin, which noise alone seldom does.
enum { ROUNDS = 15, WINS_NEEDED = 12 };
static const double MARGIN = 0.98, SAMPLE_SECONDS = 0.002;

typedef struct {
  GatherModule *module;
  GatherOptions options;
  GatherCall call;
  void (*progress)(void *context, const char *line);
  double deadline;
  int64_t calls_in_a_sample;
  GatherFunction *best;
  CpuChoices choices; // the best one's
  GatherStatus status;
} Tuner;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void say(const Tuner *t, const Text *line) {
  if (t->progress)
    t->progress(t->options.context, line->chars);
}

// Of one call. The first is not timed, since it finds the caches as the other form left them.
static double sample(Tuner *t, const GatherFunction *function) {
  double start = 0;
  for (int64_t i = 0; i <= t->calls_in_a_sample && !t->status.code; i++) {
    gather_entry_call(&function->entry, &t->call, &t->status);
    start = i ? start : now();
  }
  return (now() - start) / (double)t->calls_in_a_sample;
}

static int compare_ratios(const void *x, const void *y) {
  double left = *(const double *)x, right = *(const double *)y;
  return (left > right) - (left < right);
}

// The ratio is the median of the rival's times over the best one's.
static bool is_faster(Tuner *t, const GatherFunction *rival, double *out_ratio) {
  double ratios[ROUNDS];
  int rounds = 0, wins = 0;
  do {
    const GatherFunction *order[] = {t->best, rival};
    double seconds[2];
    for (int turn = 0; turn < 2; turn++)
      seconds[(turn + rounds) % 2] = sample(t, order[(turn + rounds) % 2]);
    ratios[rounds] = seconds[1] / seconds[0];
    wins += ratios[rounds++] < MARGIN;
  } while (rounds < ROUNDS && rounds - wins <= ROUNDS - WINS_NEEDED && now() < t->deadline);
  qsort(ratios, rounds, sizeof *ratios, compare_ratios);
  *out_ratio = ratios[rounds / 2];
  return wins >= WINS_NEEDED && !t->status.code;
}

static void try_value(Tuner *t, CpuChoice choice, int value) {
  CpuChoices changed = t->choices;
  GatherFunction *rival;
  choices_set(&changed, choice, value);
  if (function_create(t->module, &t->options, &changed, &rival, &t->status))
    return;
  if (rival->code_hash != t->best->code_hash) {
    double ratio;
    bool wins = is_faster(t, rival, &ratio);
    Text line = {0};
    text_append(&line, "%s = %d takes %.2f of the time%s", CPU_CHOICE_KINDS[choice].name, value,
                ratio, wins ? ", and is kept" : "");
    say(t, &line);
    if (wins) {
      GatherFunction *beaten = t->best;
      t->best = rival;
      t->choices = changed;
      rival = beaten;
    }
  }
  gather_function_destroy(rival);
}

static void search(Tuner *t) {
  int threads = t->call.threads > 0 ? t->call.threads : pool_default_threads();
  Text line = {0};
  t->calls_in_a_sample = 1;
  double first = sample(t, t->best);
  t->calls_in_a_sample += (int64_t)(SAMPLE_SECONDS / (first + 1e-7));
  text_append(&line, "@%.200s takes %.3g ms untuned", t->best->entry.signature.name,
              1e3 * sample(t, t->best));
  say(t, &line);
  for (CpuChoice choice = 0; choice < CPU_CHOICE_COUNT; choice++) {
    const CpuChoiceKind *kind = &CPU_CHOICE_KINDS[choice];
    for (int i = 0; i < kind->count && !t->status.code; i++) {
      if (now() >= t->deadline) {
        line = (Text){0};
        text_append(&line, "the time ran out at '%s'", kind->name);
        say(t, &line);
        return;
      }
      if (choice != CHOICE_THREADS || kind->values[i] < threads)
        try_value(t, choice, kind->values[i]);
    }
  }
}

static bool keep_choices(GatherModule *module, void *tuner) {
  const Tuner *t = tuner;
  CpuChoices *kept = table_add(&module->tuning, ir_attribute(t->best->op, "sym_name").ptr);
  if (kept)
    *kept = t->choices;
  return kept || FAIL_FOR_MEMORY(&module->error);
}

GatherCode gather_module_tune(GatherModule *module, const GatherOptions *options,
                              const GatherCall *call, double seconds,
                              void (*progress)(void *context, const char *line),
                              GatherStatus *status) {
  Tuner t = {.module = module, .call = *call, .progress = progress, .deadline = now() + seconds};
  t.options = options ? *options : t.options;
  t.options.explain = NULL;
  if (t.options.backend != GATHER_BACKEND_CPU)
    return status_set(status, GATHER_FAILED, "only code for the CPU can be tuned");
  if (!(seconds > 0))
    return status_set(status, GATHER_FAILED, "the time for tuning must be above 0 seconds");
  if (function_create(module, &t.options, &t.choices, &t.best, status))
    return GATHER_FAILED;
  // Results of our own, so that an update in place does not change the caller's table.
  t.call.result_count = t.best->entry.signature.result_count;
  t.call.results = calloc(t.call.result_count + 1, sizeof *t.call.results);
  if (!t.call.results)
    status_set(&t.status, GATHER_FAILED, "out of memory");
  else if (!gather_entry_call(&t.best->entry, &t.call, &t.status))
    search(&t);
  if (!t.status.code)
    module_perform(module, keep_choices, &t, &t.status);
  for (int i = 0; t.call.results && i < t.call.result_count; i++)
    gather_tensor_destroy(&t.call.results[i]);
  free(t.call.results);
  gather_function_destroy(t.best);
  return status_forward(status, &t.status);
}
