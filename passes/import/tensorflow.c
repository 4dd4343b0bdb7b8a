// TensorFlow and TensorFlow Lite.
#include "dialect/types.h"
#include "passes/import/elementwise.h"
#include "passes/import/producers.h"

#include <stdlib.h>
#include <string.h>

static bool follow_device(Import *import) {
  if (import->options->tensorflow_gives_zeros)
    import->op.out_of_range = RANGE_ZERO;
  return true;
}

static bool follow_policy(Import *import) {
  Text policy = foreign_attribute_text(ir_attribute(import->source, "bad_indices_policy"));
  if (!policy.length || !strcmp(policy.chars, "\"\"") || !strcmp(policy.chars, "\"DEFAULT\""))
    return follow_device(import);
  bool ignores = !strcmp(policy.chars, "\"IGNORE\"");
  import->op.out_of_range = ignores ? RANGE_ZERO : RANGE_ERROR;
  return ignores || !strcmp(policy.chars, "\"ERROR\"") ||
         FAIL(&import->error,
              "bad_indices_policy must be \"\", \"DEFAULT\", \"ERROR\" or \"IGNORE\", not %s",
              policy.chars);
}

// What follows "resource" in the text of the value's element type, or null if it is no variable.
static const char *held_type_text(Value value, Text *out_text) {
  *out_text = ir_type_text(ir_element_type(type_of(value)));
  const char *found = out_text->chars[0] == '!' ? strstr(out_text->chars, ".resource") : NULL;
  return found ? found + strlen(".resource") : NULL;
}

// TensorFlow itself decomposes them so: the variable is read, and the axis follows the batch.
static bool gather_from_variable(Import *import) {
  Builder *b = &import->b;
  Text text;
  const char *held = held_type_text(import->tensors[0], &text);
  if (!held)
    return FAIL(&import->error, "the resource must be a variable, not %s", text.chars);
  MlirType type = mlirUnrankedTensorTypeGet(ir_element_type(import->declared));
  if (strncmp(held, "<tensor<", strlen("<tensor<")) == 0 && !strchr(held, ','))
    type = mlirTypeParseGet(b->context, mlirStringRefCreate(held + 1, strlen(held) - 2));
  if (!type.ptr || import->op.batch_dims < 0)
    return FAIL(&import->error, "needs a variable that holds a tensor, and batch_dims >= 0");
  import->op.operands[ROLE_DATA] =
      BUILD(b, "tf.ReadVariableOp", .operands = {import->tensors[0]}, .type = type);
  import->op.axis = import->op.batch_dims;
  return follow_policy(import);
}

static bool is_called(MlirOperation function) {
  MlirOperation module = mlirOperationGetParentOperation(function);
  FOR_EACH_OP_UNDER(op, module) {
    if (ir_is(op, "func.call") && mlirAttributeEqual(ir_referenced_name(ir_attribute(op, "callee")),
                                                     ir_attribute(function, "sym_name")))
      return true;
  }
  return false;
}

static bool is_only_read(Value variable) {
  FOR_EACH_USE(use, variable)
    if (!ir_is(mlirOpOperandGetOwner(use), "tf.ReadVariableOp"))
      return false;
  return true;
}

static bool retype_function(MlirOperation function) {
  MlirType old = ir_function_type(function);
  intptr_t inputs = mlirFunctionTypeGetNumInputs(old), results = mlirFunctionTypeGetNumResults(old);
  MlirType *types = calloc(inputs + results, sizeof *types);
  if (!types)
    return false;
  for (intptr_t i = 0; i < inputs + results; i++)
    types[i] = i < inputs ? type_of(mlirBlockGetArgument(ir_first_block(function), i))
                          : mlirFunctionTypeGetResult(old, i - inputs);
  MlirType type =
      mlirFunctionTypeGet(mlirTypeGetContext(old), inputs, types, results, types + inputs);
  mlirOperationSetAttributeByName(function, ir_string("function_type"), mlirTypeAttrGet(type));
  free(types);
  return true;
}

