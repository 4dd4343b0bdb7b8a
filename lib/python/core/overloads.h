// The kernels of one op or function: one for each choice of element types, ranks and device.
#pragma once

#include "lib/python/core/python.h"

extern PyType_Spec OVERLOADS_SPEC;
