// With a stride of 0 a window meets one place many times. Reads then add up, and of the writes only
// the last counts.
#include "passes/differentiate/slices.h"

static Value zeros(Builder *b, int rank, const Value *sizes, Value like) {
  return build_splat(b, rank, sizes, constant(b, ir_element_type(type_of(like)), 0));
}

static Window read_window(Tape *tape) {
  Slice slice;
  upstream_read_slice(tape->op, &slice);
  Window window = {.rank = slice.rank};
  for (int d = 0; d < slice.rank; d++) {
    window.offsets[d] = mixed_value(&tape->b, slice.offsets[d]);
    window.sizes[d] = mixed_value(&tape->b, slice.sizes[d]);
    window.strides[d] = mixed_value(&tape->b, slice.strides[d]);
  }
  return window;
}

static bool may_repeat(const Window *window, int d) {
  int64_t size, stride;
  return (!is_known(window->sizes[d], &size) || size > 1) &&
         (!is_known(window->strides[d], &stride) || stride == 0);
}

// The same places, each once.
static Window without_repeats(Builder *b, Window window) {
  for (int d = 0; d < window.rank; d++) {
    if (!may_repeat(&window, d))
      continue;
    Value repeats = compare(b, window.strides[d], EQUAL, 0);
    window.sizes[d] = choose(b, repeats, minimum(b, window.sizes[d], 1), window.sizes[d]);
    window.strides[d] = choose(b, repeats, number(b, 1), window.strides[d]);
  }
  return window;
}

// The sum along a dimension if its stride is 0, and otherwise the gradient itself. Null on failure.
static Value sum_repeats(Tape *tape, Value gradient, int d, Value stride, Value distinct) {
  Builder *b = &tape->b;
  Value source = tape_sum_along(tape, gradient, d);
  if (!source.ptr)
    return source;
  Window chosen = window_of_whole(b, gradient);
  if (!is_exactly(stride, 0)) {
    source = tape_concatenate(tape, gradient, source, d);
    chosen.offsets[d] = choose(b, compare(b, stride, EQUAL, 0), chosen.sizes[d], number(b, 0));
  }
  chosen.sizes[d] = distinct;
  return build_extract_slice(b, source, &chosen, (MlirType){0});
}

static void add_within_zeros(Tape *tape, Value small, const Window *window) {
  Builder *b = &tape->b;
  Value large = ir_operand(tape->op, 0), sizes[MAX_RANK];
  Value nothing = zeros(b, build_sizes(b, large, sizes), sizes, large);
  small = build_reshape(b, small, window->rank, window->sizes);
  tape_add(tape, large, build_insert_slice(b, small, nothing, window));
}

bool slices_pass_extract_slice(Tape *tape, Value gradient) {
  Window window = read_window(tape), distinct = without_repeats(&tape->b, window);
  for (int d = 0; d < window.rank; d++) {
    if (!may_repeat(&window, d))
      continue;
    gradient = build_reshape(&tape->b, gradient, window.rank, window.sizes);
    gradient = sum_repeats(tape, gradient, d, window.strides[d], distinct.sizes[d]);
    if (!gradient.ptr)
      return false;
    window.sizes[d] = distinct.sizes[d];
  }
  add_within_zeros(tape, gradient, &distinct);
  return true;
}

// Puts what the distinct places got at the last entry that wrote each.
static Value give_to_last_writes(Builder *b, Value part, const Window *window,
                                 const Window *distinct) {
  Window last = *distinct;
  bool repeats = false;
  for (int d = 0; d < window->rank; d++) {
    repeats |= may_repeat(window, d);
    last.offsets[d] =
        may_repeat(window, d) ? subtract(b, window->sizes[d], distinct->sizes[d]) : number(b, 0);
    last.strides[d] = number(b, 1);
  }
  return repeats ? build_insert_slice(b, part, zeros(b, window->rank, window->sizes, part), &last)
                 : part;
}

bool slices_pass_insert_slice(Tape *tape, Value gradient) {
  Builder *b = &tape->b;
  Window window = read_window(tape), distinct = without_repeats(b, window);
  Value part = build_extract_slice(b, gradient, &distinct, (MlirType){0});
  tape_add_reshaped(tape, ir_operand(tape->op, 0),
                    give_to_last_writes(b, part, &window, &distinct));
  Value nothing = zeros(b, distinct.rank, distinct.sizes, part);
  tape_add(tape, ir_operand(tape->op, 1), build_insert_slice(b, nothing, gradient, &distinct));
  return true;
}

bool slices_pass_extract(Tape *tape, Value gradient) {
  Builder *b = &tape->b;
  Window window = window_of_whole(b, ir_operand(tape->op, 0));
  for (int d = 0; d < window.rank; d++) {
    window.offsets[d] = ir_operand(tape->op, 1 + d);
    window.sizes[d] = number(b, 1);
  }
  add_within_zeros(tape, build_splat(b, window.rank, window.sizes, gradient), &window);
  return true;
}

bool slices_pass_concat(Tape *tape, Value gradient) {
  Builder *b = &tape->b;
  int along = (int)upstream_integer(tape->op, "dim");
  Value offset = number(b, 0);
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(tape->op); i++) {
    Window window = window_of_whole(b, ir_operand(tape->op, i));
    window.offsets[along] = offset;
    tape_add(tape, ir_operand(tape->op, i),
             build_extract_slice(b, gradient, &window, (MlirType){0}));
    offset = add(b, offset, window.sizes[along]);
  }
  return true;
}
