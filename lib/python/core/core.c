// gather._core: the public C API on Python's arrays. _core.pyi has its types.
#define IMPORTS_NUMPY
#include "lib/python/core/compiler.h"
#include "lib/python/core/kernel.h"
#include "lib/python/core/overloads.h"
#include "lib/python/core/results.h"
#include "lib/python/core/threads.h"

static PyMethodDef FUNCTIONS[] = {{"transform", compiler_transform, METH_VARARGS},
                                  {"set_threads", threads_set_count, METH_O},
                                  {"use_pytorchs_threads", threads_use_pytorchs, METH_VARARGS},
                                  {0}};

static PyModuleDef CORE = {PyModuleDef_HEAD_INIT, .m_name = "gather._core", .m_size = -1,
                           .m_methods = FUNCTIONS};

// The types are never freed.
static PyTypeObject *add_type(PyObject *module, PyType_Spec *spec) {
  PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(spec);
  return type && PyModule_AddType(module, type) == 0 ? type : NULL;
}

// NOLINTNEXTLINE(bugprone-reserved-identifier): Python chooses the name
PyMODINIT_FUNC PyInit__core(void) {
  PyObject *module = _import_array() == 0 ? PyModule_Create(&CORE) : NULL;
  if (!module)
    return NULL;
  owned_type = add_type(module, &OWNED_SPEC);
  kernel_type = owned_type ? add_type(module, &KERNEL_SPEC) : NULL;
  if (!kernel_type || !add_type(module, &OVERLOADS_SPEC) || !add_type(module, &MODULE_SPEC) ||
      PyModule_AddStringConstant(module, "version", GATHER_VERSION))
    Py_CLEAR(module);
  return module;
}
