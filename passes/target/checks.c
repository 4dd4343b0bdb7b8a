#include "passes/target/checks.h"

#include "passes/target/c_library.h"
#include "passes/target/target.h"

#include <inttypes.h>
#include <mlir-c/Dialect/LLVM.h>
#include <stdarg.h>
#include <string.h>

static void add_text(Message *message, const char *text) {
  for (; *text; text++)
    text_append(&message->format, *text == '%' ? "%c%%" : "%c", *text);
}

Message message_begin(Lowering *l) {
  Message message = {0};
  add_text(&message, ir_location_text(l->b->location).chars);
  return message;
}

void message_add_as(Message *message, char conversion, Value value) {
  int64_t known;
  if (conversion == 'd' && is_known(value, &known)) {
    text_append(&message->format, "%" PRId64, known);
  } else if (message->count < COUNT_OF(message->values)) {
    text_append(&message->format, "%%%c", conversion);
    message->values[message->count++] = value;
  }
}

void message_add(Message *message, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  for (; *format; format++) {
    if (*format != '%')
      text_append(&message->format, "%c", *format);
    else if (*++format == 's')
      add_text(message, va_arg(arguments, const char *));
    else
      message_add_as(message, 'd', va_arg(arguments, Value));
  }
  va_end(arguments);
}

void message_add_sizes(Message *message, int rank, const Value *sizes) {
  message_add(message, "[");
  for (int d = 0; d < rank; d++)
    message_add(message, d ? ", %d" : "%d", sizes[d]);
  message_add(message, "]");
}

// As with the hook, only the first failure counts.
static void record_failure(Lowering *l, const Message *message) {
  Builder *b = l->b, inside = kernel_step_out(l);
  Value site = HOOK(l, "site", index_type(b), lowering_string(l, ir_string(message->format.chars)));
  kernel_step_back(l, inside);
  Value record = l->kernel->record;
  MlirType i64 = int_type(b, 64);
  EMIT_IF(b, compare(b, load(b, record, number(b, RECORD_SITE), 0), EQUAL, 0)) {
    store(b, resize(b, site, i64, true), record, number(b, RECORD_SITE));
    for (int i = 0; i < message->count; i++)
      store(b, resize(b, message->values[i], i64, true), record, number(b, RECORD_VALUES + i));
  }
}

void check_fail(Lowering *l, const Message *message) {
  if (l->kernel && l->kernel->record.ptr) {
    record_failure(l, message);
    return;
  }
  for (int i = 0; i < message->count; i++)
    HOOK(l, "note", VOID, message->values[i]);
  HOOK(l, "fail", VOID, lowering_string(l, ir_string(message->format.chars)));
  if (l->options->aborts && l->names_symbols)
    abort_with(l, lowering_call(l, HOOK_PREFIX "failure", mlirLLVMPointerTypeGet(l->b->context, 0),
                                0, NULL));
}

void check_message(Lowering *l, Value condition, const Message *message) {
  EMIT_IF(l->b, logical_not(l->b, condition))
    check_fail(l, message);
}

void check_sides(Lowering *l, Value condition, const char *format, int rank, const Value *left,
                 const Value *right) {
  Message message = message_begin(l);
  for (const Value *side = left; *format; format++) {
    if (*format != '%') {
      text_append(&message.format, "%c", *format);
      continue;
    }
    if (rank == UNRANKED)
      message_add(&message, "%d", *side);
    else
      message_add_sizes(&message, rank, side);
    side = right;
    format++;
  }
  check_message(l, condition, &message);
}

bool check_shape(Lowering *l, const char *subject, int rank, Value *sizes, const Shape *declared) {
  Builder *b = l->b;
  if (declared->rank == UNRANKED)
    return true;
  if (declared->rank != rank)
    return FAIL(&l->error, "%s has rank %d, but its type says %s", subject, rank,
                shape_text(declared).chars);
  Value fits = truth(b, true);
  for (int d = 0; d < rank; d++) {
    Interval dim = declared->dims[d];
    if (interval_is_exact(dim))
      fits = bit_and(b, fits, compare(b, sizes[d], EQUAL, dim.low));
    else if (dim.low > 0 || dim.high != UNBOUNDED)
      fits = bit_and(b, fits,
                     bit_and(b, compare(b, sizes[d], AT_LEAST, dim.low),
                             compare(b, sizes[d], AT_MOST, dim.high)));
  }
  Message message = message_begin(l);
  message_add(&message, "%s has shape ", subject);
  message_add_sizes(&message, rank, sizes);
  message_add(&message, ", but its type says %s", shape_text(declared).chars);
  check_message(l, fits, &message);
  for (int d = 0; d < rank; d++)
    if (interval_is_exact(declared->dims[d]))
      sizes[d] = number(b, declared->dims[d].low);
  return true;
}

// Whether the product of two positive numbers is an int64_t.
static Value product_fits(Builder *b, Value x, Value y) {
  int64_t left, right, unused;
  if (is_known(x, &left) && is_known(y, &right))
    return truth(b, !__builtin_mul_overflow(left, right, &unused));
  if (is_known(x, &left))
    return compare(b, y, AT_MOST, INT64_MAX / max64(left, 1));
  if (is_known(y, &right))
    return compare(b, x, AT_MOST, INT64_MAX / max64(right, 1));
  MlirType halves[] = {index_type(b), index_type(b)};
  MlirOperation wide =
      CREATE(b, "arith.mului_extended", .operands = {x, y}, .types = halves, .type_count = 2);
  return bit_and(b, compare(b, ir_result(wide), AT_LEAST, 0),
                 compare(b, mlirOperationGetResult(wide, 1), EQUAL, 0));
}

Value size_fits(Builder *b, int rank, const Value *sizes, int element_bytes) {
  Value nonzero = number(b, element_bytes), fits = truth(b, true);
  for (int d = 0; d < rank; d++) {
    Value factor = maximum(b, sizes[d], 1);
    fits = bit_and(b, fits,
                   bit_and(b, compare(b, sizes[d], AT_LEAST, 0), product_fits(b, nonzero, factor)));
    nonzero = multiply(b, nonzero, factor);
  }
  return fits;
}

Value check_size_in_bytes(Lowering *l, int rank, const Value *sizes, int element_bytes) {
  Builder *b = l->b;
  Value fits = size_fits(b, rank, sizes, element_bytes);
  Message message = message_begin(l);
  message_add(&message, "the size of a tensor of shape ");
  message_add_sizes(&message, rank, sizes);
  message_add(&message, " overflows or is negative");
  check_message(l, fits, &message);
  return multiply(b, product(b, sizes, 0, rank), element_bytes);
}
