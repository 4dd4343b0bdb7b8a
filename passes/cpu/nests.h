// How the CPU orders a nest.
#pragma once

#include "passes/target/nest.h"

// Target's hook.
Value nests_run_in_tiles(Lowering *l, const Nest *nest);
