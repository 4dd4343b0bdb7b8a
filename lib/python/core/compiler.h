// Parsing, passes and compiling. Each lets go of the GIL.
#pragma once

#include "lib/python/core/python.h"

extern PyType_Spec MODULE_SPEC;

// (source, name, pipeline, prints_locations, prints_generic_form) gives the text and the remarks.
PyObject *compiler_transform(PyObject *module, PyObject *arguments);
