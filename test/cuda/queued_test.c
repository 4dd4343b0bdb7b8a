// Calls that do not wait, their record, and graphs of them.
// RUN: %cc %s %libgather %cuda-double/libcuda.so.1 -o %t && env LD_LIBRARY_PATH=%cuda-double %t
#include "test/cuda/on_device.h"

static GatherStatus status;
static GatherRecord *record;
static CUstream stream;

static GatherFunction *of_vectors(const char *arguments, const char *body) {
  return compiled(GATHER_BACKEND_CUDA,
                  "!t = tensor<?xi64>\nfunc.func @main(%s) -> !t {\n%s\nreturn %%r : !t\n}",
                  arguments, body);
}

static GatherCode enqueue(const GatherFunction *function, int count, const DLTensor *inputs,
                          DLTensor *result) {
  GatherCall call = {count, inputs, 1, result, .stream = stream};
  return gather_entry_enqueue(gather_function_entry(function), &call, record, &status);
}

static bool has_recorded(const char *message) {
  gather_record_take(record, stream, &status);
  return is_refusal(&status, GATHER_FAILED, message) &&
         !gather_record_take(record, stream, &status);
}

static void a_take_is_one_launch(void) {
  GatherFunction *take = compiled_take(GATHER_BACKEND_CUDA, "i64");
  DLTensor all[] = {copy_to_gpu(0, VECTOR(10, 11, 12)), copy_to_gpu(0, VECTOR(2, 0)),
                    copy_to_gpu(0, VECTOR(0, 0))};
  take_counts();
  EXPECT(!enqueue(take, 2, all, all + 2));
  Counts counts = take_counts();
  EXPECT(counts.launches == 1 && !counts.waits && !counts.uploads && !counts.downloads);
  EXPECT(holds(all + 2, VECTOR(0, 0)));
  EXPECT(!gather_record_take(record, stream, &status) && holds(all + 2, VECTOR(12, 10)));

  // A created result that stays on the device needs no wait either.
  DLTensor created = {.device = {kDLCUDA, 0}};
  take_counts();
  EXPECT(!enqueue(take, 2, all, &created) && !take_counts().waits);
  EXPECT(!gather_record_take(record, stream, &status) && holds(&created, VECTOR(12, 10)));
  gather_tensor_destroy(&created);

  // The first failure is kept, even after its tensor has changed and its function has gone.
  DLTensor first[] = {all[0], copy_to_gpu(0, VECTOR(1, 7))},
           second[] = {all[0], copy_to_gpu(0, VECTOR(-4, 0))};
  EXPECT(!enqueue(take, 2, first, all + 2) && !enqueue(take, 2, second, all + 2));
  EXPECT(!cuStreamSynchronize(stream) && !gather_tensor_copy(first + 1, &VECTOR(0, 0), NULL));
  gather_function_destroy(take);
  EXPECT(has_recorded("source:3:8: indices[1] = 7 is not in [0, 3)"));
  destroy_all(all, 3);
  gather_tensor_destroy(first + 1);
  gather_tensor_destroy(second + 1);
}

static void an_update_waits_for_a_clean_record(void) {
  GatherFunction *update = of_vectors(
      "%x: !t, %g: !t, %i: !t", "%r = gather.take_grad %g, %x[%i] accumulate : (!t, !t, !t) -> !t");
  DLTensor all[] = {copy_to_gpu(0, VECTOR(10, 20, 30)), copy_to_gpu(0, VECTOR(1, 2)),
                    copy_to_gpu(0, VECTOR(2, 2)), copy_to_gpu(0, VECTOR(0, 3))};
  DLTensor bad[] = {all[0], all[1], all[3]};
  take_counts();
  EXPECT(!enqueue(update, 3, all, all) && !take_counts().waits);
  EXPECT(!enqueue(update, 3, bad, all) && !enqueue(update, 3, all, all));
  EXPECT(has_recorded("indices[1] = 3 is not in [0, 3)") && holds(all, VECTOR(10, 20, 33)));
  EXPECT(!enqueue(update, 3, all, all) && !gather_record_take(record, stream, &status));
  EXPECT(holds(all, VECTOR(10, 20, 36)));
  destroy_all(all, 4);
  gather_function_destroy(update);
}

