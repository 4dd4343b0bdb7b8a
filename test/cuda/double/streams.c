// The double's streams, graphs and events. No stream ever waits for another.
#include "test/cuda/double/inside.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  Work *all;
  size_t count, capacity;
} Queue;

struct CUgraph_st {
  Queue nodes;
  int users;
  bool is_invalidated;
};

struct CUstream_st {
  CUdevice device;
  Queue pending;
  CUgraph capture;
};

// The clock counts pieces of work, and means nothing.
struct CUevent_st {
  CUstream stream;
  long long time;
};

static struct CUstream_st default_streams[DEVICES] = {{.device = 0}, {.device = 1}};
static long long clock_ticks;

static void *checked(void *memory) {
  if (!memory)
    double_fail("out of memory", "on the host");
  return memory;
}

static void append(Queue *queue, Work work) {
  if (queue->count == queue->capacity) {
    queue->capacity = 2 * queue->capacity + 16;
    queue->all = checked(realloc(queue->all, queue->capacity * sizeof work));
  }
  queue->all[queue->count++] = work;
}

static void discard(const Work *work) {
  if (work->kind == LAUNCH)
    ptx_end_launch(&work->launch);
}

static void perform(const Work *work, bool is_in_graph) {
  clock_ticks++;
  if (work->kind == LAUNCH)
    ptx_run(&work->launch);
  else if (work->kind == STAMP)
    *(long long *)work->host = clock_ticks;
  else
    memory_perform(work, is_in_graph);
}

static void drain(CUstream stream) {
  running_device = stream->device;
  for (size_t i = 0; i < stream->pending.count; i++) {
    perform(&stream->pending.all[i], false);
    discard(&stream->pending.all[i]);
  }
  stream->pending.count = 0;
}

// Replaces null by the default stream.
static CUresult resolve(CUstream *stream) {
  CUdevice device;
  CUresult result = cuCtxGetDevice(&device);
  if (result)
    return result;
  if (!*stream)
    *stream = &default_streams[device];
  return (*stream)->device == device ? 0 : DRIVER_INVALID_HANDLE;
}

CUresult stream_add(CUstream stream, Work work) {
  enum { MOST_PENDING = 1024 };
  CUresult result = resolve(&stream);
  if (result) {
    discard(&work);
    return result;
  }
  append(stream->capture ? &stream->capture->nodes : &stream->pending, work);
  bool is_lone_release = work.kind == FREE && stream->pending.count == 1 && !stream->capture;
  if (is_lone_release || stream->pending.count == MOST_PENDING)
    drain(stream);
  return 0;
}

CUresult stream_refuse_capture(CUstream stream) {
  CUresult result = resolve(&stream);
  if (result || !stream->capture)
    return result;
  stream->capture->is_invalidated = true;
  return CAPTURE_UNSUPPORTED;
}

CUresult stream_finish(CUstream stream) {
  CUresult result = stream_refuse_capture(stream);
  if (!result && !resolve(&stream))
    drain(stream);
  return result;
}

CUresult cuStreamSynchronize(CUstream stream) {
  double_counts.waits++;
  return stream_finish(stream);
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
  (void)flags;
  *stream = checked(calloc(1, sizeof **stream));
  return cuCtxGetDevice(&(*stream)->device);
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
  CUresult result = resolve(&stream);
  *status = result || !stream->capture ? DRIVER_NOT_CAPTURING : 1 + stream->capture->is_invalidated;
  return result;
}

CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode) {
  (void)mode;
  CUresult result = stream ? stream_refuse_capture(stream) : CAPTURE_UNSUPPORTED;
  if (result)
    return result;
  stream->capture = checked(calloc(1, sizeof *stream->capture));
  stream->capture->users = 1;
  return 0;
}

CUresult cuGraphDestroy(CUgraph graph) {
  if (--graph->users)
    return 0;
  for (size_t i = 0; i < graph->nodes.count; i++) {
    discard(&graph->nodes.all[i]);
    if (graph->nodes.all[i].kind == ALLOCATE)
      memory_forget(graph->nodes.all[i].address);
  }
  free(graph->nodes.all);
  free(graph);
  return 0;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
  *graph = stream->capture;
  stream->capture = NULL;
  if (!*graph || !(*graph)->is_invalidated)
    return *graph ? 0 : INVALID_VALUE;
  cuGraphDestroy(*graph);
  *graph = NULL;
  return CAPTURE_INVALIDATED;
}

// A graph that keeps memory, or frees another's, could be launched only once.
CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
                                     unsigned long long flags) {
  uint64_t unbalanced = 0;
  for (const Work *node = graph->nodes.all; node < graph->nodes.all + graph->nodes.count; node++)
    unbalanced += node->kind == ALLOCATE ? node->address : node->kind == FREE ? -node->address : 0;
  if (unbalanced || flags)
    return INVALID_VALUE;
  graph->users++;
  *executable = (CUgraphExec)graph;
  return 0;
}

CUresult cuGraphExecDestroy(CUgraphExec executable) { return cuGraphDestroy((CUgraph)executable); }

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  const Queue *nodes = &((CUgraph)executable)->nodes;
  CUresult result = stream_finish(stream);
  for (size_t i = 0; !result && i < nodes->count; i++)
    perform(&nodes->all[i], true);
  return result;
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  *event = checked(calloc(1, sizeof **event));
  return flags ? INVALID_VALUE : 0;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  *event = (struct CUevent_st){.stream = stream};
  return stream_add(stream, (Work){.kind = STAMP, .host = &event->time});
}

CUresult cuEventSynchronize(CUevent event) { return stream_finish(event->stream); }

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
  *milliseconds = (float)(end->time - start->time);
  return start->time && end->time ? 0 : NOT_READY;
}
