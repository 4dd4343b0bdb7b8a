// A whole .npy file, for an argument of any shape.
#include "tools/run/npy.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  static const GatherType TYPES[] = {{"f32", {kDLFloat, 32, 1}, 32, GATHER_UNRANKED},
                                     {"i4", {kDLInt, 8, 1}, 4, GATHER_UNRANKED},
                                     {"bf16", {kDLBfloat, 16, 1}, 16, GATHER_UNRANKED},
                                     {"complex", {kDLComplex, 64, 1}, 64, GATHER_UNRANKED}};
  char path[32];
  int file = memfd_create("input", 0);
  (void)snprintf(path, sizeof path, "/proc/self/fd/%d", file);
  bool is_written = write(file, bytes, size) == (ssize_t)size;
  for (int i = 0; is_written && i < 4; i++) {
    DLTensor tensor = {0};
    npy_read(path, &TYPES[i], &tensor);
    gather_tensor_destroy(&tensor);
  }
  return close(file);
}
