#include "lib/python/core/compiler.h"

#include "lib/python/core/kernel.h"

typedef struct {
  PyObject_HEAD
  GatherModule *module;
} Module;

// (source, name)
static PyObject *module_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
  (void)keywords;
  const char *source, *name;
  Py_ssize_t size;
  if (!PyArg_ParseTuple(arguments, "y#y", &source, &size, &name))
    return NULL;
  Module *self = PyObject_New(Module, type);
  if (!self)
    return NULL;
  GatherStatus status;
  PyThreadState *released = PyEval_SaveThread();
  gather_module_parse(source, size, name, &self->module, &status);
  PyEval_RestoreThread(released);
  if (self->module)
    return (PyObject *)self;
  Py_DECREF(self);
  return raise_status(&status);
}

static void module_destroy(PyObject *self) {
  gather_module_destroy(((Module *)self)->module);
  free_instance(self);
}

// (folder)
static PyObject *module_set_cache(PyObject *self, PyObject *arguments) {
  const char *folder;
  GatherStatus status;
  if (!PyArg_ParseTuple(arguments, "y", &folder))
    return NULL;
  return gather_module_set_cache(((Module *)self)->module, folder, &status) ? raise_status(&status)
                                                                            : Py_NewRef(Py_None);
}

static PyObject *describe_types(const GatherType *types, int count) {
  PyObject *described = PyTuple_New(count);
  for (int i = 0; described && i < count; i++) {
    DLDataType dtype = types[i].dtype;
    PyObject *each = call_hook("Declared", "(s(iii)i)", types[i].text, dtype.code, dtype.bits,
                               dtype.lanes, types[i].rank);
    if (each)
      PyTuple_SetItem(described, i, each);
    else
      Py_CLEAR(described);
  }
  return described;
}

// (entry) gives its name, its inputs and its results.
static PyObject *module_signature(PyObject *self, PyObject *arguments) {
  const char *entry;
  const GatherSignature *signature;
  GatherStatus status;
  if (!PyArg_ParseTuple(arguments, "z", &entry))
    return NULL;
  if (gather_module_signature(((Module *)self)->module, entry, &signature, &status))
    return raise_status(&status);
  PyObject *inputs = describe_types(signature->inputs, signature->input_count);
  return inputs ? Py_BuildValue("sNN", signature->name, inputs,
                                describe_types(signature->results, signature->result_count))
                : NULL;
}

typedef int64_t Sizes[GATHER_MAX_RANK];

static bool read_example(PyObject *shape, const GatherType *type, int64_t *sizes,
                         DLTensor *out_example) {
  Py_ssize_t rank = shape ? PyTuple_Size(shape) : -1;
  for (Py_ssize_t d = 0; d < rank && d < GATHER_MAX_RANK; d++)
    sizes[d] = PyLong_AsLongLong(PyTuple_GetItem(shape, d));
  *out_example = (DLTensor){.dtype = type->dtype, .ndim = (int)rank, .shape = sizes};
  return !PyErr_Occurred();
}

// Give them to PyMem_Free.
static DLTensor *read_examples(GatherModule *module, const char *entry, PyObject *shapes) {
  const GatherSignature *signature;
  GatherStatus status;
  if (gather_module_signature(module, entry, &signature, &status))
    return (DLTensor *)raise_status(&status);
  int count = signature->input_count;
  DLTensor *examples = PyMem_Calloc(count + 1, sizeof(DLTensor) + sizeof(Sizes));
  if (!examples)
    return (DLTensor *)PyErr_NoMemory();
  Sizes *sizes = (Sizes *)(examples + count);
  for (int i = 0; i < count; i++)
    if (!read_example(PyTuple_GetItem(shapes, i), &signature->inputs[i], sizes[i], &examples[i])) {
      PyMem_Free(examples);
      return NULL;
    }
  return examples;
}

// (entry, backend, the examples' shapes or None, is_one_op)
static PyObject *module_compile(PyObject *self, PyObject *arguments) {
  GatherModule *module = ((Module *)self)->module;
  GatherOptions options = {0};
  PyObject *shapes;
  int backend, is_one_op;
  if (!PyArg_ParseTuple(arguments, "ziOp", &options.entry, &backend, &shapes, &is_one_op) ||
      (shapes != Py_None && !(options.examples = read_examples(module, options.entry, shapes))))
    return NULL;
  options.backend = (GatherBackend)backend;
  GatherFunction *function;
  GatherStatus status;
  PyThreadState *released = PyEval_SaveThread();
  gather_function_create(module, &options, &function, &status);
  PyEval_RestoreThread(released);
  PyMem_Free((void *)options.examples);
  return function ? kernel_create(function, is_one_op) : raise_status(&status);
}

static PyMethodDef MODULE_METHODS[] = {{"set_cache", module_set_cache, METH_VARARGS},
                                       {"signature", module_signature, METH_VARARGS},
                                       {"compile", module_compile, METH_VARARGS},
                                       {0}};

PyType_Spec MODULE_SPEC = {.name = "gather._core.Module",
                           .basicsize = sizeof(Module),
                           .slots = (PyType_Slot[]){{Py_tp_new, module_new},
                                                    {Py_tp_dealloc, module_destroy},
                                                    {Py_tp_methods, MODULE_METHODS},
                                                    {0}}};

// With its NUL, since a remark may have several lines.
static void keep_remark(void *file, const char *line) {
  (void)fwrite(line, 1, strlen(line) + 1, file);
}

PyObject *compiler_transform(PyObject *module, PyObject *arguments) {
  (void)module;
  const char *source, *name;
  Py_ssize_t size;
  int prints_locations, prints_generic_form;
  GatherTransform transform = {.remark = keep_remark};
  if (!PyArg_ParseTuple(arguments, "y#yspp", &source, &size, &name, &transform.pipeline,
                        &prints_locations, &prints_generic_form))
    return NULL;
  transform.prints_locations = prints_locations;
  transform.prints_generic_form = prints_generic_form;
  GatherBytes text, remarks = {0};
  transform.context = open_memstream(&remarks.data, &remarks.size);
  if (!transform.context)
    return PyErr_NoMemory();
  GatherStatus status;
  PyThreadState *released = PyEval_SaveThread();
  GatherCode code = gather_ir_transform(source, size, name, &transform, &text, &status);
  PyEval_RestoreThread(released);
  PyObject *results = fclose(transform.context) ? PyErr_NoMemory()
                      : code ? raise_status(&status)
                             : Py_BuildValue("s#y#", text.data, (Py_ssize_t)text.size, remarks.data,
                                             (Py_ssize_t)remarks.size);
  free(text.data);
  free(remarks.data);
  return results;
}
