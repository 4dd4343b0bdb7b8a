// Calls @example of model.mlir, which gives a memref that the caller frees.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  float *allocated, *aligned;
  int64_t offset, sizes[2], strides[2];
} Matrix;

void example(Matrix *result) __asm__("_mlir_ciface_example");

int main(void) {
  Matrix means;
  example(&means);
  for (int64_t row = 0; row < means.sizes[0]; row++)
    for (int64_t column = 0; column < means.sizes[1]; column++)
      printf("%.4f%c", means.aligned[means.offset + row * means.strides[0] + column],
             column + 1 < means.sizes[1] ? ' ' : '\n');
  free(means.allocated);
}
