// The ops of an entry that have no lowering here, and stay for upstream's passes.
#pragma once

#include "passes/target/lowering.h"

bool stock_leave(Lowering *l);
