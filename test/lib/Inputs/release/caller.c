// The source of the callers.
#include "entries.h"

#include <stdio.h>

int main(void) {
  float table[][2] = {{1, 2}, {3, 4}, {5, 6}}, rows[2][2];
  unsigned char nibbles[] = {7, 8, 9};
  int64_t ids[] = {2, 2};
  DLDevice host = {kDLCPU, 0};
  DLDataType f32 = {kDLFloat, 32, 1};
  DLTensor inputs[] = {{table, host, 2, f32, (int64_t[]){3, 2}},
                       {ids, host, 1, {kDLInt, 64, 1}, (int64_t[]){2}}};
  DLTensor results[2] = {{rows, host, 2, f32, (int64_t[]){2, 2}}};
  GatherCall call = {.input_count = 2, .inputs = inputs, .result_count = 2, .results = results};
  GatherStatus status;
  if (gather_entry_call(rows_entry(), &call, &status) != GATHER_OK)
    return puts(status.message);
  printf("row %g %g, sum %g\n", rows[1][0], rows[1][1], ((float *)results[1].data)[5]);
  gather_tensor_destroy(&results[1]);

  ids[1] = 3;
  gather_entry_call(rows_entry(), &call, &status);
  printf("code %d: %s\n", status.code, status.message);

  ids[1] = 0;
  inputs[0] = (DLTensor){nibbles, host, 1, {kDLOpaqueHandle, 8, 1}, (int64_t[]){3}};
  call.result_count = 1;
  call.results = &results[1];
  if (gather_entry_call(nibbles_entry(), &call, &status) != GATHER_OK)
    return puts(status.message);
  const unsigned char *taken = results[1].data;
  printf("nibbles %d %d, of code %d\n", taken[0], taken[1], results[1].dtype.code);
  gather_tensor_destroy(&results[1]);
}
