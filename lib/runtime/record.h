// Where a GPU's kernels say that they met a bad index, in the GPU's own memory.
#pragma once

#include "lib/runtime/device.h"
#include "lib/runtime/notes.h"

#include <pthread.h>

// What kernels write. Compiled objects depend on this layout.
typedef struct {
  int64_t is_claimed; // by the first thread to fail; a kernel that says no more sets its low half
  int64_t site;       // the number of the message's format, or 0 for none
  int64_t values[MOST_NOTES];
} Recorded;

typedef struct {
  const char *address; // in compiled code, which may be gone by the time the record is read
  char *format;
} Site;

struct GatherRecord {
  const Device *device;
  int device_id;
  void *memory; // a Recorded; all zeros while nothing has failed
  pthread_mutex_t lock;
  Site *sites; // site n is sites[n - 1]
  int site_count;
  GatherRecord *next_spare;
};

// These need the record's device entered, and give false or null after setting the status.

// A clear record, for one call that waits.
GatherRecord *record_borrow(const Device *device, int device_id, void *stream,
                            GatherStatus *status);
// One that may not be clear is destroyed.
void record_return(GatherRecord *record, bool is_clear, void *stream);

bool record_find_site(GatherRecord *record, const char *format, int64_t *out_site,
                      GatherStatus *status);
// Waits for the stream, and gives what has been recorded. If anything has, it clears the record.
bool record_read(GatherRecord *record, void *stream, Recorded *out_recorded, GatherStatus *status);
// Sets the status to the message of a record that was claimed.
void record_report(GatherRecord *record, const Recorded *recorded, GatherStatus *status);
