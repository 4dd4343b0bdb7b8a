// Another dialect's op by the name that its producer means. MHLO's ops go by StableHLO's names, and
// a torch.operator by the name that it carries.
#pragma once

#include "dialect/ir.h"

typedef struct {
  MlirStringRef dialect, rest;
} ForeignName;

ForeignName foreign_name(MlirOperation op);
bool foreign_name_is(ForeignName name, const char *wanted);
// For a message: the name as it is written or carried, in quotes.
Text foreign_label(MlirOperation op);
// False for a null op.
bool foreign_is(MlirOperation op, const char *name);
// Null unless an op of that name, with at least so many operands, makes the value.
MlirOperation foreign_producer(MlirValue value, const char *name, intptr_t operands);
MlirAttribute foreign_attribute(MlirOperation op, const char *name);
// As it is printed, since its dialect may not be registered. Empty for a null one.
Text foreign_attribute_text(MlirAttribute attribute);
// Whether another dialect's op is named as a gather of tensors would be.
bool foreign_is_named_as_gather(MlirOperation op);
