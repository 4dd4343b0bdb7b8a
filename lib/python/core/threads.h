// Whose threads a call runs on.
#pragma once

#include "lib/python/core/views.h"

// Sets a call's `threads` and `pool`, for results like that array, which may be null.
void threads_choose(const View *like, GatherCall *call);

PyObject *threads_set_count(PyObject *module, PyObject *count);
// (tensor type, address of torch_parallel_for, address of torch_get_num_threads)
PyObject *threads_use_pytorchs(PyObject *module, PyObject *arguments);
