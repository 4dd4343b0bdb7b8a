#include "passes/plan/keys.h"

#include "passes/plan/locate.h"
#include "passes/target/buffers.h"

Value keys_write(Lowering *l, const Plan *plan, const Buffer *keys) {
  Builder *b = l->b;
  Value target = buffer_view(b, keys);
  Grid grid = {.rows = number(b, 1), .columns = plan_slices(b, plan)};
  EMIT_GRID(l, "keys", grid) {
    Located at = locate_numbered_slice(b, plan, grid.column);
    locate_report(l, plan, at.is_allowed);
    Value key = choose(b, at.is_valid, at.slice, number(b, -1));
    store(b, resize(b, key, int_type(b, 64), true), target, grid.column);
  }
  return grid.met_bad_index;
}
