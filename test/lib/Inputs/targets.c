// Checks targets.mlir against plain loops, for rows of many lengths.
#include "targets.h"

#include <stdio.h>

enum { ROWS = 50, BAGS = 100, COUNT = 4 * BAGS, LONGEST = 200 };
static float data[ROWS * LONGEST], taken[COUNT * LONGEST], sums[BAGS * LONGEST],
    gradient[ROWS * LONGEST];
static int32_t indices[COUNT];

static int count_differences(int length) {
  int wrong = 0;
  for (int i = 0; i < COUNT; i++)
    for (int c = 0; c < length; c++) {
      float value = data[indices[i] * length + c];
      wrong += taken[i * length + c] != value;
      sums[i / 4 * length + c] -= value;
      gradient[indices[i] * length + c] -= value;
    }
  for (int i = 0; i < BAGS * length; i++)
    wrong += sums[i] != 0 || (i < ROWS * length && gradient[i] != 0);
  return wrong;
}

int main(void) {
  for (int i = 0; i < ROWS * LONGEST; i++)
    data[i] = (float)(i % 1009);
  for (int i = 0; i < COUNT; i++)
    indices[i] = i * 7 % ROWS;
  DLDevice host = {kDLCPU, 0};
  DLDataType f32 = {kDLFloat, 32, 1};
  int wrong = 0;
  for (int length = 1; length <= LONGEST; length += 1 + length / 8) {
    DLTensor inputs[] = {{data, host, 2, f32, (int64_t[]){ROWS, length}},
                         {indices, host, 2, {kDLInt, 32, 1}, (int64_t[]){BAGS, 4}}};
    DLTensor results[] = {{taken, host, 3, f32, (int64_t[]){BAGS, 4, length}},
                          {sums, host, 2, f32, (int64_t[]){BAGS, length}},
                          {gradient, host, 2, f32, (int64_t[]){ROWS, length}}};
    GatherStatus status;
    if (gather_entry_call(all_entry(), &(GatherCall){2, inputs, 3, results, 2}, &status)) {
      puts(status.message);
      return 1;
    }
    wrong += count_differences(length);
  }
  printf("%d differences\n", wrong);
  return wrong != 0;
}
