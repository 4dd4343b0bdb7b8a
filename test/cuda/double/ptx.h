// Runs the PTX that our kernels compile to on the host. What it does not know, or what a GPU would
// fault on, hang on or race on in shared memory, ends the test.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct Ptx Ptx;
enum { MOST_THREADS = 1024 };

Ptx *ptx_parse(const char *text);
void ptx_destroy(Ptx *ptx);
const char *ptx_name(const Ptx *ptx);

typedef struct {
  Ptx *ptx;
  unsigned blocks[2], threads;
  uint64_t *parameters;
} PtxLaunch;

// From the beginning to the end, a launch holds its kernel and a copy of its parameters.
void ptx_begin_launch(PtxLaunch *launch, void *const *parameters);
void ptx_run(const PtxLaunch *launch);
void ptx_end_launch(const PtxLaunch *launch);

// From the driver: where device memory lies on the host. It must be inside a live allocation.
void *double_memory(uint64_t address, size_t bytes);
_Noreturn void double_fail(const char *what, const char *detail);