// The double ends the test at any access outside an allocation.
static void later_ops_survive_a_failure(void) {
  GatherFunction *chain = of_vectors(
      "%x: !t, %i: !t, %o: !t",
      "%0 = gather.take %x[%i] : (!t, !t) -> !t\n"
      "%1 = gather.take_grad %0, %x[%0] out_of_range(unchecked) : (!t, !t, !t) -> !t\n"
      "%r = gather.bag sum %1[%0] offsets(%o) out_of_range(unchecked) : (!t, !t, !t) -> !t");
  DLTensor all[] = {copy_to_gpu(0, VECTOR(1LL << 40, 1, 2)), copy_to_gpu(0, VECTOR(1, 3, 5)),
                    copy_to_gpu(0, VECTOR(0, 1LL << 40, -9, 3)), copy_to_gpu(0, VECTOR(0, 0, 0))};
  EXPECT(!enqueue(chain, 3, all, all + 3) && has_recorded("indices[1] = 3 is not in [0, 3)"));
  EXPECT(!gather_tensor_copy(all + 1, &VECTOR(1, 2, 1), NULL));
  EXPECT(!enqueue(chain, 3, all, all + 3) && has_recorded("offsets[1] = 1099511627776, but"));
  EXPECT(!gather_tensor_copy(all + 2, &VECTOR(0, 1, 1, 3), NULL));
  take_counts();
  GatherCall call = {3, all, 1, all + 3, .stream = stream};
  EXPECT(!gather_entry_call(gather_function_entry(chain), &call, &status) &&
         take_counts().waits == 1);
  EXPECT(holds(all + 3, VECTOR(2, 0, 4)));
  destroy_all(all, 4);
  gather_function_destroy(chain);
}

static void a_graph_is_replayed(void) {
  enum { COUNT = 2000, RELAXED = 2 };
  static int64_t indices[COUNT];
  GatherFunction *step =
      of_vectors("%i: !t", "%c = arith.constant dense<[5, 6, 7]> : tensor<3xi64>\n"
                           "%x = tensor.cast %c : tensor<3xi64> to !t\n"
                           "%0 = gather.take %x[%i] : (!t, !t) -> !t\n"
                           "%r = gather.take_grad %0, %x[%i] : (!t, !t, !t) -> !t");
  DLTensor host = TENSOR(indices, I64, COUNT),
           all[] = {copy_to_gpu(0, host), copy_to_gpu(0, VECTOR(0, 0, 0))};
  CUgraph graph;
  CUgraphExec executable;
  EXPECT(!cuStreamBeginCapture_v2(stream, RELAXED) && enqueue(step, 1, all, all + 1));
  EXPECT(is_refusal(&status, GATHER_FAILED, "call it once before"));
  gather_entry_call(gather_function_entry(step),
                    &(GatherCall){1, all, 1, all + 1, .stream = stream}, &status);
  EXPECT(is_refusal(&status, GATHER_FAILED, "use gather_entry_enqueue"));
  gather_record_take(record, stream, &status);
  EXPECT(is_refusal(&status, GATHER_FAILED, "while its stream is being captured"));
  EXPECT(!cuStreamEndCapture(stream, &graph) && !cuGraphDestroy(graph));

  EXPECT(!enqueue(step, 1, all, all + 1) && !cuStreamSynchronize(stream));
  EXPECT(!cuStreamBeginCapture_v2(stream, RELAXED) && !enqueue(step, 1, all, all + 1));
  EXPECT(!cuStreamEndCapture(stream, &graph) &&
         !cuGraphInstantiateWithFlags(&executable, graph, 0));
  for (int64_t turn = 1; turn <= 3; turn++) {
    indices[1500] = turn == 2 ? 3 : 2;
    indices[turn] = 1;
    EXPECT(!gather_tensor_copy(all, &host, NULL) && !cuGraphLaunch(executable, stream));
    if (turn == 2)
      EXPECT(has_recorded("source:5:6: indices[1500] = 3 is not in [0, 3)"));
    else
      EXPECT(!gather_record_take(record, stream, &status) &&
             holds(all + 1, VECTOR(5 * (COUNT - 1 - turn), 6 * turn, 7)));
  }
  EXPECT(!cuGraphExecDestroy(executable) && !cuGraphDestroy(graph));
  destroy_all(all, 2);
  gather_function_destroy(step);
}

