// The runtime's own PTX assembles.
// REQUIRES: ptxas
// RUN: %cc %s %root/lib/runtime/cuda_layout_kernels.c -o %t
// RUN: for n in 0 1 2; do %t $n > %t.ptx && ptxas -arch=sm_90 %t.ptx -o %t.cubin || exit; done
#include "lib/runtime/cuda_layout_kernels.h"

#include <stdio.h>

int main(int argc, char **argv) {
  const char *kernels[] = {MOVE_UNITS, UNPACK_BITS, PACK_BITS};
  return argc != 2 || puts(kernels[*argv[1] - '0']) < 0;
}
