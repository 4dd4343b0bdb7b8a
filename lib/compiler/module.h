// A module with its own MLIR context, which one thread uses at a time.
#pragma once

#include "dialect/table.h"
#include "dialect/tensor.h"
#include "gather/gather.h"

#include <pthread.h>
#include <stdatomic.h>

struct GatherModule {
  pthread_mutex_t lock;
  atomic_int owners;
  atomic_int users;       // the threads that hold the lock or wait for it
  atomic_uint generation; // of the process that they are in
  bool is_abandoned;      // LLVM ran out of memory halfway through a change
  MlirContext context;
  MlirOperation op;
  Text name;
  Table signatures;               // by function
  Table tuning;                   // of CpuChoices, by a function's name attribute
  int cache_folder;               // a descriptor, or -1
  Error error;                    // the first one since module_enter, diagnostics included
  const GatherOptions *listening; // whose `explain` hears remarks, or null
};

// gather_module_parse, with nothing imported.
GatherCode module_parse_as_written(const void *bytes, size_t size, const char *name,
                                   GatherModule **out_module, GatherStatus *status);

// Fails for a module that can no longer be used.
bool module_enter(GatherModule *module, GatherStatus *status);
// Gives GATHER_OK, or the module's error.
GatherCode module_leave(GatherModule *module, bool ok, GatherStatus *status);
// Enters, does work that may make LLVM run out of memory, and leaves.
GatherCode module_perform(GatherModule *module, bool (*work)(GatherModule *module, void *context),
                          void *context, GatherStatus *status);

// A text without the byte order mark that an editor may have put first. A NUL must follow it.
MlirStringRef module_skip_mark(const char *bytes, size_t size);

// These need the module entered.
bool module_find(GatherModule *module, const char *entry, MlirOperation *out_function);
// Null on failure.
const GatherSignature *module_signature(GatherModule *module, MlirOperation function);
