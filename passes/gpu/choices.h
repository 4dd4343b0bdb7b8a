// Overrides of the GPU's strategies, with which tests and benchmarks reach each at any size.
#pragma once

#include "dialect/ir.h"
#include "passes/target/options.h"

// The most units, or rows, that a thread has in flight.
enum { MOST_UNITS = 16 };

// From GATHER_GPU_CHOICES, as in "units=2,stream=0". What it does not name is BY_SIZE.
bool choices_read(GpuChoices *out_choices, Error *error);
