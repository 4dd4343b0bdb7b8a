#include "lib/python/core/views.h"

static bool check_rank(int rank) {
  if (rank >= 0 && rank <= GATHER_MAX_RANK)
    return true;
  PyErr_Format(PyExc_ValueError, "rank %d is past the limit of %d", rank, GATHER_MAX_RANK);
  return false;
}

static bool refuse_to_write(const char *reason) {
  PyErr_Format(PyExc_ValueError, "out cannot be written: %s", reason);
  return false;
}

// Another thread may reshape the array while a call runs, so its sizes are copied.
static bool describe(const DLTensor *tensor, View *view) {
  if (!check_rank(tensor->ndim))
    return false;
  view->tensor =
      (DLTensor){.data = tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL,
                 .device = tensor->device,
                 .ndim = tensor->ndim,
                 .dtype = tensor->dtype,
                 .shape = view->shape,
                 .strides = view->strides};
  int64_t compact = 1;
  for (int d = tensor->ndim; d-- > 0; compact *= tensor->shape[d]) {
    view->shape[d] = tensor->shape[d];
    view->strides[d] = tensor->strides ? tensor->strides[d] : compact;
  }
  return true;
}

static bool dlpack_type_of(PyArrayObject *array, DLDataType *out_dtype) {
  int number = PyArray_TYPE(array), code = -1;
  if (PyTypeNum_ISSIGNED(number))
    code = kDLInt;
  else if (PyTypeNum_ISUNSIGNED(number))
    code = kDLUInt;
  else if (number == NPY_FLOAT || number == NPY_DOUBLE || number == NPY_HALF)
    code = kDLFloat;
  else if (number == NPY_CFLOAT || number == NPY_CDOUBLE)
    code = kDLComplex;
  else if (number == NPY_BOOL)
    code = CODE_BOOL;
  if (code < 0) {
    PyObject *found = call_hook("dlpack_code_of", "(O)", PyArray_DESCR(array));
    if (!found)
      return false;
    code = (int)PyLong_AsLong(found);
    Py_DECREF(found);
  }
  *out_dtype = (DLDataType){.code = code, .bits = 8 * PyArray_ITEMSIZE(array), .lanes = 1};
  return true;
}

PyArray_Descr *numpy_type_of(DLDataType dtype) {
  static const struct {
    int code, bits, number;
  } BUILT_IN[] = {{kDLFloat, 32, NPY_FLOAT32},
                  {kDLInt, 64, NPY_INT64},
                  {kDLFloat, 16, NPY_FLOAT16},
                  {kDLFloat, 64, NPY_FLOAT64},
                  {kDLInt, 32, NPY_INT32},
                  {kDLInt, 16, NPY_INT16},
                  {kDLInt, 8, NPY_INT8},
                  {kDLUInt, 8, NPY_UINT8},
                  {kDLUInt, 16, NPY_UINT16},
                  {kDLUInt, 32, NPY_UINT32},
                  {kDLUInt, 64, NPY_UINT64},
                  {kDLComplex, 64, NPY_COMPLEX64},
                  {kDLComplex, 128, NPY_COMPLEX128},
                  {CODE_BOOL, 8, NPY_BOOL}};
  for (size_t i = 0; i < sizeof BUILT_IN / sizeof *BUILT_IN; i++)
    if (BUILT_IN[i].code == dtype.code && BUILT_IN[i].bits == dtype.bits && dtype.lanes == 1)
      return PyArray_DescrFromType(BUILT_IN[i].number);
  return (PyArray_Descr *)call_hook("numpy_type_of", "(iii)", dtype.code, dtype.bits, dtype.lanes);
}

// DLPack has no other byte order, and counts strides in elements.
static bool dlpack_can_describe(PyArrayObject *array) {
  npy_intp spare_bits = 0;
  for (int d = 0; d < PyArray_NDIM(array); d++)
    spare_bits |= PyArray_STRIDE(array, d) & (PyArray_ITEMSIZE(array) - 1);
  return !spare_bits && PyArray_ISNOTSWAPPED(array);
}

static bool view_numpy(PyArrayObject *array, bool is_written, View *view) {
  view->tensor = (DLTensor){.data = PyArray_DATA(array),
                            .device.device_type = kDLCPU,
                            .ndim = PyArray_NDIM(array),
                            .shape = view->shape,
                            .strides = view->strides};
  if (!check_rank(view->tensor.ndim) || !dlpack_type_of(array, &view->tensor.dtype))
    return false;
  int shift = __builtin_ctz(PyArray_ITEMSIZE(array));
  for (int d = 0; d < view->tensor.ndim; d++) {
    view->shape[d] = PyArray_DIM(array, d);
    view->strides[d] = PyArray_STRIDE(array, d) >> shift;
  }
  return !is_written || PyArray_ISWRITEABLE(array) || refuse_to_write("it is read-only");
}

// DLPack promises that the table lasts as long as the process.
static const Exchange *exchange_of(PyTypeObject *type) {
  static PyObject *name;
  if (!name)
    name = PyUnicode_InternFromString("__dlpack_c_exchange_api__");
  PyObject *capsule = name ? PyObject_GetAttr((PyObject *)type, name) : NULL;
  const Exchange *exchange = capsule ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : NULL;
  Py_XDECREF(capsule);
  if (!exchange)
    PyErr_Clear();
  while (exchange && exchange->major != EXCHANGE_MAJOR)
    exchange = exchange->earlier;
  return exchange && exchange->describe ? exchange : NULL;
}

// The capsule is not consumed, so its own destructor frees what it holds.
static bool view_capsule(PyObject *capsule, bool is_written, View *view) {
  if (PyCapsule_IsValid(capsule, "dltensor")) {
    const DLManagedTensor *managed = PyCapsule_GetPointer(capsule, "dltensor");
    return is_written ? refuse_to_write("its library does not say that it is writable")
                      : describe(&managed->dl_tensor, view);
  }
  const Versioned *managed = PyCapsule_GetPointer(capsule, "dltensor_versioned");
  if (!managed)
    return false;
  if (managed->major != EXCHANGE_MAJOR) {
    PyErr_Format(PyExc_BufferError, "DLPack version %u is not supported", managed->major);
    return false;
  }
  return is_written && managed->flags & (IS_READ_ONLY | IS_A_COPY)
             ? refuse_to_write("it is read-only")
             : describe(&managed->tensor, view);
}

bool view_take(PyObject *array, bool is_written, View *view) {
  view->array = array;
  view->holder = NULL;
  view->exchange = NULL;
  if (PyArray_CheckExact(array) && dlpack_can_describe((PyArrayObject *)array))
    return view_numpy((PyArrayObject *)array, is_written, view);
  view->exchange = exchange_of(Py_TYPE(array));
  if (view->exchange) {
    DLTensor tensor;
    return view->exchange->describe(array, &tensor) == 0 && describe(&tensor, view);
  }
  PyObject *holder = call_hook("export", "(Oi)", array, is_written);
  if (!holder)
    return false;
  if (PyArray_Check(holder) ? view_numpy((PyArrayObject *)holder, is_written, view)
                            : view_capsule(holder, is_written, view)) {
    view->array = PyArray_Check(holder) && !is_written ? holder : array;
    view->holder = holder;
    return true;
  }
  Py_DECREF(holder);
  return false;
}
