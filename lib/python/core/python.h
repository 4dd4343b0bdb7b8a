// Python's stable ABI, and NumPy's.
#pragma once

#define Py_LIMITED_API 0x030B0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL gather_numpy_api
#ifndef IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include <gather/gather.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Calls a function of gather._hooks, which holds what is better said in Python. `format` is
// Py_BuildValue's, for a tuple.
PyObject *call_hook(const char *name, const char *format, ...);
// Raises the exception that a failure calls for. Gives null.
PyObject *raise_status(const GatherStatus *status);
// Frees an instance of one of this module's types.
void free_instance(PyObject *instance);
