// Compares a compiled call with the reference interpreter.
#include "lib/compiler/function_state.h"
#include "lib/compiler/host_tensors.h"
#include "lib/compiler/rounding.h"
#include "lib/runtime/arguments.h"
#include "lib/runtime/call.h"
#include "passes/fuse/fuse.h"
#include "reference/index_rule.h"
#include "reference/number.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  const GatherFunction *function;
  Error *error;
  Tensors inputs, expected, other;
  InterpreterOptions options;
  bool last_op_is_unchecked;
  bool has_expected;
  Error failure; // the reference's, if it has one
  Effort effort; // of its first run
  Rounding rounding;
  bool has_magnitudes; // in `other`
} Check;

static void note_op(void *check, Evaluation *e) {
  ((Check *)check)->last_op_is_unchecked = e->op->out_of_range == RANGE_UNCHECKED;
}

static bool interpret(Check *c, const InterpreterOptions *options, Tensors *results, Error *error) {
  tensors_clear(results);
  return interpreter_run(c->function->op, options, c->inputs.at, results->at, error);
}

static bool have_same_shape(const Tensor *a, const Tensor *b) {
  Shape first = tensor_shape(a), second = tensor_shape(b);
  return shape_meet(&first, &second);
}

static bool have_same_bits(const Tensor *a, const Tensor *b, int64_t position) {
  const Element *element = &a->element;
  const unsigned char *x = tensor_at(a, position), *y = tensor_at(b, position);
  for (int i = 0; i < element->bytes; i++) {
    int64_t used = min64(max64(element->bits - 8 * (i % element->part_bytes), 0), 8);
    if ((x[i] ^ y[i]) & ((1 << used) - 1))
      return false;
  }
  return true;
}

static int64_t next_difference(const Tensor *a, const Tensor *b, int64_t from) {
  int64_t count = tensor_count(a), bytes = a->element.bytes;
  if (from == 0 && memcmp(a->data, b->data, count * bytes) == 0)
    return count;
  while (from < count && have_same_bits(a, b, from))
    from++;
  return from;
}

// An op whose elements nobody reads may have been removed, and its error with it.
static bool failure_is_unread(Check *c) {
  Error unused;
  c->options.fill_failures_with = 0x01;
  if (!interpret(c, &(InterpreterOptions){.fill_failures_with = 0x3e}, &c->other, &unused) ||
      !interpret(c, &c->options, &c->expected, &unused))
    return false;
  for (int i = 0; i < c->expected.count; i++) {
    const Tensor *a = &c->expected.at[i], *b = &c->other.at[i];
    if (!have_same_shape(a, b) || next_difference(a, b, 0) < tensor_count(a))
      return false;
  }
  return true;
}

static bool is_within(double got, double expected, double bound) {
  return (isnan(got) && isnan(expected)) ||
         (bound > 0 && (got == expected || fabs(got - expected) <= bound)) ||
         (got == expected && signbit(got) == signbit(expected));
}

// A take and its sum become a bag when they are compiled, so they must count as one here.
static bool find_magnitudes(Check *c) {
  // With magnitudes for sums, a loop that tests one may never end.
  Effort effort = {.limit = c->options.fill_failures_with ? INT64_MAX : 2 * c->effort.spent};
  InterpreterOptions options = {.observe = rounding_observe,
                                .effort = &effort,
                                .context = &c->rounding,
                                .fill_failures_with = c->options.fill_failures_with};
  Error unused;
  MlirOperation fused = mlirOperationClone(c->function->module->op);
  fuse_sums(fused);
  tensors_clear(&c->other);
  bool ok = interpreter_run(
      ir_lookup(fused, mlirStringAttrGetValue(ir_attribute(c->function->op, "sym_name"))), &options,
      c->inputs.at, c->other.at, &unused);
  mlirOperationDestroy(fused);
  return ok && !effort.is_cut_short;
}

// Arithmetic may give any NaN. A GPU also adds a gradient's terms in another order.
static bool is_rounding(Check *c, int which, const Tensor *got, int64_t position) {
  const Tensor *expected = &c->expected.at[which];
  if (got->element.kind != ELEMENT_FLOAT || !element_is_summable(&got->element) ||
      !rounding_is_computed(c->function->op, which))
    return false;
  Number x = number_at(got, position), y = number_at(expected, position);
  if (is_within(x.real, y.real, 0) && is_within(x.imaginary, y.imaginary, 0))
    return true;
  if (c->function->entry.backend == GATHER_BACKEND_CPU)
    return false;
  c->has_magnitudes = c->has_magnitudes || find_magnitudes(c);
  if (!c->has_magnitudes || !have_same_shape(expected, &c->other.at[which]))
    return false;
  Number size = number_at(&c->other.at[which], position);
  double bound =
      rounding_bound(&c->rounding, &got->element,
                     fmax(fabs(size.real) + fabs(size.imaginary), rounding_magnitude(y)));
  return is_within(x.real, y.real, bound) && is_within(x.imaginary, y.imaginary, bound);
}

