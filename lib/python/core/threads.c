#include "lib/python/core/threads.h"

static int own_count;

// From PyTorch's stable C interface. Threads of our own would compete with those that it keeps
// spinning between its ops.
static struct {
  PyTypeObject *tensor_type;
  int32_t (*parallel_for)(int64_t begin, int64_t end, int64_t grain,
                          void (*work)(int64_t begin, int64_t end, void *context), void *context);
  int32_t (*count)(uint32_t *out_count);
} pytorch;

typedef struct {
  void (*work)(void *argument, int i);
  void *argument;
} Job;

static void run_range(int64_t begin, int64_t end, void *context) {
  const Job *job = context;
  for (int64_t i = begin; i < end; i++)
    job->work(job->argument, (int)i);
}

// It fails only if the work throws, which C cannot.
static void run_on_pytorchs(void *context, void (*work)(void *argument, int i), void *argument,
                            int count) {
  (void)context;
  pytorch.parallel_for(0, count, 1, run_range, &(Job){.work = work, .argument = argument});
}

void threads_choose(const View *like, GatherCall *call) {
  static const GatherPool PYTORCHS = {.run = run_on_pytorchs};
  uint32_t count;
  bool is_pytorchs = like && like->exchange && pytorch.tensor_type &&
                     PyObject_TypeCheck(like->array, pytorch.tensor_type) &&
                     pytorch.count(&count) == 0;
  call->threads = is_pytorchs ? (int)count : own_count;
  call->pool = is_pytorchs ? &PYTORCHS : NULL;
}

PyObject *threads_set_count(PyObject *module, PyObject *count) {
  (void)module;
  int wanted;
  if (!PyArg_Parse(count, "i", &wanted))
    return NULL;
  if (wanted < 0)
    return PyErr_Format(PyExc_ValueError, "the thread count %d is negative", wanted);
  own_count = wanted;
  Py_RETURN_NONE;
}

PyObject *threads_use_pytorchs(PyObject *module, PyObject *arguments) {
  (void)module;
  PyObject *type;
  unsigned long parallel_for, count;
  if (!PyArg_ParseTuple(arguments, "O!kk", &PyType_Type, &type, &parallel_for, &count))
    return NULL;
  memcpy((void *)&pytorch.parallel_for, &parallel_for, sizeof parallel_for);
  memcpy((void *)&pytorch.count, &count, sizeof count);
  pytorch.tensor_type = (PyTypeObject *)Py_NewRef(type);
  Py_RETURN_NONE;
}
