// A deployment with no compiler. gather-compile made lookup.h from lookup.mlir.
#include "lookup.h"

#include <stdio.h>

int main(void) {
  float table[6][4], rows[2][4];
  for (int i = 0; i < 24; i++)
    table[i / 4][i % 4] = (float)i;
  int64_t ids[] = {1, -1};
  DLDevice host = {kDLCPU, 0};
  DLDataType f32 = {kDLFloat, 32, 1}, i64 = {kDLInt, 64, 1};
  DLTensor inputs[] = {{table, host, 2, f32, (int64_t[]){6, 4}},
                       {ids, host, 1, i64, (int64_t[]){2}}};
  DLTensor result = {rows, host, 2, f32, (int64_t[]){2, 4}};
  GatherCall call = {.input_count = 2, .inputs = inputs, .result_count = 1, .results = &result};
  GatherStatus status;
  if (gather_entry_call(lookup_entry(), &call, &status) != GATHER_OK) {
    (void)fprintf(stderr, "%s\n", status.message);
    return (int)status.code;
  }
  printf("rows start with %g and %g\n", rows[0][0], rows[1][0]);
}
