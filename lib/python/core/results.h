// New arrays, of the same library as one that the caller gave.
#pragma once

#include "lib/python/core/views.h"

extern PyType_Spec OWNED_SPEC;
extern PyTypeObject *owned_type;

// A compact array that a call will fill. A null `like` stands for NumPy.
PyObject *result_allocate(const View *like, const DLTensor *wanted, void **out_data);
// Gives the array that the caller gets, once it is filled. Takes over the reference.
PyObject *result_finish(const View *like, PyObject *allocated);
// result_allocate, for a tensor that the library has created. Takes that over.
PyObject *result_adopt(const View *like, DLTensor *created);
