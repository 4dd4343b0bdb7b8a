// The CPU as a target.
#pragma once

#include "passes/target/target.h"

extern const Target CPU_TARGET;
