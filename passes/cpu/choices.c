#include "passes/cpu/choices.h"

// Tuning tries them in this order, so those that matter most come first.
const CpuChoiceKind CPU_CHOICE_KINDS[CPU_CHOICE_COUNT] = {
    [CHOICE_STREAM] = {.name = "stream", .count = 2, .values = {0, 1}},
    [CHOICE_GATHER] = {.name = "gather", .count = 2, .values = {0, 1}},
    [CHOICE_PREFETCH] = {.name = "prefetch", .count = 2, .values = {0, 1}},
    [CHOICE_SWEEP] = {.name = "sweep", .count = 2, .values = {0, 1}},
    [CHOICE_DISTANCE] = {.name = "distance", .count = 6, .values = {4, 8, 16, 32, 64, 128}},
    [CHOICE_THREADS] = {.name = "threads", .count = 6, .values = {1, 2, 4, 8, 16, 32}},
    [CHOICE_GRAIN] = {.name = "grain", .count = 3, .values = {12, 48, 192}},
    [CHOICE_PERMUTE] = {.name = "permute", .count = 2, .values = {0, 1}},
    [CHOICE_VECTOR] = {.name = "vector", .count = 3, .values = {16, 32, 64}},
};

int choice_number(const Lowering *l, CpuChoice choice, int otherwise) {
  const Table *all = l->options->tuning;
  const CpuChoices *own = all ? table_find(all, ir_attribute(l->function, "sym_name").ptr) : NULL;
  return own && own->is_made[choice] ? own->values[choice] : otherwise;
}

Value choice_truth(Lowering *l, CpuChoice choice, Value otherwise) {
  int value = choice_number(l, choice, BY_SIZE);
  return value == BY_SIZE ? otherwise : truth(l->b, value);
}
