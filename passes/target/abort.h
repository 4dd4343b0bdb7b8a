// For a host that does not poll: the generated code prints the failure and aborts. The runtime
// itself does neither.
#pragma once

#include "passes/target/lowering.h"

void abort_with_failure(Lowering *l);
