// A Python array as a DLTensor, with no copy.
#pragma once

#include "lib/python/core/exchange.h"
#include "lib/python/core/python.h"

typedef struct {
  DLTensor tensor;          // it has strides, and no byte offset
  PyObject *array;          // borrowed from the caller, or from `holder`
  PyObject *holder;         // owned, or null: a capsule, or an array made from a list
  const Exchange *exchange; // of the array's type, or null
  int64_t shape[GATHER_MAX_RANK], strides[GATHER_MAX_RANK];
} View;

// After a failure there is nothing to release.
bool view_take(PyObject *array, bool is_written, View *out_view);
static inline void view_release(View *view) { Py_XDECREF(view->holder); }

static inline bool view_is_on_gpu(const View *view) {
  return view->tensor.device.device_type == kDLCUDA ||
         view->tensor.device.device_type == kDLCUDAManaged;
}

static inline bool dtypes_equal(DLDataType a, DLDataType b) {
  return a.code == b.code && a.bits == b.bits && a.lanes == b.lanes;
}

// For a tensor that the library has checked, so that it does not overflow.
static inline int64_t compact_bytes(const DLTensor *tensor) {
  int64_t bytes = (tensor->dtype.bits * tensor->dtype.lanes + 7) / 8;
  for (int d = 0; d < tensor->ndim; d++)
    bytes *= tensor->shape[d];
  return bytes;
}

// A new reference.
PyArray_Descr *numpy_type_of(DLDataType dtype);
