// Compiled code on disk, for other processes to link. A file is named by a hash of all that its
// code depends on, this build of the library included, so it is never out of date. A file that
// cannot be read or written only costs a compile.
#pragma once

#include "lib/compiler/compilation.h"

enum { HASH_BYTES = 32 };

typedef struct {
  int folder; // a descriptor, or -1 if nothing is cached
  unsigned char key[HASH_BYTES];
} CacheSlot;

CacheSlot code_cache_find(const GatherModule *module, const Compilation *compilation);
// Sets what object_compile would.
bool code_cache_read(const CacheSlot *slot, Compilation *compilation);
void code_cache_write(const CacheSlot *slot, const Compilation *compilation);
