// Makes valid inputs by trial: the interpreter runs on guessed sizes, and each gather op that reads
// an input as its indices or offsets puts them right.
#include "dialect/calls.h"
#include "dialect/types.h"
#include "lib/compiler/host_tensors.h"
#include "lib/compiler/module.h"
#include "lib/compiler/signature.h"
#include "reference/interpreter.h"
#include "reference/number.h"

#include <string.h>

enum { ATTEMPTS = 2000, USUAL_SIZE = 4, USUAL_RANK = 2, MOST_SIZES = 64 };

typedef struct {
  uint64_t state;
  Tensors inputs;
  Table addressing; // the data of the inputs that an op has put right
  int size_count;
  int64_t sizes[MOST_SIZES]; // worth trying for a dynamic dimension
} Maker;

// SplitMix64
static uint64_t next_random(Maker *m) {
  uint64_t z = m->state += UINT64_C(0x9E3779B97F4A7C15);
  z = (z ^ (z >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
  z = (z ^ (z >> 27)) * UINT64_C(0x94D049BB133111EB);
  return z ^ (z >> 31);
}

static int64_t random_below(Maker *m, int64_t limit) {
  return limit > 0 ? (int64_t)(next_random(m) % limit) : 0;
}

static void set_index(Tensor *tensor, int64_t position, int64_t value) {
  number_set(tensor, position, (Number){.integer = value, .real = (double)value});
}

// How many values from 0 up the type holds exactly.
static int64_t capacity_of(const Element *element) {
  int bits = element->kind == ELEMENT_FLOAT ? element->format.mantissa_bits + 1
                                            : element->bits - (element->kind == ELEMENT_SIGNED);
  return (int64_t)1 << min64(bits, 62);
}

static bool is_input(const Maker *m, const Tensor *operand) {
  for (int i = 0; i < m->inputs.count; i++)
    if (m->inputs.at[i].data == operand->data)
      return true;
  return false;
}

static void put_right(void *context, Evaluation *e) {
  Maker *m = context;
  Tensor *indices = &e->operands[ROLE_INDICES], *offsets = &e->operands[ROLE_OFFSETS];
  int64_t count = tensor_count(indices);
  if (op_reads_elements(e->op, ROLE_INDICES) && is_input(m, indices)) {
    bool is_first_use = !table_find(&m->addressing, indices->data);
    table_add(&m->addressing, indices->data);
    for (int64_t i = 0; i < count; i++) {
      int64_t s =
          e->operands[ROLE_DATA].sizes[e->axes.axis + i % e->axes.tuple] - op_overhang(e->op);
      if (is_first_use || number_index_at(indices, i) >= s)
        set_index(indices, i, random_below(m, min64(s, capacity_of(&indices->element))));
    }
  }
  if (!op_has(e->op, ROLE_OFFSETS) || !is_input(m, offsets))
    return;
  int64_t bags = tensor_count(offsets) - 1;
  for (int64_t i = 0, offset = 0; i <= bags; i++) {
    set_index(offsets, i, i == bags ? count : offset);
    offset = min64(offset + random_below(m, 2 * count / max64(bags, 1) + 1), count);
  }
}

// Integers may be an axis, or reach an op as indices by a way that put_right cannot follow, so
// later attempts keep them small.
static bool guess(Maker *m, MlirValue argument, int attempt, Tensor *input, Error *error) {
  Shape shape = value_shape(argument);
  bool is_usual = attempt < USUAL_SIZE;
  if (shape.rank == UNRANKED)
    shape = shape_of_rank(is_usual ? USUAL_RANK : (int)random_below(m, USUAL_SIZE + 1));
  int64_t sizes[MAX_RANK];
  for (int d = 0; d < shape.rank; d++) {
    int64_t wish = is_usual ? USUAL_SIZE : m->sizes[random_below(m, m->size_count)];
    sizes[d] = min64(max64(wish, shape.dims[d].low), shape.dims[d].high);
  }
  Element element = element_of_value(argument);
  if (!tensor_create(element, shape.rank, sizes, input, error))
    return false;
  int64_t count = tensor_count(input), limit = count == 1     ? USUAL_SIZE
                                               : attempt == 0 ? INT8_MAX
                                                              : 0;
  for (int64_t i = 0;
       limit && element_is_integer(&element) && element_is_summable(&element) && i < count; i++)
    set_index(input, i, random_below(m, min64(limit, capacity_of(&element))));
  return true;
}

static void fill_data(Maker *m, Tensor *input) {
  const Element *element = &input->element;
  int64_t count = tensor_count(input);
  if (table_find(&m->addressing, input->data) ||
      (element_is_integer(element) && element_is_summable(element)))
    return;
  for (int64_t i = 0; i < count; i++) {
    uint64_t bits = next_random(m);
    if (element_is_summable(element) || element->kind == ELEMENT_QUANTISED)
      number_set(input, i,
                 (Number){.integer = bits,
                          .real = (int32_t)bits * 0x1p-31,
                          .imaginary = (int32_t)(bits >> 32) * 0x1p-31});
    else
      memset(input->data + i * element->bytes, (int)bits, element->bytes);
  }
}

static void collect_sizes(Maker *m, const GatherSignature *signature) {
  for (int size = 1; size <= USUAL_SIZE + 1; size++)
    m->sizes[m->size_count++] = size;
  for (int i = 0; i < signature->input_count + signature->result_count; i++)
    for (int64_t d = 0; d < signature->inputs[i].rank && m->size_count + 2 <= MOST_SIZES; d++) {
      int64_t low = signature->inputs[i].limits[2 * d];
      if (low > 0 && low < UNBOUNDED) {
        m->sizes[m->size_count++] = low;
        m->sizes[m->size_count++] = low + 1;
      }
    }
}

static bool search(Maker *m, MlirOperation function, const Tensors *results, Error *error) {
  enum { MOST_ELEMENTS = 1 << 28, MOST_EFFORT = 1 << 19 };
  // A loop may be long, and on a guess it may never end.
  Effort effort = {.limit = MOST_EFFORT};
  InterpreterOptions options = {.observe = put_right, .context = m, .effort = &effort};
  int64_t elements = 0;
  Error first = {0};
  for (int attempt = 0; attempt < ATTEMPTS && elements < MOST_ELEMENTS; attempt++) {
    tensors_clear(&m->inputs);
    table_destroy(&m->addressing, NULL);
    for (int i = 0; i < m->inputs.count; i++) {
      if (!guess(m, mlirBlockGetArgument(ir_first_block(function), i), attempt, &m->inputs.at[i],
                 error))
        return false;
      elements += tensor_count(&m->inputs.at[i]);
    }
    if (interpreter_run(function, &options, m->inputs.at, results->at, error) ||
        error->kind == ERROR_UNSUPPORTED)
      return true;
    // Another guess would be no smaller.
    if (error->kind == ERROR_TOO_LARGE)
      return false;
    first = attempt ? first : *error;
    // A run that was cut short may fail for that alone. By now the integers are the safest guess.
    if (effort.is_cut_short && attempt == 1)
      return true;
  }
  return FAIL(error, "found no valid inputs, so give your own; the first try failed with: %s",
              first.text.chars);
}

GatherCode gather_module_make_inputs(GatherModule *module, const char *entry, uint64_t seed,
                                     DLTensor *out_inputs, GatherStatus *status) {
  Maker m = {.state = seed, .addressing = TABLE_OF(bool)};
  Tensors results = {0};
  MlirOperation function;
  Error *error = &module->error;
  if (!module_enter(module, status))
    return GATHER_FAILED;
  const GatherSignature *signature =
      module_find(module, entry, &function) ? module_signature(module, function) : NULL;
  if (signature)
    collect_sizes(&m, signature);
  bool ok = signature && calls_check_one(function, error) &&
            tensors_create(signature->input_count, &m.inputs, error) &&
            tensors_create(signature->result_count, &results, error) &&
            (m.inputs.count == 0 || search(&m, function, &results, error));
  tensors_destroy(&results);
  int made = 0;
  for (; ok && made < m.inputs.count; made++) {
    fill_data(&m, &m.inputs.at[made]);
    ok = dltensor_of_tensor(&m.inputs.at[made], &out_inputs[made], error);
  }
  while (!ok && made > 0)
    gather_tensor_destroy(&out_inputs[--made]);
  tensors_destroy(&m.inputs);
  table_destroy(&m.addressing, NULL);
  return module_leave(module, ok, status);
}
