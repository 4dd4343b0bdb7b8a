// A gather inside a host's own loop, lowered in place. Its failure is kept, and nothing aborts.
// RUN: gather-opt %S/Inputs/host_function.mlir --gather-to-loops --gather-to-llvm -o %t.mlir
// RUN: mlir-translate --mlir-to-llvmir %t.mlir -o %t.ll
// RUN: llc --relocation-model=pic --filetype=obj -mcpu=native %t.ll -o %t.o
// RUN: %cc %s %t.o %runtime -o %t
// The host frees no buffer: it runs no deallocation pass.
// RUN: env LSAN_OPTIONS=detect_leaks=0 %t | FileCheck %s
#include "gather/runtime.h"

#include <stdio.h>

int64_t follow(int64_t start, int64_t steps);

int main(void) {
  GatherStatus status;
  gather_host_set_threads(2);
  // CHECK: reached 1
  printf("reached %d\n", (int)follow(0, 2));
  // CHECK-NEXT: code 0
  printf("code %d\n", gather_host_take_failure(&status));

  follow(0, 6);
  // CHECK-NEXT: code 1
  printf("code %d\n", gather_host_take_failure(&status));
  // CHECK-NEXT: indices[0] = 7 is not in [0, 4)
  puts(status.message);

  // CHECK-NEXT: reached 2
  printf("reached %d\n", (int)follow(0, 1));
  return gather_host_take_failure(NULL);
}
