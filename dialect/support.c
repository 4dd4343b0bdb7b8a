#include "dialect/support.h"

#include <mlir-c/Dialect/Linalg.h>
#include <string.h>

static bool is_structured(MlirOperation op) {
  return ir_in_dialect(op, "linalg") && ir_first_block(op).ptr &&
         mlirOperationGetNumResults(op) > 0 && mlirLinalgGetIndexingMapsAttribute(op).ptr;
}

const UpstreamOp *support_find(MlirOperation op) {
  MlirStringRef name = is_structured(op) ? ir_string(ANY_STRUCTURED_OP)
                                         : mlirIdentifierStr(mlirOperationGetName(op));
  // MLIR keeps a NUL after each name.
  for (const UpstreamOp *row = UPSTREAM_OPS; row->name; row++)
    if (*row->name == *name.data && strcmp(row->name, name.data) == 0 &&
        strlen(row->name) == name.length)
      return row->family != FAMILY_STRUCTURED || is_structured(op) ? row : NULL;
  return NULL;
}

const char *support_meaning(MlirOperation op) {
  const UpstreamOp *row = ir_in_dialect(op, "index") ? support_find(op) : NULL;
  return row && row->same_as ? row->same_as : mlirIdentifierStr(mlirOperationGetName(op)).data;
}

unsigned support_class(const Element *element) {
  if (element_is_integer(element))
    return element->bits == 0 ? OTHER_TYPES : element->bits > 64 ? WIDE_INTEGERS : INTEGERS;
  if (element->kind != ELEMENT_FLOAT)
    return OTHER_TYPES;
  if (!element_is_summable(element))
    return element->bits > 64 ? WIDE_FLOATS : OTHER_TYPES;
  return element->parts == 2 ? COMPLEX : element_is_narrow_float(element) ? NARROW_FLOATS : FLOATS;
}

static bool is_taken(MlirValue value, unsigned types) {
  Element element = element_of_value(value);
  bool is_bit = element_is_integer(&element) && element.bits == 1;
  return support_class(&element) & types || is_bit || mlirTypeIsAIndex(element.type);
}

static bool is_always_taken(MlirOperation op) {
  return (ir_in_dialect(op, "gather") && !ir_is(op, "gather.into")) || ir_is(op, "func.call") ||
         ir_is(op, "func.return") ||
         (ir_is_constant(op) && mlirTypeIsATensor(mlirValueGetType(ir_result(op))));
}

bool support_passes_over(MlirOperation op) {
  if (!ir_in_dialect(op, "torch") || mlirOperationGetNumResults(op) != 1 ||
      !ir_is_used(ir_result(op)) || mlirTypeIsATensor(mlirValueGetType(ir_result(op))))
    return false;
  FOR_EACH_USE(use, ir_result(op))
    if (!ir_in_dialect(mlirOpOperandGetOwner(use), "torch"))
      return false;
  return true;
}

// Upstream's verifier compares only the operands' shapes.
static bool is_softmax_of_tensors(MlirOperation op) {
  MlirType input = mlirValueGetType(ir_operand(op, 0)),
           output = mlirValueGetType(ir_operand(op, 1));
  return mlirOperationGetNumResults(op) == 1 && mlirTypeIsARankedTensor(input) &&
         mlirTypeIsARankedTensor(output) &&
         mlirTypeEqual(output, mlirValueGetType(ir_result(op))) &&
         mlirTypeIsAFloat(ir_element_type(input)) &&
         mlirTypeEqual(ir_element_type(input), ir_element_type(output));
}

bool support_check(MlirOperation op, Backend backend, Error *error) {
  static const char *const REFUSALS[] = {[ON_REFERENCE] =
                                             "cannot be run by the reference interpreter",
                                         [ON_CPU] = "cannot be compiled",
                                         [ON_CUDA] = "cannot be compiled for a GPU",
                                         [ON_VULKAN] = "cannot be compiled for a GPU"};
  if (is_always_taken(op) || support_passes_over(op))
    return true;
  const UpstreamOp *row = support_find(op);
  MlirAttribute reason = row ? mlirAttributeGetNull() : ir_attribute(op, LEFT_BECAUSE);
  if (reason.ptr && mlirAttributeIsAString(reason))
    return FAIL_AS(error, ERROR_UNSUPPORTED, "%s: it was not imported, since %s", REFUSALS[backend],
                   mlirStringAttrGetValue(reason).data);
  if (!row)
    return FAIL_AS(error, ERROR_UNSUPPORTED,
                   "%s: it is neither a gather op nor one of the upstream ops in docs/upstream.md, "
                   "nor a producer's op in docs/frameworks.md",
                   REFUSALS[backend]);
  MlirAttribute rounding =
      ir_is(op, "arith.truncf") ? ir_attribute(op, "roundingmode") : mlirAttributeGetNull();
  if (rounding.ptr && mlirIntegerAttrGetValueInt(rounding) != 0)
    return FAIL_AS(error, ERROR_UNSUPPORTED, "%s: floats round only to nearest, ties to even",
                   REFUSALS[backend]);
  if (ir_is(op, "linalg.softmax") && !is_softmax_of_tensors(op))
    return FAIL_AS(error, ERROR_UNSUPPORTED,
                   "%s unless its operands and result are tensors of one float type",
                   REFUSALS[backend]);
  if (!row->types[backend])
    return FAIL_AS(error, ERROR_UNSUPPORTED, "%s; %s", REFUSALS[backend],
                   backend == ON_REFERENCE ? "the cpu back end runs it unchecked"
                                           : "use the cpu back end");
  intptr_t operands = mlirOperationGetNumOperands(op);
  for (intptr_t i = 0; i < operands + mlirOperationGetNumResults(op); i++) {
    MlirValue value = i < operands ? ir_operand(op, i) : mlirOperationGetResult(op, i - operands);
    if (!is_taken(value, row->types[backend]))
      return FAIL_AS(error, ERROR_UNSUPPORTED, "%s with elements of type %s", REFUSALS[backend],
                     ir_type_text(element_of_value(value).type).chars);
  }
  return true;
}