// The second call reads, backwards, what the first has yet to write.
static void pinned_tensors_follow_the_stream(void) {
  GatherFunction *take = compiled_take(GATHER_BACKEND_CUDA, "i64");
  int64_t *pinned, two = 2, back = -1;
  EXPECT(!cuMemHostAlloc((void **)&pinned, 6 * sizeof *pinned, 0));
  DLTensor table = copy_to_gpu(0, VECTOR(2, 0, 1)), views[3];
  for (int64_t i = 0; i < 3; i++)
    views[i] = (DLTensor){pinned + 2 * i, {kDLCUDAHost, 0}, 1, I64, &two};
  DLTensor backwards = views[1], created = {.device = {kDLCUDA, 0}};
  backwards.strides = &back;
  backwards.byte_offset = sizeof *pinned;
  CUgraph graph;
  CUgraphExec executable;
  EXPECT(!cuStreamBeginCapture_v2(stream, 0) &&
         !enqueue(take, 2, (DLTensor[]){table, views[0]}, views + 1));
  EXPECT(!enqueue(take, 2, (DLTensor[]){table, backwards}, views + 2));
  enqueue(take, 2, (DLTensor[]){table, table}, &created);
  EXPECT(is_refusal(&status, GATHER_FAILED, "being captured, so result 0 must be supplied"));
  EXPECT(!cuStreamEndCapture(stream, &graph) &&
         !cuGraphInstantiateWithFlags(&executable, graph, 0));
  pinned[0] = 0;
  pinned[1] = 2;
  EXPECT(!cuGraphLaunch(executable, stream) && !gather_record_take(record, stream, &status));
  EXPECT(pinned[2] == 2 && pinned[3] == 1 && pinned[4] == 0 && pinned[5] == 1);
  EXPECT(!cuGraphExecDestroy(executable) && !cuGraphDestroy(graph));
  gather_tensor_destroy(&table);
  gather_function_destroy(take);
}

static void what_would_wait_is_refused(void) {
  static int64_t zeros[100];
  GatherFunction *take = compiled_take(GATHER_BACKEND_CUDA, "i64"),
                 *on_cpu = compiled_take(GATHER_BACKEND_CPU, "i64");
  GatherFunction *sparse = of_vectors(
      "%x: !t, %i: !t", "%n, %r = gather.sparse_grad %x, %x[%i] : (!t, !t, !t) -> (!t, !t)");
  DLTensor all[] = {copy_to_gpu(0, VECTOR(4, 5)), copy_to_gpu(0, VECTOR(1, 0)),
                    copy_to_gpu(0, VECTOR(0, 0))};
  enqueue(sparse, 2, all, all + 2);
  EXPECT(is_refusal(&status, GATHER_FAILED, "@main cannot be queued, because a size"));
  enqueue(take, 2, all, &VECTOR(0, 0));
  EXPECT(is_refusal(&status, GATHER_FAILED, "because a result goes to host memory"));
  enqueue(take, 2, (DLTensor[]){TENSOR(zeros, I64, 100), all[1]}, all + 2);
  EXPECT(is_refusal(&status, GATHER_FAILED, "because the input is in host memory"));
  enqueue(take, 2, all, &(DLTensor){0});
  EXPECT(is_refusal(&status, GATHER_FAILED, "set its device to kDLCUDA"));
  enqueue(on_cpu, 2, all, all + 2);
  EXPECT(is_refusal(&status, GATHER_FAILED, "it was not compiled for CUDA"));
  gather_entry_enqueue(gather_function_entry(take), &(GatherCall){2, all, 1, all + 2}, NULL,
                       &status);
  EXPECT(is_refusal(&status, GATHER_FAILED, "needs a record"));

  // A few bytes go inside the commands.
  EXPECT(!enqueue(take, 2, (DLTensor[]){all[0], VECTOR(1, 1)}, all + 2));
  EXPECT(!gather_record_take(record, stream, &status) && holds(all + 2, VECTOR(5, 5)));
  destroy_all(all, 3);
  gather_function_destroy(sparse);
  gather_function_destroy(on_cpu);
  gather_function_destroy(take);
}

int main(void) {
  push_context(0);
  EXPECT(!cuStreamCreate(&stream, 0) && !gather_record_create(0, &record, &status));
  a_take_is_one_launch();
  an_update_waits_for_a_clean_record();
  later_ops_survive_a_failure();
  a_graph_is_replayed();
  pinned_tensors_follow_the_stream();
  what_would_wait_is_refused();
  gather_record_destroy(record);
  // One record is kept for calls that wait, and the kernel that rearranged a view.
  EXPECT(double_counts.live_allocations == 1 && double_counts.loaded_libraries == 1);
}
