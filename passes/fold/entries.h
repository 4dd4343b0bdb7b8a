// Copies, by constant indices, from a tensor whose entries are known one by one.
#pragma once

#include "passes/fold/facts.h"

bool fold_known_entries(Fold *f);
