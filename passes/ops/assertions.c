#include "passes/ops/assertions.h"

#include "passes/ops/marks.h"

void assert_that(Builder *b, Value condition, const char *message) {
  if (is_exactly(condition, 1))
    return;
  Text text = ir_location_text(b->location);
  text_append(&text, "%s", message);
  CREATE(b, "cf.assert", .operands = {condition},
         .attributes = {{"msg", string_attribute(b, text.chars)},
                        {CHECKS_A_GATHER, unit_attribute(b, true)}});
}

// An assertion's message is fixed, so it shows only the sizes that are known now.
static Text side_text(int count, const Value *sizes) {
  Shape shape = shape_of_values(count == UNRANKED ? 1 : count, sizes);
  return count == UNRANKED ? interval_text(shape.dims[0]) : shape_text(&shape);
}

static void assert_sides(void *builder, Value holds, const char *message, int count,
                         const Value *left, const Value *right) {
  assert_that(
      builder, holds,
      shape_rule_message(message, 0, side_text(count, left).chars, side_text(count, right).chars)
          .chars);
}

void assert_shape(Builder *b, const Value *sizes, const Shape *declared) {
  for (int d = 0; d < declared->rank; d++) {
    Value fits = truth(b, true);
    if (declared->dims[d].low > 0)
      fits = compare(b, sizes[d], AT_LEAST, declared->dims[d].low);
    if (declared->dims[d].high != UNBOUNDED)
      fits = bit_and(b, fits, compare(b, sizes[d], AT_MOST, declared->dims[d].high));
    assert_that(b, fits, "rule G5: the result does not have the shape that its type says");
  }
}

int assert_rule(Builder *b, const GatherOp *op, const ShapeRule *rule, Value *out_gathered,
                Value *out_result) {
  Value sizes[ROLE_COUNT][MAX_RANK];
  Sizing sizing = {.b = b,
                   .rule = rule,
                   .sizes[OF_GATHERED] = out_gathered,
                   .require = assert_sides,
                   .context = b};
  for (int role = 0; role < ROLE_COUNT; role++) {
    sizing.sizes[role] = sizes[role];
    if (op_has(op, role))
      build_sizes(b, op->operands[role], sizes[role]);
  }
  sizing_check_bounds(&sizing);
  sizing_evaluate(&sizing, &rule->gathered, out_gathered);
  sizing_check_matches(&sizing);
  return sizing_evaluate(&sizing, &rule->results[op_result_count(op) - 1], out_result);
}
