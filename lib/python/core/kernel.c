#include "lib/python/core/kernel.h"

#include "lib/python/core/results.h"
#include "lib/python/core/threads.h"

// Letting go of the GIL can mean milliseconds to get it back, so a call below both keeps it.
enum { SMALL_RESULT_BYTES = 16 << 10, SMALL_INDEX_BYTES = 2 << 10 };
enum { FEW_TENSORS = 8 };

// A prepared call, and what it was prepared for.
typedef struct {
  GatherPrepared *prepared;
  GatherCall call;
  DLDevice device; // of new results
  bool keeps_the_gil;
  int view_count;
  View views[];
} Plan;

typedef struct {
  PyObject_HEAD
  GatherFunction *function;
  const GatherEntry *entry;
  bool is_one_op;
  Plan *last_plan; // a call takes it away while it runs
} Kernel;

// One call, as Python gave it.
typedef struct {
  const View *views;
  int view_count;
  const View *like; // the input whose library and device the results get, or null
  DLDevice device;
  GatherCall call; // without its tensors
} Request;

PyTypeObject *kernel_type;

static bool has_out(const Request *request) {
  return request->view_count > request->call.input_count;
}

static void plan_destroy(Plan *plan) {
  if (plan)
    gather_prepared_destroy(plan->prepared);
  PyMem_Free(plan);
}

static bool devices_equal(DLDevice a, DLDevice b) {
  return a.device_type == b.device_type && a.device_id == b.device_id;
}

static bool plan_fits(const Plan *plan, const Request *request) {
  if (plan->view_count != request->view_count || plan->call.threads != request->call.threads ||
      plan->call.pool != request->call.pool || plan->call.stream != request->call.stream ||
      !devices_equal(plan->device, request->device))
    return false;
  for (int i = 0; i < plan->view_count; i++) {
    const View *a = &plan->views[i], *b = &request->views[i];
    if (a->tensor.ndim != b->tensor.ndim || !dtypes_equal(a->tensor.dtype, b->tensor.dtype) ||
        !devices_equal(a->tensor.device, b->tensor.device))
      return false;
    for (int d = 0; d < a->tensor.ndim; d++)
      if (a->shape[d] != b->shape[d] || a->strides[d] != b->strides[d])
        return false;
  }
  return true;
}

// Give its `inputs` to PyMem_Free. They are null on failure.
static GatherCall with_tensors(const Request *request) {
  GatherCall call = request->call;
  int count = call.input_count + call.result_count;
  DLTensor *tensors = PyMem_Calloc(count + 1, sizeof *tensors);
  for (int i = 0; tensors && i < count; i++)
    tensors[i] =
        i < request->view_count ? request->views[i].tensor : (DLTensor){.device = request->device};
  call.inputs = tensors;
  call.results = tensors ? tensors + call.input_count : NULL;
  return call;
}

static bool are_within(const DLTensor *tensors, int count, int64_t most_bytes) {
  for (int i = 0; i < count && most_bytes >= 0; i++)
    most_bytes -= compact_bytes(&tensors[i]);
  return most_bytes >= 0;
}

// Null if it cannot be made. An ordinary call then says why, with the real indices in its message.
static Plan *plan_create(const Kernel *kernel, const Request *request) {
  GatherCall call = with_tensors(request);
  Plan *plan = PyMem_Malloc(sizeof *plan + request->view_count * sizeof(View));
  if (plan && call.inputs && !gather_entry_prepare(kernel->entry, &call, &plan->prepared, NULL)) {
    plan->call = request->call;
    plan->device = request->device;
    plan->view_count = request->view_count;
    memcpy(plan->views, request->views, request->view_count * sizeof(View));
    plan->keeps_the_gil =
        kernel->is_one_op && kernel->entry->backend == GATHER_BACKEND_CPU &&
        are_within(call.inputs + 1, call.input_count - 1, SMALL_INDEX_BYTES) &&
        are_within(gather_prepared_results(plan->prepared), call.result_count, SMALL_RESULT_BYTES);
  } else {
    PyMem_Free(plan);
    plan = NULL;
  }
  PyMem_Free((void *)call.inputs);
  return plan;
}

// Takes over the arrays, of which some may be null if an exception is set.
static PyObject *hand_over(const Request *request, PyObject **arrays, bool ok) {
  int count = request->call.result_count;
  for (int i = 0; ok && i < count; i++)
    ok = (arrays[i] = result_finish(request->like, arrays[i])) != NULL;
  if (ok && count == 1)
    return arrays[0];
  PyObject *tuple = ok ? PyTuple_New(count) : NULL;
  for (int i = 0; i < count; i++)
    if (tuple)
      PyTuple_SetItem(tuple, i, arrays[i]);
    else
      Py_XDECREF(arrays[i]);
  return tuple;
}

