// A forked child's calls work, or say why they cannot. None waits for a thread that it lacks.
// RUN: %cc %s %libgather -lpthread -o %t && %t cpu
// RUN: env LD_LIBRARY_PATH=%cuda-double %t cuda
// RUN: %if vulkan %{ env LSAN_OPTIONS=detect_leaks=0 %t vulkan %}
#include "test/support/compiled.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static GatherBackend backend;
static GatherFunction *function;
static GatherModule *module;
static GatherStatus status;

static void in_a_child(void (*test)(void)) {
  pid_t child = fork();
  if (child == 0) {
    alarm(60);
    test();
    _exit(0);
  }
  int ending;
  EXPECT(waitpid(child, &ending, 0) == child && ending == 0);
}

static bool takes(void) {
  int64_t in[] = {1, 0}, out[] = {9, 9};
  DLTensor input = TENSOR(in, DTYPE(kDLInt, 64), 2), inputs[] = {input, input};
  GatherCall call = {2, inputs, 1, &TENSOR(out, input.dtype, 2)};
  return !gather_entry_call(gather_function_entry(function), &call, &status) && out[1] == 1;
}

static void a_call_works(void) { EXPECT(takes()); }

static void a_gpu_is_refused(void) {
  EXPECT(!takes() && is_refusal(&status, GATHER_UNAVAILABLE, "forked"));
  DLTensor tensor;
  gather_tensor_create(backend, DTYPE(kDLInt, 8), 0, NULL, &tensor, &status);
  EXPECT(is_refusal(&status, GATHER_UNAVAILABLE, "forked"));
  gather_function_destroy(function);
}

static void the_module_works(void) {
  const GatherSignature *signature;
  EXPECT(!gather_module_signature(module, NULL, &signature, &status));
}

static void the_module_is_refused(void) {
  const GatherSignature *signature;
  gather_module_signature(module, NULL, &signature, &status);
  EXPECT(is_refusal(&status, GATHER_FAILED, "another thread was using this module"));
  gather_module_destroy(module);
}

static void *fork_now(void *unused) {
  in_a_child(the_module_is_refused);
  return unused;
}

// The module is locked while this runs.
static void fork_from_another_thread(void *count, const char *line) {
  pthread_t thread;
  EXPECT(*line && !pthread_create(&thread, NULL, fork_now, NULL) && !pthread_join(thread, NULL));
  ++*(int *)count;
}

static void a_busy_module_is_refused(void) {
  static const char SOURCE[] = "!t = tensor<2xi64>\nfunc.func @main(%x: !t) -> !t {\n"
                               "  %0 = gather.take %x[%x] : (!t, !t) -> !t\n  return %0 : !t\n}";
  GatherFunction *explained;
  int forks = 0;
  GatherOptions options = {.explain = fork_from_another_thread, .context = &forks};
  EXPECT(!gather_module_parse(SOURCE, sizeof SOURCE - 1, NULL, &module, NULL));
  EXPECT(!gather_function_create(module, &options, &explained, NULL) && forks > 0);
  in_a_child(the_module_works);
  gather_function_destroy(explained);
  gather_module_destroy(module);
}

int main(int argc, char **argv) {
  backend = backend_of_arguments(argc, argv);
  function = compiled_take(backend, "i64");
  in_a_child(a_call_works);
  a_call_works();
  in_a_child(backend == GATHER_BACKEND_CPU ? a_call_works : a_gpu_is_refused);
  a_call_works();
  gather_function_destroy(function);
  a_busy_module_is_refused();
}
