#include "passes/emit/generic.h"

#include <mlir-c/AffineExpr.h>
#include <mlir-c/AffineMap.h>

static MlirAttribute indexing_map(Builder *b, int loops, int rank, const int *follows) {
  MlirAffineExpr results[MAX_RANK];
  for (int d = 0; d < rank; d++)
    results[d] = follows && follows[d] < 0
                     ? mlirAffineConstantExprGet(b->context, 0)
                     : mlirAffineDimExprGet(b->context, follows ? follows[d] : d);
  return mlirAffineMapAttrGet(mlirAffineMapGet(b->context, loops, 0, rank, results));
}

MlirOperation generic_open(Builder *b, int count, const GenericInput *inputs, Value destination,
                           int reduced) {
  int loops = reduced ? reduced : rank_of(destination);
  MlirAttribute maps[MAX_RANK + 1], kinds[MAX_RANK];
  Value operands[MAX_RANK + 1];
  for (int i = 0; i <= count; i++) {
    operands[i] = i < count ? inputs[i].tensor : destination;
    maps[i] = indexing_map(b, loops, rank_of(operands[i]), i < count ? inputs[i].follows : NULL);
  }
  MlirAttribute kind =
      mlirAttributeParseGet(b->context, ir_string(reduced ? "#linalg.iterator_type<reduction>"
                                                          : "#linalg.iterator_type<parallel>"));
  for (int d = 0; d < loops; d++)
    kinds[d] = kind;
  MlirOperation op =
      CREATE(b, "linalg.generic", .more = operands, .more_count = count + 1,
             .type = is_memref(destination) ? (MlirType){0} : type_of(destination), .regions = 1,
             .attributes = {SEGMENTS(b, count, 1),
                            {"indexing_maps", mlirArrayAttrGet(b->context, count + 1, maps)},
                            {"iterator_types", mlirArrayAttrGet(b->context, loops, kinds)}});
  builder_move_to_end(b, ir_first_block(op));
  for (int i = 0; i <= count; i++)
    mlirBlockAddArgument(b->block, ir_element_type(type_of(operands[i])), b->location);
  return op;
}

Value generic_coordinate(Builder *b, int loop) {
  return BUILD(b, "linalg.index", .type = index_type(b),
               .attributes = {{"dim", i64_attribute(b, loop)}});
}

Value generic_close(Builder *b, MlirOperation generic, Value element) {
  CREATE(b, "linalg.yield", .operands = {element});
  builder_move_after(b, generic);
  return mlirOperationGetNumResults(generic)
             ? ir_result(generic)
             : ir_operand(generic, mlirOperationGetNumOperands(generic) - 1);
}
