// Infers, evaluates and compiles gathers from C, with no MLIR of your own. Link libgather.so.
//
// Nothing here prints, exits or aborts, as far as LLVM allows: see "When memory is short" in
// docs/embedding.md. Everything may be called from several threads at once.
#ifndef GATHER_GATHER_H
#define GATHER_GATHER_H

#include "gather/runtime.h"

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

// One op

typedef enum {
  GATHER_RANGE_ERROR = 0,
  GATHER_RANGE_ZERO = 1,
  GATHER_RANGE_CLAMP = 2,
  GATHER_RANGE_UNCHECKED = 3
} GatherOutOfRange;

typedef enum { GATHER_SUM = 0, GATHER_MEAN = 1, GATHER_MAX = 2 } GatherReduction;

// Zero is each clause's default. The operands come in the order grad, data, indices, axis, offsets,
// weights, without those that the op lacks.
typedef struct {
  const char *name; // such as "gather.take"
  int64_t axis, batch_dims;
  bool wrap_negative;
  GatherOutOfRange out_of_range;
  GatherReduction reduction;
  bool has_offsets, has_weights;
} GatherOpInfo;

// Each dimension lies in [low, high]. INT64_MAX is no limit.
typedef struct {
  int rank; // or GATHER_UNRANKED
  int64_t low[GATHER_MAX_RANK], high[GATHER_MAX_RANK];
} GatherShape;

// These give one result, or two for gather.sparse_grad.
GATHER_API GatherCode gather_op_infer(const GatherOpInfo *op, int operand_count,
                                      const GatherShape *operands, GatherShape *out_results,
                                      GatherStatus *status);
// With the reference evaluator, on the host. An operand of which only the shape is read needs no
// data. Packed data gives a packed result. Give each result to gather_tensor_destroy.
GATHER_API GatherCode gather_op_evaluate(const GatherOpInfo *op, int operand_count,
                                         const DLTensor *operands, DLTensor *out_results,
                                         GatherStatus *status);

// Modules

// Verified IR, with other frameworks' gathers imported.
typedef struct GatherModule GatherModule;

// From text or bytecode, which is copied. `name` starts the locations in messages.
GATHER_API GatherCode gather_module_parse(const void *bytes, size_t size, const char *name,
                                          GatherModule **out_module, GatherStatus *status);
// The path "-" is standard input.
GATHER_API GatherCode gather_module_open(const char *path, GatherModule **out_module,
                                         GatherStatus *status);
// Functions made from the module stay usable. Null is allowed.
GATHER_API void gather_module_destroy(GatherModule *module);

// Here and below, a null `entry` is @main, or else the only public function. The signature lives as
// long as the module.
GATHER_API GatherCode gather_module_signature(GatherModule *module, const char *entry,
                                              const GatherSignature **out_signature,
                                              GatherStatus *status);
// Random inputs on which the function does not fail, as far as the reference interpreter can follow
// it. They are the same for the same seed. Give each to gather_tensor_destroy.
GATHER_API GatherCode gather_module_make_inputs(GatherModule *module, const char *entry,
                                                uint64_t seed, DLTensor *out_inputs,
                                                GatherStatus *status);

// Compiling

// Zero the fields that you do not need.
typedef struct {
  const char *entry;
  GatherBackend backend;
  // "native", "portable" or one of LLVM's names. Null is native for a function. For an object it is
  // portable, with AVX2 and AVX-512 forms of an x86-64 CPU's code that are used where they can run.
  const char *cpu;
  const char *triple; // for an object; null is the host's
  // One for each input, or null. Only what the types leave open and the code needs is taken from
  // them: a rank, or the length of an index tuple.
  const DLTensor *examples;
  // Hears which strategy each op gets, and why. It must not call into the module.
  void (*explain)(void *context, const char *line);
  void *context;
} GatherOptions;

typedef struct GatherFunction GatherFunction;

GATHER_API GatherCode gather_function_create(GatherModule *module, const GatherOptions *options,
                                             GatherFunction **out_function, GatherStatus *status);
// For gather_entry_call. It lives as long as the function.
GATHER_API const GatherEntry *gather_function_entry(const GatherFunction *function);
// gather_entry_call, with the reference interpreter run beside it on the IR as it was written. If
// they disagree it gives GATHER_DIFFERENT, and names the first element that differs.
GATHER_API GatherCode gather_function_check(const GatherFunction *function, const GatherCall *call,
                                            GatherStatus *status);
// No call may be running. Null is allowed.
GATHER_API void gather_function_destroy(GatherFunction *function);

typedef struct {
  char *data; // give it to free
  size_t size;
} GatherBytes;

// An object file that needs only libgather_runtime.a, and a header that declares
// <prefix><name>_entry() for `options->entry`, or for every public function if that is null.
GATHER_API GatherCode gather_module_compile(GatherModule *module, const GatherOptions *options,
                                            const char *prefix, GatherBytes *out_object,
                                            GatherBytes *out_header, GatherStatus *status);

// From now on gather_function_create keeps the module's code in this folder, and takes it from
// there if this build of the library has made the same before. Any processes may share the folder,
// and its files may be deleted at any time. It must exist, and only this user may be able to write
// it.
GATHER_API GatherCode gather_module_set_cache(GatherModule *module, const char *folder,
                                              GatherStatus *status);

// Passes

// Zero the fields that you do not need.
typedef struct {
  const char *pipeline; // as --pass-pipeline takes it: "builtin.module(gather-import,gather-fold)"
  bool prints_locations, prints_generic_form;
  void (*remark)(void *context, const char *line); // hears warnings too
  void *context;
} GatherTransform;

// What gather-opt does: text or bytecode in, and text out. Unknown dialects are allowed, and
// nothing is imported unless the pipeline says so.
GATHER_API GatherCode gather_ir_transform(const void *bytes, size_t size, const char *name,
                                          const GatherTransform *transform, GatherBytes *out_text,
                                          GatherStatus *status);

// Tuning

// Times the ways in which the CPU can run `options->entry` on a call's inputs and threads, for
// about so many seconds. The call's results are not used. The module keeps the fastest way, for all
// that it compiles from then on; no result depends on it. `progress`, which may be null, hears a
// line for each way, with `options->context`.
GATHER_API GatherCode gather_module_tune(GatherModule *module, const GatherOptions *options,
                                         const GatherCall *call, double seconds,
                                         void (*progress)(void *context, const char *line),
                                         GatherStatus *status);
// What a tuning file holds: the module's choices for each function.
GATHER_API GatherCode gather_module_tuning_text(GatherModule *module, GatherBytes *out_text,
                                                GatherStatus *status);
// Replaces them all by a file's. After a failure they are as they were.
GATHER_API GatherCode gather_module_read_tuning(GatherModule *module, const char *path,
                                                GatherStatus *status);

#ifdef __cplusplus
}
#endif
#endif
