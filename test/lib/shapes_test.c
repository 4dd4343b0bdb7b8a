// gather_entry_shapes reads no element, even where an empty table makes every index bad.
// RUN: %cc %s %libgather -o %t && %t cpu && %t cuda
#include "test/support/compiled.h"

#include <sys/mman.h>

// Each makes %r, and %j for the second result.
static const char *const BODIES[] = {
    "%j = tensor.cast %i : !i to !i\n %r = gather.take %x[%i] : (!x, !i) -> !r",
    "%j = tensor.cast %i : !i to !i\n"
    "%r = gather.take %x[%i] out_of_range(clamp) : (!x, !i) -> !r",
    // The indices are a result, or scratch, that no kernel has filled.
    "%j = arith.addi %i, %i : !i\n %r = gather.take %x[%j] : (!x, !i) -> !r",
    "%j = tensor.cast %i : !i to !i\n %k = gather.take %i[%o] : (!i, !o) -> tensor<?x?xi64>\n"
    "%r = gather.take %x[%k] : (!x, !i) -> !r",
    // The take is fused into its reader.
    "%j = tensor.cast %i : !i to !i\n %t = gather.take %x[%i] : (!x, !i) -> !r\n"
    "%r = arith.negf %t : !r",
    "%j = tensor.cast %i : !i to !i\n %t = gather.elements %x[%i] : (!x, !i) -> !x\n"
    "%r = gather.take %t[%i] out_of_range(zero) : (!x, !i) -> !r",
    "%j = tensor.cast %i : !i to !i\n %t = gather.bag sum %x[%o] offsets(%o) : (!x, !o, !o) -> !x\n"
    "%r = gather.take %t[%i] : (!x, !i) -> !r",
    "%j = tensor.cast %i : !i to !i\n %p = tensor.cast %i : !i to tensor<?x2xi64>\n"
    "%t = gather.nd %x[%p] : (!x, tensor<?x2xi64>) -> tensor<?xf32>\n"
    "%u = gather.take %t[%i] : (tensor<?xf32>, !i) -> !x\n %r = gather.take %u[%i] : (!x, !i) -> "
    "!r",
    "%j = tensor.cast %i : !i to !i\n %t = gather.take %x[%i] out_of_range(zero) : (!x, !i) -> !r\n"
    "%u = gather.take_grad %t, %x[%i] : (!r, !x, !i) -> !x\n"
    "%r = gather.take %u[%i] out_of_range(zero) : (!x, !i) -> !r",
};

static void ask(const GatherEntry *entry, void *data, int64_t rows) {
  DLTensor inputs[] = {TENSOR(data, DTYPE(kDLFloat, 32), rows, 4),
                       TENSOR(data, DTYPE(kDLInt, 64), 3, 2), TENSOR(data, DTYPE(kDLInt, 64), 3)};
  DLTensor results[2] = {0};
  GatherStatus status;
  gather_entry_shapes(entry, &(GatherCall){3, inputs, 2, results}, &status);
  if (rows)
    EXPECT(status.code == GATHER_OK && results[0].shape[0] == 3 && !results[0].data);
  else
    EXPECT(is_refusal(&status, GATHER_FAILED, "] = 0 is not in [0, 0)"));
  gather_tensor_destroy(&results[0]);
  gather_tensor_destroy(&results[1]);
}

int main(int argc, char **argv) {
  void *unreadable = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (size_t i = 0; i < sizeof BODIES / sizeof *BODIES; i++) {
    GatherFunction *function = compiled(
        backend_of_arguments(argc, argv),
        "!x = tensor<?x?xf32>\n!i = tensor<?x?xi64>\n!o = tensor<?xi64>\n!r = tensor<?x?x?xf32>\n"
        "func.func @main(%%x: !x, %%i: !i, %%o: !o) -> (!r, !i) {\n%s\nreturn %%r, %%j : !r, !i\n}",
        BODIES[i]);
    const GatherEntry *entry = gather_function_entry(function);
    EXPECT(!entry->shapes_need_data);
    for (int64_t rows = 0; rows <= 5; rows += 5) {
      ask(entry, NULL, rows);
      ask(entry, unreadable, rows);
    }
    gather_function_destroy(function);
  }
}
