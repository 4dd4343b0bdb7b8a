// The layouts of DLPack 1.x that Debian's older dlpack.h lacks, under names that a newer one leaves
// free.
#pragma once

#include <dlpack/dlpack.h>

enum { EXCHANGE_MAJOR = 1, IS_READ_ONLY = 1, IS_A_COPY = 2 };
enum { CODE_BOOL = 6 };

// DLManagedTensorVersioned, which travels in a capsule named "dltensor_versioned".
typedef struct Versioned {
  uint32_t major, minor;
  void *context;
  void (*deleter)(struct Versioned *self);
  uint64_t flags;
  DLTensor tensor;
} Versioned;

// DLPackExchangeAPI, which an array's type may have as __dlpack_c_exchange_api__. Each function
// gives 0, or else sets a Python exception, but for `allocate`, which tells `fail`.
typedef struct Exchange {
  uint32_t major, minor;
  const struct Exchange *earlier;
  int (*allocate)(DLTensor *prototype, Versioned **out, void *context,
                  void (*fail)(void *context, const char *kind, const char *message));
  int (*share)(void *object, Versioned **out);
  int (*adopt)(Versioned *tensor, void **out_object);
  int (*describe)(void *object, DLTensor *out); // may be null
  int (*current_stream)(DLDeviceType type, int32_t id, void **out_stream);
} Exchange;
