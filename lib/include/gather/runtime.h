// Calls compiled gather functions. Needs no MLIR, LLVM or C++: link libgather_runtime.a, or
// libgather.so, which includes it.
//
// Nothing here prints, exits or aborts. Everything may be called from several threads at once. In a
// child forked after a GPU was used, that GPU's back end is unavailable.
#ifndef GATHER_RUNTIME_H
#define GATHER_RUNTIME_H

#include <dlpack/dlpack.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GATHER_API __attribute__((visibility("default")))

// The numbers are the tools' exit statuses.
typedef enum {
  GATHER_OK = 0,
  GATHER_FAILED = 1,     // bad IR, a bad input or index, or too little memory
  GATHER_DIFFERENT = 3,  // a result differs from the reference's
  GATHER_UNAVAILABLE = 4 // no driver, device or processor that can run the code
} GatherCode;

// Each function that returns a GatherCode also fills one of these, unless it is given null.
typedef struct {
  GatherCode code;
  char message[1024];
} GatherStatus;

typedef enum {
  GATHER_BACKEND_CPU = 0,
  GATHER_BACKEND_REFERENCE = 1,
  GATHER_BACKEND_CUDA = 2,
  GATHER_BACKEND_VULKAN = 3,
  GATHER_BACKEND_ROCM = 4 // compiled only: there is no launcher
} GatherBackend;

enum { GATHER_MAX_RANK = 32, GATHER_UNRANKED = -1 };

// The type of an argument or result. A scalar has rank 0.
typedef struct {
  const char *text;      // as MLIR writes it
  DLDataType dtype;      // of created results; docs/ops.md lists the packed types that fit too
  int bits;              // how many of an element's low bits count, as 4 for i4
  int rank;              // or GATHER_UNRANKED
  const int64_t *limits; // the lowest and highest size of each dimension; INT64_MAX is no limit
} GatherType;

typedef struct {
  const char *name;
  int input_count, result_count;
  const GatherType *inputs, *results;
} GatherSignature;

// A function that is ready to call, from gather_function_entry or from a gather-compile header.
typedef struct GatherEntry {
  GatherSignature signature;
  GatherBackend backend;
  bool shapes_need_data; // whether gather_entry_shapes reads the inputs' elements
  void (*run)(const struct GatherEntry *entry);
} GatherEntry;

// A thread pool of the caller's. `run` must call work(argument, i) once for each i in [0, count),
// on any threads and in any order, and return when all are done.
typedef struct {
  void (*run)(void *context, void (*work)(void *argument, int i), void *argument, int count);
  void *context;
} GatherPool;

// Zero the fields that you do not need.
typedef struct {
  // Any strides and byte_offset are allowed. A strided table is read in place. Any other input that
  // is packed, or not compact and aligned, is copied. The call runs on the GPU that its tensors'
  // device_id names, which must be one; if none does, on that of the current context.
  int input_count;
  const DLTensor *inputs;
  // A result with null `data` and `shape` is created, on the host unless `device` names the back
  // end's, and must be given to gather_tensor_destroy. Any other must have the result's type and
  // shape, and is refused if it overlaps another, or an input whose elements are read. But a
  // gradient that accumulates onto an input may be given that same tensor, which a failure leaves
  // as it was. Otherwise, after a failure nothing is created, and supplied elements are undefined.
  int result_count;
  DLTensor *results;
  int threads; // 0 is one for each core that the process may use; more than 256 counts as 256
  const GatherPool *pool;
  void *stream; // a CUstream of that GPU
} GatherCall;

// Returns once the results are there, and the stream has finished its work.
GATHER_API GatherCode gather_entry_call(const GatherEntry *entry, const GatherCall *call,
                                        GatherStatus *status);

// A call that is checked and planned once, and made many times on other memory. It helps small
// calls on the CPU, whose tensors are compact. Any other call works too, and costs what it did.
typedef struct GatherPrepared GatherPrepared;

