// A C program with no MLIR of its own: it infers, evaluates, compiles and calls.
#include <gather/gather.h>

#include <stdio.h>
#include <stdlib.h>

static const char SOURCE[] =
    "func.func @main(%table: tensor<?x2xf32>, %ids: tensor<?xi64>) -> tensor<?x2xf32> {\n"
    "  %0 = gather.take %table[%ids] : (tensor<?x2xf32>, tensor<?xi64>) -> tensor<?x2xf32>\n"
    "  return %0 : tensor<?x2xf32>\n"
    "}\n";

static GatherStatus status;

static void require(GatherCode code) {
  if (code == GATHER_OK)
    return;
  (void)fprintf(stderr, "%s\n", status.message);
  exit((int)code);
}

static void print_and_destroy(const char *label, DLTensor *rows) {
  printf("%s:", label);
  for (int64_t i = 0; i < rows->shape[0] * rows->shape[1]; i++)
    printf(" %g", ((float *)rows->data)[i]);
  printf("\n");
  gather_tensor_destroy(rows);
}

int main(void) {
  GatherOpInfo take = {.name = "gather.take"};
  GatherShape operands[] = {{2, {0, 2}, {INT64_MAX, 2}}, {1, {1}, {8}}}, shape;
  require(gather_op_infer(&take, 2, operands, &shape, &status));
  printf("inferred: %d to %d rows\n", (int)shape.low[0], (int)shape.high[0]);

  float table[] = {0, 1, 10, 11, 20, 21};
  int64_t ids[] = {2, 0, 3}, table_shape[] = {3, 2}, count = 2;
  DLTensor inputs[] = {{table, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, table_shape},
                       {ids, {kDLCPU, 0}, 1, {kDLInt, 64, 1}, &count}};
  DLTensor rows = {0};
  require(gather_op_evaluate(&take, 2, inputs, &rows, &status));
  print_and_destroy("evaluated", &rows);

  GatherModule *module;
  GatherFunction *function;
  require(gather_module_parse(SOURCE, sizeof SOURCE - 1, "lookup", &module, &status));
  require(gather_function_create(module, NULL, &function, &status));
  GatherCall call = {.input_count = 2, .inputs = inputs, .result_count = 1, .results = &rows};
  for (count = 1; count <= 3; count++)
    if (gather_entry_call(gather_function_entry(function), &call, &status) == GATHER_OK)
      print_and_destroy("called", &rows);
    else
      printf("refused: %s\n", status.message);
  gather_function_destroy(function);
  gather_module_destroy(module);
}
