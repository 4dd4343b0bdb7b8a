// Neighbouring threads move neighbouring units, so accesses coalesce and short rows share a warp.
#include "passes/gpu/grid.h"
#include "passes/target/buffers.h"

DECLARE_EMITTER(copy_units) {
  Builder *b = l->b;
  const Buffer *data = &plan->operands[ROLE_DATA];
  MlirType unit = self->width > 8 ? vector_type(self->width / 4, int_type(b, 32))
                                  : int_type(b, 8 * (int)self->width);
  Value source = view(b, data->bytes, unit, divide(b, buffer_size_in_bytes(b, data), self->width));
  Value target =
      view(b, result->bytes, unit, divide(b, buffer_size_in_bytes(b, result), self->width));
  Spacing spacing = spacing_of(b, plan, self->width);
  Grid grid = {.rows = plan_slices(b, plan),
               .columns = divide(b, plan_row_bytes(b, plan), self->width)};
  EMIT_GRID(l, "copy", grid) {
    Located at = locate_numbered_slice(b, plan, grid.row);
    Value to = add(b, multiply(b, grid.row, grid.columns), grid.column);
    EMIT_FORK(b, valid, at.is_valid, NULL) {
      if (valid.is_true)
        store(b, load(b, source, add(b, spacing_start(b, spacing, at.if_valid), grid.column), 0),
              target, to);
      else if (plan->op.out_of_range == RANGE_ZERO)
        store(b, constant(b, unit, 0), target, to);
      else
        kernel_report(l, truth(b, true));
    }
  }
  return grid.met_bad_index;
}
