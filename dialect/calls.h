// What a module's functions call, and the limits on that.
#pragma once

#include "dialect/ir.h"
#include "dialect/table.h"

// It remembers the module's symbols from the first look-up on, so they must outlast it.
typedef struct {
  MlirOperation module;
  bool is_indexed;
  Table symbols;      // by name attribute
  Table extents;      // by function
  int64_t copied_ops; // by inlining the calls of all the functions checked
} Calls;

Calls calls_create(MlirOperation module);
void calls_destroy(Calls *calls);

// The op of that name, which is a string attribute, or null.
MlirOperation calls_find(Calls *calls, MlirAttribute name);
MlirOperation calls_callee(Calls *calls, MlirOperation call);

// Fails, with a location, unless every function reached has one block, none calls itself, and the
// limits on depth and on the number of ops hold. After this, following calls always ends soon.
// Check each function once, and none after a failure.
bool calls_check(Calls *calls, MlirOperation function, Error *error);
// The same for one function alone.
bool calls_check_one(MlirOperation function, Error *error);
