#include "lib/python/core/python.h"

PyObject *call_hook(const char *name, const char *format, ...) {
  va_list values;
  va_start(values, format);
  PyObject *arguments = Py_VaBuildValue(format, values);
  va_end(values);
  PyObject *hooks = arguments ? PyImport_ImportModule("gather._hooks") : NULL;
  PyObject *function = hooks ? PyObject_GetAttrString(hooks, name) : NULL;
  PyObject *result = function ? PyObject_CallObject(function, arguments) : NULL;
  Py_XDECREF(function);
  Py_XDECREF(hooks);
  Py_XDECREF(arguments);
  return result;
}

PyObject *raise_status(const GatherStatus *status) {
  PyObject *exception = call_hook("exception_for", "(iy)", (int)status->code, status->message);
  if (exception)
    PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
  Py_XDECREF(exception);
  return NULL;
}

void free_instance(PyObject *instance) {
  PyTypeObject *type = Py_TYPE(instance);
  PyObject_Free(instance);
  Py_DECREF(type);
}