// Keeps a copy of the call, and of all but `data` of its tensors. A result with null `data` and
// `shape` gets the compact tensor that the entry would create, which needs an entry without
// `shapes_need_data`. As in gather_entry_shapes, no element is read. The entry must outlive it.
GATHER_API GatherCode gather_entry_prepare(const GatherEntry *entry, const GatherCall *call,
                                           GatherPrepared **out_prepared, GatherStatus *status);
// What each result must be. They have no data, and live as long as the prepared call.
GATHER_API const DLTensor *gather_prepared_results(const GatherPrepared *prepared);
// gather_entry_call, with the `data` of each input and then of each result. Indices are checked,
// and overlaps refused, every time.
GATHER_API GatherCode gather_prepared_call(const GatherPrepared *prepared, void *const *data,
                                           GatherStatus *status);
// Null is left alone.
GATHER_API void gather_prepared_destroy(GatherPrepared *prepared);

// Where queued calls leave their first failure, on one CUDA device. Any calls and streams may share
// one.
typedef struct GatherRecord GatherRecord;

GATHER_API GatherCode gather_record_create(int device_id, GatherRecord **out_record,
                                           GatherStatus *status);
// Puts a CUDA entry's work on the call's stream, which may be capturing a graph, and returns. What
// the host can see to be wrong, such as a shape, fails at once. A bad index or offset goes into the
// record, and leaves that call's results undefined. A call that would have to wait is refused:
// docs/gpu.md says which. The tensors' memory, the record and the entry must last until the work is
// done.
GATHER_API GatherCode gather_entry_enqueue(const GatherEntry *entry, const GatherCall *call,
                                           GatherRecord *record, GatherStatus *status);
// Waits for the stream, gives the first failure since the last time, and clears it. No other
// stream may have work left that uses the record.
GATHER_API GatherCode gather_record_take(GatherRecord *record, void *stream, GatherStatus *status);
// Null is left alone.
GATHER_API void gather_record_destroy(GatherRecord *record);

// Gives each result its dtype and shape and no data, so that the caller can supply the buffers.
// Give each to gather_tensor_destroy. Unless `shapes_need_data` is set, this runs no kernel and
// reads no element, so a message shows any index as 0.
GATHER_API GatherCode gather_entry_shapes(const GatherEntry *entry, const GatherCall *call,
                                          GatherStatus *status);

// A compact tensor with undefined elements, where the back end works on it without a copy. Host
// memory is aligned to 64 bytes, and on huge pages if it is large. Elements that fill no whole
// number of bytes are packed. Like every tensor that this library creates, it has strides, which
// whoever changes its shape must change too.
GATHER_API GatherCode gather_tensor_create(GatherBackend backend, DLDataType dtype, int rank,
                                           const int64_t *shape, DLTensor *out_tensor,
                                           GatherStatus *status);
// The same on a device of type kDLCPU, kDLCUDA or kDLVulkan. gather_tensor_create uses the GPU of
// the current CUDA context, or else the first.
GATHER_API GatherCode gather_tensor_create_on(DLDevice device, DLDataType dtype, int rank,
                                              const int64_t *shape, DLTensor *out_tensor,
                                              GatherStatus *status);
// Between tensors of one type and shape, of which at least one is on the host. It uses CUDA's
// default stream, as gather_tensor_destroy does, and does not wait for any other.
GATHER_API GatherCode gather_tensor_copy(const DLTensor *to, const DLTensor *from,
                                         GatherStatus *status);
// Frees a tensor that this library created, and zeroes the struct. A zeroed one is left alone.
GATHER_API void gather_tensor_destroy(DLTensor *tensor);

// For a host's own function lowered with --gather-to-loops. A failure there is kept for the calling
// thread, whose later gather ops give zeros; this gives the failure and clears it.
GATHER_API GatherCode gather_host_take_failure(GatherStatus *status);
// The thread count for such functions, on the calling thread, as in a GatherCall.
GATHER_API void gather_host_set_threads(int threads);

#ifdef __cplusplus
}
#endif
#endif