// The caller of a whole program passes a variable's elements in its place.
static bool read_variable(Import *import) {
  Value variable = import->results[0] = import->tensors[0];
  Text text;
  if (!held_type_text(variable, &text))
    return true;
  MlirOperation function = mlirValueIsABlockArgument(variable)
                               ? mlirBlockGetParentOperation(mlirBlockArgumentGetOwner(variable))
                               : (MlirOperation){0};
  if (!ir_is_public_function(function) || !is_only_read(variable) || is_called(function))
    return LEAVE(import, "a variable must be an argument of the entry function, and only be read");
  mlirValueSetType(variable, import->declared);
  return retype_function(function) || FAIL_FOR_MEMORY(&import->error);
}

static bool look_up_rows(Import *import) {
  int value = rank_of(import->op.operands[ROLE_DATA]),
      lookup = rank_of(import->op.operands[ROLE_INDICES]);
  if ((lookup != 1 && lookup != UNRANKED) || value == 0 || value == 1)
    return FAIL(&import->error, "lookup must have rank 1, and value rank 2 or more");
  return mlirTypeEqual(ir_element_type(type_of(import->op.operands[ROLE_DATA])),
                       ir_element_type(import->declared)) ||
         LEAVE(import, "it dequantises the rows that it takes");
}

#define PARAMS .data_name = "params"

const ImportRow TENSORFLOW_OPS[] = {
    {"tf.Gather", "di", "gather.take", PARAMS, .index_widths = 32 + 64, .rewrite = follow_device},
    {"tf.GatherV2", "dia", "gather.dynamic_take", PARAMS, .index_widths = 16 + 32 + 64,
     .attributes = {"batch_dims"}, .rewrite = follow_device},
    {"tf.GatherNd", "di", "gather.nd", PARAMS, .index_widths = 16 + 32 + 64,
     .rewrite = follow_policy},
    {"tf.ResourceGather", "ti", "gather.take", PARAMS, .index_widths = 32 + 64,
     .attributes = {"batch_dims"}, .rewrite = gather_from_variable},
    {"tf.ResourceGatherNd", "ti", "gather.nd", PARAMS, .index_widths = 32 + 64,
     .rewrite = gather_from_variable},
    {"tfl.gather", "di", "gather.take", PARAMS, .index_widths = 16 + 32 + 64,
     .attributes = {"axis", "batch_dims"}},
    {"tfl.gather_nd", "di", "gather.nd", PARAMS, .index_widths = 16 + 32 + 64},
    {"tfl.embedding_lookup", "id", "gather.take", .data_name = "value", .indices_name = "lookup",
     .index_widths = 32, .rewrite = look_up_rows},

    {"tf.Const", "", PLAIN(import_as_known), .takes_any_rank = true},
    {"tf.Identity", "t", PLAIN(import_as_identity), .takes_any_rank = true},
    {"tf.ReadVariableOp", "t", PLAIN(read_variable), .takes_any_rank = true},
    ELEMENTWISE("tf.AddV2", "tt", "add"),
    ELEMENTWISE("tf.Sub", "tt", "subtract"),
    ELEMENTWISE("tf.Mul", "tt", "multiply"),
    ELEMENTWISE("tf.Less", "tt", "LT"),
    ELEMENTWISE("tf.GreaterEqual", "tt", "GE"),
    ELEMENTWISE("tf.SelectV2", "ttt", "select"),
    {"tf.Reshape", "t-", PLAIN(import_as_static_reshape)},
    {"tf.Shape", "-", PLAIN(import_as_known)},
    {"tfl.shape", "-", PLAIN(import_as_known)},
    {"tf.Cast", "t", PLAIN(elementwise_import_conversion)},
    {"tfl.cast", "t", PLAIN(elementwise_import_conversion)},
    {0},
};