// `data` has room for every tensor, and `arrays` for every result.
static PyObject *run_plan(const Plan *plan, const Request *request, void **data,
                          PyObject **arrays) {
  int inputs = request->call.input_count;
  for (int i = 0; i < request->view_count; i++)
    data[i] = request->views[i].tensor.data;
  bool ok = true;
  for (int i = 0; i < request->call.result_count; i++) {
    arrays[i] = !ok ? NULL
                : has_out(request)
                    ? Py_NewRef(request->views[inputs + i].array)
                    : result_allocate(request->like, &gather_prepared_results(plan->prepared)[i],
                                      &data[inputs + i]);
    ok = arrays[i] != NULL;
  }
  if (ok) {
    GatherStatus status;
    PyThreadState *released = plan->keeps_the_gil ? NULL : PyEval_SaveThread();
    ok = gather_prepared_call(plan->prepared, data, &status) == GATHER_OK;
    if (released)
      PyEval_RestoreThread(released);
    if (!ok)
      raise_status(&status);
  }
  return hand_over(request, arrays, ok);
}

// The library creates the results, since only the call can tell their shapes.
static PyObject *run_unplanned(const Kernel *kernel, const Request *request, PyObject **arrays) {
  GatherCall call = with_tensors(request);
  if (!call.inputs)
    return PyErr_NoMemory();
  GatherStatus status;
  PyThreadState *released = PyEval_SaveThread();
  bool ok = gather_entry_call(kernel->entry, &call, &status) == GATHER_OK;
  PyEval_RestoreThread(released);
  if (!ok)
    raise_status(&status);
  for (int i = 0; i < call.result_count; i++) {
    arrays[i] = !ok                ? NULL
                : has_out(request) ? Py_NewRef(request->views[call.input_count + i].array)
                                   : result_adopt(request->like, &call.results[i]);
    ok = arrays[i] != NULL;
    if (!has_out(request))
      gather_tensor_destroy(&call.results[i]);
  }
  PyMem_Free((void *)call.inputs);
  return hand_over(request, arrays, ok);
}

static PyObject *run(Kernel *kernel, const Request *request, void **data, PyObject **arrays) {
  Plan *plan = kernel->last_plan;
  kernel->last_plan = NULL;
  if (!plan || !plan_fits(plan, request)) {
    plan_destroy(plan);
    plan = kernel->entry->shapes_need_data ? NULL : plan_create(kernel, request);
  }
  if (!plan)
    return run_unplanned(kernel, request, arrays);
  PyObject *results = run_plan(plan, request, data, arrays);
  plan_destroy(kernel->last_plan);
  kernel->last_plan = plan;
  return results;
}

static bool choose_place(Request *request) {
  const View *like = request->call.input_count ? request->views : NULL;
  for (int i = request->call.input_count; i-- > 0;)
    if (view_is_on_gpu(&request->views[i]))
      like = &request->views[i];
  request->like = like;
  request->device = (DLDevice){.device_type = kDLCPU};
  threads_choose(like, &request->call);
  if (!like || !view_is_on_gpu(like))
    return true;
  request->device = (DLDevice){.device_type = kDLCUDA, .device_id = like->tensor.device.device_id};
  return !like->exchange || like->exchange->current_stream(kDLCUDA, request->device.device_id,
                                                           &request->call.stream) == 0;
}

PyObject *kernel_call(PyObject *self, const View *views, int input_count, int out_count) {
  Kernel *kernel = (Kernel *)self;
  int result_count = kernel->entry->signature.result_count;
  if (out_count && out_count != result_count)
    return PyErr_Format(PyExc_ValueError, "there are %d results, but out has %d arrays",
                        result_count, out_count);
  Request request = {.views = views,
                     .view_count = input_count + out_count,
                     .call = {.input_count = input_count, .result_count = result_count}};
  if (!choose_place(&request))
    return NULL;
  int count = input_count + result_count;
  void *few_data[FEW_TENSORS];
  PyObject *few_arrays[FEW_TENSORS] = {0};
  if (count <= FEW_TENSORS)
    return run(kernel, &request, few_data, few_arrays);
  void **data = PyMem_New(void *, count);
  PyObject **arrays = (PyObject **)PyMem_Calloc(count, sizeof *arrays);
  PyObject *results = data && arrays ? run(kernel, &request, data, arrays) : PyErr_NoMemory();
  PyMem_Free((void *)data);
  PyMem_Free((void *)arrays);
  return results;
}

PyObject *kernel_create(GatherFunction *function, bool is_one_op) {
  Kernel *kernel = PyObject_New(Kernel, kernel_type);
  if (!kernel) {
    gather_function_destroy(function);
    return NULL;
  }
  kernel->function = function;
  kernel->entry = gather_function_entry(function);
  kernel->is_one_op = is_one_op;
  kernel->last_plan = NULL;
  return (PyObject *)kernel;
}

static void kernel_destroy(PyObject *self) {
  plan_destroy(((Kernel *)self)->last_plan);
  gather_function_destroy(((Kernel *)self)->function);
  free_instance(self);
}

PyType_Spec KERNEL_SPEC = {.name = "gather._core.Kernel",
                           .basicsize = sizeof(Kernel),
                           .flags = Py_TPFLAGS_DISALLOW_INSTANTIATION,
                           .slots = (PyType_Slot[]){{Py_tp_dealloc, kernel_destroy}, {0}}};