static Text element_text(const Tensor *tensor, int64_t position) {
  Text text = {0};
  if (element_is_summable(&tensor->element))
    text_append(&text, "%s ", number_text(&tensor->element, number_at(tensor, position)).chars);
  text_append(&text, "(0x");
  for (int i = tensor->element.bytes - 1; i >= 0; i--)
    text_append(&text, "%02x", tensor_at(tensor, position)[i]);
  text_append(&text, ")");
  return text;
}

static bool compare_result(Check *c, int which, const Tensor *got) {
  const Tensor *expected = &c->expected.at[which];
  Shape got_shape = tensor_shape(got), expected_shape = tensor_shape(expected);
  if (!have_same_shape(got, expected))
    return FAIL(c->error, "result %d has shape %s, but the reference gives %s", which,
                shape_text(&got_shape).chars, shape_text(&expected_shape).chars);
  for (int64_t i = next_difference(got, expected, 0); i < tensor_count(got);
       i = next_difference(got, expected, i + 1))
    if (!is_rounding(c, which, got, i))
      return FAIL(c->error, "result %d%s is %s, but the reference gives %s", which,
                  index_position_text(got, i).chars, element_text(got, i).chars,
                  element_text(expected, i).chars);
  return true;
}

static GatherCode compare(Check *c, const GatherCall *call) {
  if (!c->has_expected && !failure_is_unread(c)) {
    error_set(c->error, "the compiled call succeeds, but the reference fails: %s",
              c->failure.text.chars);
    return c->failure.kind == ERROR_BAD_INPUT ? GATHER_DIFFERENT : GATHER_FAILED;
  }
  GatherCode code = GATHER_OK;
  for (int i = 0; code == GATHER_OK && i < call->result_count; i++) {
    Tensor got = {0};
    if (!tensor_read_dltensor(&call->results[i], c->function->entry.backend,
                              c->expected.at[i].element, &got, c->error))
      code = GATHER_FAILED;
    else if (!compare_result(c, i, &got))
      code = GATHER_DIFFERENT;
    tensor_destroy(&got);
  }
  return code;
}

static bool run_reference(Check *c, const GatherCall *call) {
  const GatherSignature *signature = &c->function->entry.signature;
  if (!tensors_create(signature->input_count, &c->inputs, c->error) ||
      !tensors_create(signature->result_count, &c->expected, c->error) ||
      !tensors_create(signature->result_count, &c->other, c->error))
    return false;
  for (int i = 0; i < signature->input_count; i++)
    if (!tensor_read_dltensor(
            &call->inputs[i], c->function->entry.backend,
            element_of_value(mlirBlockGetArgument(ir_first_block(c->function->op), i)),
            &c->inputs.at[i], c->error))
      return false;
  c->has_expected =
      interpret(c, &(InterpreterOptions){.observe = note_op, .context = c, .effort = &c->effort},
                &c->expected, &c->failure);
  // Compiled code would read out of bounds.
  return c->has_expected || !c->last_op_is_unchecked || FAIL(c->error, "%s", c->failure.text.chars);
}

static GatherCode call_and_compare(Check *c, const GatherCall *call, GatherStatus *status) {
  GatherModule *module = c->function->module;
  if (!module_enter(module, status) ||
      module_leave(module, run_reference(c, call), status) != GATHER_OK)
    return GATHER_FAILED;
  bool is_rejected;
  if (call_entry(&c->function->entry, call, &is_rejected, status) != GATHER_OK)
    return !c->has_expected || !is_rejected
               ? status->code
               : status_set(status, GATHER_DIFFERENT,
                            "the reference succeeds, but the compiled call fails: %s",
                            status->message);
  if (!module_enter(module, status))
    return GATHER_FAILED;
  GatherCode code = compare(c, call);
  module_leave(module, code == GATHER_OK, status);
  return status->code = code;
}

GatherCode gather_function_check(const GatherFunction *function, const GatherCall *call,
                                 GatherStatus *status) {
  GatherStatus own = {0};
  Check c = {.function = function, .error = &function->module->error, .effort.limit = INT64_MAX};
  if (!arguments_check_inputs(&function->entry.signature, call->input_count, call->inputs, true,
                              &own))
    return status_forward(status, &own);
  bool *is_created = calloc(max64(call->result_count, 1), sizeof *is_created);
  if (!is_created)
    return status_set(status, GATHER_FAILED, "out of memory");
  for (int i = 0; i < call->result_count; i++)
    is_created[i] = !call->results[i].data && !call->results[i].shape;
  GatherCode code = call_and_compare(&c, call, &own);
  for (int i = 0; code != GATHER_OK && i < call->result_count; i++)
    if (is_created[i])
      gather_tensor_destroy(&call->results[i]);
  free(is_created);
  rounding_destroy(&c.rounding);
  tensors_destroy(&c.inputs);
  tensors_destroy(&c.expected);
  tensors_destroy(&c.other);
  return status_forward(status, &own);
}
