// What the double's files share.
#pragma once

#include "test/cuda/double/double.h"
#include "test/cuda/double/ptx.h"

enum {
  INVALID_VALUE = 1,
  NO_DEVICE = 100,
  INVALID_CONTEXT = 201,
  NOT_FOUND = 500,
  NOT_READY = 600,
  CONTEXT_IS_DESTROYED = 709,
  CAPTURE_UNSUPPORTED = 900,
  CAPTURE_INVALIDATED = 901,
};
enum { DEVICES = 2 };

typedef struct {
  enum { LAUNCH, SET, COPY, DOWNLOAD, ALLOCATE, FREE, STAMP } kind;
  uint64_t address, source, bytes;
  void *host;
  unsigned value, value_bytes;
  PtxLaunch launch; // the work owns its parameters, and a use of its kernel
} Work;

// Puts it on the stream, or in the graph that the stream is capturing.
CUresult stream_add(CUstream stream, Work work);
// An error if the stream is capturing, which it can then not go on with.
CUresult stream_refuse_capture(CUstream stream);
CUresult stream_finish(CUstream stream);

// Does any work but a launch or a stamp, as the running device.
void memory_perform(const Work *work, bool is_in_graph);
// Takes back what a destroyed graph had allocated.
void memory_forget(uint64_t address);
void memory_free_pinned(CUdevice device);
extern CUdevice running_device;
