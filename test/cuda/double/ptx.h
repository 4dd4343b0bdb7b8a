// Runs the PTX that our kernels compile to on the host, one thread at a time. What it does not
// know, or what a GPU would fault on, ends the test.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct Ptx Ptx;
enum { MOST_PARAMETERS = 512 };

Ptx *ptx_parse(const char *text);
void ptx_destroy(Ptx *ptx);
const char *ptx_name(const Ptx *ptx);
int ptx_parameter_count(const Ptx *ptx);
void ptx_run_thread(const Ptx *ptx, const uint64_t *parameters, unsigned block_x, unsigned block_y,
                    unsigned thread);

// From the driver: where device memory lies on the host. It must be inside a live allocation.
void *double_memory(uint64_t address, size_t bytes);
_Noreturn void double_fail(const char *what, const char *detail);
