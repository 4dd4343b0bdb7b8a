// A compiled function, and its calls on Python's arrays.
#pragma once

#include "lib/python/core/views.h"

extern PyType_Spec KERNEL_SPEC;
extern PyTypeObject *kernel_type;

// Takes over the function. One op's work is bounded by its tensors' sizes.
PyObject *kernel_create(GatherFunction *function, bool is_one_op);

// `views` has the inputs, and then the `out` arrays: one for each result, or none. Gives the one
// result, or a tuple.
PyObject *kernel_call(PyObject *kernel, const View *views, int input_count, int out_count);
