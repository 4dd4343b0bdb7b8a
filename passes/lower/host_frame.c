#include "passes/lower/host_frame.h"

#include "passes/emit/scalars.h"
#include "passes/ops/scratch.h"
#include "passes/target/memrefs.h"
#include "passes/target/values.h"

// The host's code runs on after a failure.
static Value all_passed(Lowering *l) {
  return compare(l->b, lowering_call(l, HOOK_PREFIX "ok", int_type(l->b, 32), 0, NULL), UNEQUAL, 0);
}

// Upstream's analysis cannot follow the elements into a kernel, so it could let them be overwritten
// too soon. This shows it a later read of the tensor, in code that never runs: no address is 1.
static void keep_until_done(Lowering *l, Loan loan) {
  Builder *b = l->b, before = *b;
  if (ir_is_constant(ir_producer(loan.tensor)))
    return;
  builder_move_after(b, l->op);
  Value address = address_of(b, loan.memref), coordinates[MAX_RANK];
  for (int d = 0; d < rank_of(loan.tensor); d++)
    coordinates[d] = address;
  EMIT_IF(b, compare(b, address, EQUAL, 1)) {
    Scalar element = scalar_of_native(b, build_extract(b, loan.tensor, coordinates));
    Value bits =
        convert(b, "arith.bitcast", element.parts[0], int_type(b, 8 * element.element.part_bytes));
    prefetch(b, loan.memref, as_index(b, bits), PREFETCH_FAR);
  }
  *b = before;
}

static bool read_tensor(Lowering *l, Value tensor, Buffer *buffer) {
  if (is_memref(tensor))
    memrefs_read(l, tensor, buffer);
  else
    keep_until_done(l, values_borrow(l, tensor, buffer));
  return true;
}

// Asked for a compact memref, bufferization would copy a slice, and an argument of any layout.
static bool place_tensor(Lowering *l, Value tensor, const Buffer *shape, Placement *out_placement) {
  if (is_memref(tensor) ? memrefs_is_compact(tensor)
                        : shape->bytes.ptr || ir_is_constant(ir_producer(tensor)))
    return false;
  Loan loan = is_memref(tensor) ? (Loan){.memref = tensor} : values_lend(l, tensor, shape, true);
  loan.memref = memrefs_place(l, loan.memref, shape, out_placement);
  if (loan.tensor.ptr)
    keep_until_done(l, loan);
  else
    memrefs_keep(l, loan.memref);
  return true;
}

static void release(Lowering *l, MlirOperation allocation) { scratch_release(l->b, allocation); }

const Frame IN_A_HOST = {.all_passed = all_passed,
                         .read_tensor = read_tensor,
                         .place_tensor = place_tensor,
                         .release = release,
                         .alignment = CACHE_LINE};
