#include "passes/upstream/softmax.h"

#include "passes/emit/tensors.h"

#include <math.h>
#include <mlir-c/AffineExpr.h>
#include <mlir-c/AffineMap.h>

typedef struct {
  Builder *b;
  MlirType element;
  int rank, along;
} Softmax;

// A tensor of a lower rank has one element for each line along the op's dimension.
static MlirAttribute map_for(const Softmax *s, Value tensor) {
  MlirAffineExpr followed[MAX_RANK];
  int count = 0;
  for (int d = 0; d < s->rank; d++)
    if (d != s->along || rank_of(tensor) == s->rank)
      followed[count++] = mlirAffineDimExprGet(s->b->context, d);
  return mlirAffineMapAttrGet(mlirAffineMapGet(s->b->context, s->rank, 0, count, followed));
}

typedef struct {
  Value operands[MAX_LISTED]; // the output is the last
  const char *combine;        // the op for the first operand's element and the line's
  const char *then;           // if not null, an op for its result
} Stage;

static Value build_stage(const Softmax *s, const Stage *stage) {
  Builder *b = s->b;
  MlirAttribute maps[MAX_LISTED], kinds[MAX_RANK];
  int count = 0;
  for (; stage->operands[count].ptr; count++)
    maps[count] = map_for(s, stage->operands[count]);
  Value output = stage->operands[count - 1], of_line = {0};
  for (int d = 0; d < s->rank; d++) {
    bool is_reduced = d == s->along && rank_of(output) < s->rank;
    kinds[d] = mlirAttributeParseGet(b->context,
                                     ir_string(is_reduced ? "#linalg.iterator_type<reduction>"
                                                          : "#linalg.iterator_type<parallel>"));
  }
  MlirOperation generic =
      CREATE(b, "linalg.generic", .more = stage->operands, .more_count = count,
             .type = type_of(output), .regions = 1,
             .attributes = {SEGMENTS(b, count - 1, 1),
                            {"indexing_maps", mlirArrayAttrGet(b->context, count, maps)},
                            {"iterator_types", mlirArrayAttrGet(b->context, s->rank, kinds)}});
  builder_move_to_end(b, ir_first_block(generic));
  for (int i = 0; i < count; i++) {
    Value argument = mlirBlockAddArgument(b->block, s->element, b->location);
    of_line = rank_of(stage->operands[i]) < s->rank ? argument : of_line;
  }
  Value result = apply(b, stage->combine, mlirBlockGetArgument(b->block, 0), of_line);
  if (stage->then)
    result = BUILD(b, stage->then, .operands = {result}, .type = s->element);
  CREATE(b, "linalg.yield", .operands = {result});
  builder_move_after(b, generic);
  return ir_result(generic);
}

static Value fill_lines(const Softmax *s, Value input, double start) {
  Value sizes[MAX_RANK];
  for (int d = 0; d < s->rank - 1; d++)
    sizes[d] = build_dim(s->b, input, d + (d >= s->along));
  return build_splat(s->b, s->rank - 1, sizes, float_constant(s->b, s->element, start));
}

void softmax_decompose(MlirOperation op) {
  Builder b = builder_before(op);
  Value input = ir_operand(op, 0), output = ir_operand(op, 1);
  Softmax s = {.b = &b,
               .element = ir_element_type(type_of(input)),
               .rank = rank_of(input),
               .along = (int)upstream_integer(op, "dimension")};
  // A type with no infinity starts from NaN, which maxnumf passes over.
  Value largest = build_stage(&s, &(Stage){.operands = {input, fill_lines(&s, input, -INFINITY)},
                                           .combine = "arith.maxnumf"});
  // The output is operand 1 too, so that an error about its shape has the number that the user
  // sees.
  Value powers = build_stage(&s, &(Stage){.operands = {input, output, largest, output},
                                          .combine = "arith.subf",
                                          .then = "math.exp"});
  Value sums = build_stage(
      &s, &(Stage){.operands = {powers, fill_lines(&s, input, 0)}, .combine = "arith.addf"});
  mlirValueReplaceAllUsesOfWith(
      ir_result(op),
      build_stage(&s, &(Stage){.operands = {powers, sums, output}, .combine = "arith.divf"}));
  mlirOperationDestroy(op);
}
