#include "passes/gpu/failures.h"

#include "passes/gpu/block.h"
#include "passes/target/checks.h"

static Value view_from_hook(Lowering *l, const char *hook, int bits, int64_t count) {
  Builder *b = l->b, inside = kernel_step_out(l);
  Value bytes = lowering_call(l, hook, memref_type(int_type(b, 8)), 0, NULL);
  Value words = view(b, bytes, int_type(b, bits), number(b, count));
  kernel_step_back(l, inside);
  return words;
}

Value failures_create_flag(Lowering *l) {
  if (!l->options->is_ptx)
    return view_from_hook(l, HOOK_PREFIX "flag", 32, 1);
  Builder start = builder_before(mlirBlockGetFirstOperation(ir_first_block(l->kernel->function)));
  Value flag = stack_array(&start, int_type(&start, 32), 1);
  store(&start, constant(&start, int_type(&start, 32), 0), flag, number(&start, 0));
  return flag;
}

Value failures_are_pending(Lowering *l) {
  Value claim = view_from_hook(l, HOOK_PREFIX "record", 32, 1);
  return compare(l->b, load(l->b, claim, number(l->b, 0), 0), UNEQUAL, 0);
}

void failures_end_kernel(Lowering *l) {
  Builder *b = l->b;
  Kernel *kernel = l->kernel;
  if (!kernel->flag.ptr || !l->options->is_ptx)
    return;
  kernel->record = view_from_hook(l, HOOK_PREFIX "record", 64, RECORD_WORDS);
  EMIT_IF(b, compare(b, load(b, kernel->flag, number(b, 0), 0), UNEQUAL, 0)) {
    Value was_claimed = atomically(b, ATOMIC_OR, constant(b, int_type(b, 64), 1), kernel->record,
                                   number(b, RECORD_CLAIM));
    EMIT_IF(b, compare(b, was_claimed, EQUAL, 0))
      l->search.emit(l, l->search.context);
  }
}

Value failures_after_launch(Lowering *l, const Kernel *kernel) {
  Builder *b = l->b;
  if (!kernel->flag.ptr || l->options->is_ptx)
    return truth(b, false);
  return compare(b, lowering_call(l, HOOK_PREFIX "peek_flag", int_type(b, 32), 0, NULL), UNEQUAL,
                 0);
}
