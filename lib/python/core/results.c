#include "lib/python/core/results.h"

#include "lib/python/core/blocks.h"

// A tensor of the library's, for another library's from_dlpack to take.
typedef struct {
  PyObject_HEAD
  DLTensor tensor;
} Owned;

PyTypeObject *owned_type;

static void owned_destroy(PyObject *self) {
  gather_tensor_destroy(&((Owned *)self)->tensor);
  free_instance(self);
}

// A consumer may call this from any thread, and after Python has ended.
static void give_back(DLManagedTensor *managed) {
  if (Py_IsInitialized()) {
    PyGILState_STATE state = PyGILState_Ensure();
    Py_DECREF((PyObject *)managed->manager_ctx);
    PyGILState_Release(state);
  }
  free(managed);
}

// A consumer renames the capsule.
static void destroy_if_unused(PyObject *capsule) {
  if (PyCapsule_IsValid(capsule, "dltensor"))
    give_back(PyCapsule_GetPointer(capsule, "dltensor"));
}

// The call has finished, so no stream has anything to wait for.
static PyObject *owned_export(PyObject *self, PyObject *arguments, PyObject *keywords) {
  (void)arguments, (void)keywords;
  DLManagedTensor *managed = malloc(sizeof *managed);
  if (!managed)
    return PyErr_NoMemory();
  *managed = (DLManagedTensor){
      .dl_tensor = ((Owned *)self)->tensor, .manager_ctx = Py_NewRef(self), .deleter = give_back};
  PyObject *capsule = PyCapsule_New(managed, "dltensor", destroy_if_unused);
  if (!capsule)
    give_back(managed);
  return capsule;
}

static PyObject *owned_device(PyObject *self, PyObject *unused) {
  (void)unused;
  DLDevice device = ((Owned *)self)->tensor.device;
  return Py_BuildValue("ii", (int)device.device_type, device.device_id);
}

static PyMethodDef OWNED_METHODS[] = {
    {"__dlpack__", (PyCFunction)(void (*)(void))owned_export, METH_VARARGS | METH_KEYWORDS},
    {"__dlpack_device__", owned_device, METH_NOARGS},
    {0}};

PyType_Spec OWNED_SPEC = {
    .name = "gather._core.Owned",
    .basicsize = sizeof(Owned),
    .flags = Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .slots = (PyType_Slot[]){{Py_tp_dealloc, owned_destroy}, {Py_tp_methods, OWNED_METHODS}, {0}}};

static bool is_numpy(const View *like) { return !like || PyArray_Check(like->array); }

// With null `data`, NumPy allocates.
static PyObject *new_numpy(const DLTensor *tensor, void *data) {
  PyArray_Descr *type = numpy_type_of(tensor->dtype);
  return type ? PyArray_NewFromDescr(&PyArray_Type, type, tensor->ndim, tensor->shape, NULL, data,
                                     data ? NPY_ARRAY_CARRAY : 0, NULL)
              : NULL;
}

// Takes over the reference to what owns the tensor's memory.
static PyObject *view_in_numpy(const DLTensor *tensor, PyObject *owner) {
  PyObject *array = new_numpy(tensor, tensor->data);
  if (!array)
    Py_DECREF(owner);
  else if (PyArray_SetBaseObject((PyArrayObject *)array, owner))
    Py_CLEAR(array);
  return array;
}

PyObject *result_adopt(const View *like, DLTensor *created) {
  Owned *owned = PyObject_New(Owned, owned_type);
  if (!owned) {
    gather_tensor_destroy(created);
    return NULL;
  }
  owned->tensor = *created;
  *created = (DLTensor){0};
  return is_numpy(like) ? view_in_numpy(&owned->tensor, (PyObject *)owned) : (PyObject *)owned;
}

static void delete_block(PyObject *capsule) {
  Versioned *block = PyCapsule_GetPointer(capsule, NULL);
  block->deleter(block);
}

static PyObject *new_on_block(const View *like, const DLTensor *wanted, void **out_data) {
  Versioned *block = block_take(wanted, compact_bytes(wanted));
  if (!block)
    return PyErr_Format(PyExc_MemoryError, "out of memory for a result of %lld bytes",
                        (long long)compact_bytes(wanted));
  *out_data = block->tensor.data;
  void *array;
  if (!is_numpy(like))
    return like->exchange->adopt(block, &array) ? NULL : array;
  PyObject *owner = PyCapsule_New(block, NULL, delete_block);
  if (!owner)
    block->deleter(block);
  return owner ? view_in_numpy(&block->tensor, owner) : NULL;
}

static void hear_of_failure(void *unused, const char *kind, const char *message) {
  (void)unused;
  PyErr_SetString(strcmp(kind, "MemoryError") ? PyExc_RuntimeError : PyExc_MemoryError, message);
}

static PyObject *new_by_exchange(const Exchange *exchange, DLTensor wanted, void **out_data) {
  Versioned *managed;
  void *array;
  if (exchange->allocate(&wanted, &managed, NULL, hear_of_failure))
    return NULL;
  *out_data =
      managed->tensor.data ? (char *)managed->tensor.data + managed->tensor.byte_offset : NULL;
  return exchange->adopt(managed, &array) ? NULL : array;
}

PyObject *result_allocate(const View *like, const DLTensor *wanted, void **out_data) {
  if (wanted->device.device_type == kDLCPU && compact_bytes(wanted) >= LEAST_BLOCK_BYTES &&
      (is_numpy(like) || like->exchange))
    return new_on_block(like, wanted, out_data);
  if (is_numpy(like)) {
    PyObject *array = new_numpy(wanted, NULL);
    *out_data = array ? PyArray_DATA((PyArrayObject *)array) : NULL;
    return array;
  }
  if (like->exchange)
    return new_by_exchange(like->exchange, *wanted, out_data);
  DLTensor created;
  GatherStatus status;
  if (gather_tensor_create_on(wanted->device, wanted->dtype, wanted->ndim, wanted->shape, &created,
                              &status))
    return raise_status(&status);
  *out_data = created.data;
  return result_adopt(like, &created);
}

PyObject *result_finish(const View *like, PyObject *allocated) {
  return Py_TYPE(allocated) == owned_type ? call_hook("import_like", "(ON)", like->array, allocated)
                                          : allocated;
}
