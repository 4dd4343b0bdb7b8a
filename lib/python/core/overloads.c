#include "lib/python/core/overloads.h"

#include "lib/python/core/kernel.h"

enum { FEW_ARRAYS = 8 };

// What a kernel is compiled for, in one operand. Zeros stand for one that is absent.
typedef struct {
  DLDataType dtype;
  int16_t rank, is_on_gpu;
  int64_t tuple_length;
} Trait;

typedef struct Overload {
  struct Overload *next;
  PyObject *kernel;
  Py_ssize_t count;
  Trait traits[];
} Overload;

typedef struct {
  PyObject_HEAD
  PyObject *compile;
  Py_ssize_t tuples; // the operand whose last size is compiled in, or -1
  Overload *first;
} Overloads;

static PyObject *describe(const View *view) {
  const DLTensor *tensor = &view->tensor;
  PyObject *shape = PyTuple_New(tensor->ndim);
  for (int d = 0; shape && d < tensor->ndim; d++) {
    PyObject *size = PyLong_FromLongLong(tensor->shape[d]);
    if (size)
      PyTuple_SetItem(shape, d, size);
    else
      Py_CLEAR(shape);
  }
  return call_hook("Operand", "((iii)NN)", tensor->dtype.code, tensor->dtype.bits,
                   tensor->dtype.lanes, shape, PyBool_FromLong(view_is_on_gpu(view)));
}

static PyObject *compile(const Overloads *self, const View *view, const Trait *traits,
                         Py_ssize_t count) {
  PyObject *operands = PyTuple_New(count);
  for (Py_ssize_t i = 0; operands && i < count; i++) {
    PyObject *operand = traits[i].dtype.lanes ? describe(view++) : Py_NewRef(Py_None);
    if (operand)
      PyTuple_SetItem(operands, i, operand);
    else
      Py_CLEAR(operands);
  }
  PyObject *kernel = operands ? PyObject_CallFunctionObjArgs(self->compile, operands, NULL) : NULL;
  Py_XDECREF(operands);
  if (kernel && Py_TYPE(kernel) != kernel_type) {
    Py_DECREF(kernel);
    return PyErr_Format(PyExc_TypeError, "compiling gave no kernel");
  }
  return kernel;
}

// A borrowed reference. Two threads may both compile the same one, which does no harm.
static PyObject *find_kernel(Overloads *self, const View *views, const Trait *traits,
                             Py_ssize_t count) {
  size_t bytes = count * sizeof *traits;
  for (const Overload *each = self->first; each; each = each->next)
    if (each->count == count && memcmp(each->traits, traits, bytes) == 0)
      return each->kernel;
  PyObject *kernel = compile(self, views, traits, count);
  if (!kernel)
    return NULL;
  Overload *added = PyMem_Malloc(sizeof *added + bytes);
  if (!added) {
    Py_DECREF(kernel);
    return PyErr_NoMemory();
  }
  *added = (Overload){.next = self->first, .kernel = kernel, .count = count};
  memcpy(added->traits, traits, bytes);
  self->first = added;
  return kernel;
}

static Trait trait_of(const View *view, bool holds_tuples) {
  int rank = view->tensor.ndim;
  return (Trait){.dtype = view->tensor.dtype,
                 .rank = (int16_t)rank,
                 .is_on_gpu = view_is_on_gpu(view),
                 .tuple_length = holds_tuples && rank ? view->shape[rank - 1] : 0};
}

typedef struct {
  PyObject *operands, *out;
  Py_ssize_t operand_count, out_count;
} Arguments;

static PyObject *call_with_room(Overloads *self, const Arguments *given, View *views,
                                Trait *traits) {
  int taken = 0;
  bool ok = true;
  for (Py_ssize_t i = 0; ok && i < given->operand_count; i++) {
    PyObject *operand = PyTuple_GetItem(given->operands, i);
    traits[i] = (Trait){0};
    if (operand != Py_None && (ok = view_take(operand, false, &views[taken])))
      traits[i] = trait_of(&views[taken++], i == self->tuples);
  }
  int input_count = taken;
  for (Py_ssize_t i = 0; ok && i < given->out_count; i++) {
    PyObject *out = PyTuple_Check(given->out) ? PyTuple_GetItem(given->out, i) : given->out;
    ok = view_take(out, true, &views[taken]);
    taken += ok;
  }
  PyObject *kernel = ok ? find_kernel(self, views, traits, given->operand_count) : NULL;
  PyObject *results = kernel ? kernel_call(kernel, views, input_count, taken - input_count) : NULL;
  while (taken > 0)
    view_release(&views[--taken]);
  return results;
}

// (a tuple of arrays and Nones, out), where out is None, an array or a tuple of them.
static PyObject *overloads_call(PyObject *self, PyObject *const *arguments, Py_ssize_t count) {
  if (count != 2 || !PyTuple_CheckExact(arguments[0]))
    return PyErr_Format(PyExc_TypeError, "call takes a tuple of operands, and out");
  Arguments given = {
      .operands = arguments[0], .out = arguments[1], .operand_count = PyTuple_Size(arguments[0])};
  if (given.out != Py_None)
    given.out_count = PyTuple_Check(given.out) ? PyTuple_Size(given.out) : 1;
  Py_ssize_t total = given.operand_count + given.out_count;
  if (total <= FEW_ARRAYS) {
    View views[FEW_ARRAYS];
    Trait traits[FEW_ARRAYS];
    return call_with_room((Overloads *)self, &given, views, traits);
  }
  View *views = PyMem_New(View, total);
  Trait *traits = PyMem_New(Trait, total);
  PyObject *results =
      views && traits ? call_with_room((Overloads *)self, &given, views, traits) : PyErr_NoMemory();
  PyMem_Free(views);
  PyMem_Free(traits);
  return results;
}

// (compile, tuples=-1). The garbage collector does not see `compile`, so that must not lead back
// here.
static PyObject *overloads_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
  (void)keywords;
  PyObject *compile;
  Py_ssize_t tuples = -1;
  Overloads *self =
      PyArg_ParseTuple(arguments, "O|n", &compile, &tuples) ? PyObject_New(Overloads, type) : NULL;
  if (self) {
    self->compile = Py_NewRef(compile);
    self->tuples = tuples;
    self->first = NULL;
  }
  return (PyObject *)self;
}

static void overloads_destroy(PyObject *object) {
  Overloads *self = (Overloads *)object;
  for (Overload *each = self->first, *next; each; each = next) {
    next = each->next;
    Py_DECREF(each->kernel);
    PyMem_Free(each);
  }
  Py_DECREF(self->compile);
  free_instance(object);
}

static PyMethodDef OVERLOADS_METHODS[] = {
    {"call", (PyCFunction)(void (*)(void))overloads_call, METH_FASTCALL}, {0}};

PyType_Spec OVERLOADS_SPEC = {.name = "gather._core.Overloads",
                              .basicsize = sizeof(Overloads),
                              .slots = (PyType_Slot[]){{Py_tp_new, overloads_new},
                                                       {Py_tp_dealloc, overloads_destroy},
                                                       {Py_tp_methods, OVERLOADS_METHODS},
                                                       {0}}};
