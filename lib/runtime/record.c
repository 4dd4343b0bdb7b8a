#include "lib/runtime/record.h"

#include "lib/runtime/device_cache.h"

#include <stdlib.h>
#include <string.h>

static void forget_sites(GatherRecord *record) {
  while (record->site_count)
    free(record->sites[--record->site_count].format);
}

static void free_on_host(GatherRecord *record) {
  forget_sites(record);
  free(record->sites);
  pthread_mutex_destroy(&record->lock);
  free(record);
}

static void destroy(GatherRecord *record, void *stream) {
  if (record->memory)
    record->device->release(record->memory, stream);
  free_on_host(record);
}

static GatherRecord *create(const Device *device, int device_id, void *stream,
                            GatherStatus *status) {
  GatherRecord *record = malloc(sizeof *record);
  if (!record) {
    status_set(status, GATHER_FAILED, "out of memory");
    return NULL;
  }
  *record =
      (GatherRecord){.device = device, .device_id = device_id, .lock = PTHREAD_MUTEX_INITIALIZER};
  if (device->allocate_lasting(sizeof(Recorded), stream, &record->memory, status) &&
      device->clear(record->memory, sizeof(Recorded), stream, status))
    return record;
  destroy(record, stream);
  return NULL;
}

GatherRecord *record_borrow(const Device *device, int device_id, void *stream,
                            GatherStatus *status) {
  DeviceCache *cache = device->cache;
  pthread_mutex_lock(&cache->lock);
  GatherRecord *record = cache->spare_records[device_id];
  if (record)
    cache->spare_records[device_id] = record->next_spare;
  pthread_mutex_unlock(&cache->lock);
  return record ? record : create(device, device_id, stream, status);
}

void record_return(GatherRecord *record, bool is_clear, void *stream) {
  // A process may compile without end, and each call searches these.
  enum { MOST_KEPT_SITES = 64 };
  DeviceCache *cache = record->device->cache;
  if (!is_clear) {
    destroy(record, stream);
    return;
  }
  if (record->site_count > MOST_KEPT_SITES)
    forget_sites(record);
  pthread_mutex_lock(&cache->lock);
  record->next_spare = cache->spare_records[record->device_id];
  cache->spare_records[record->device_id] = record;
  pthread_mutex_unlock(&cache->lock);
}

static bool add_site(GatherRecord *record, const char *format) {
  Site *grown = realloc(record->sites, (record->site_count + 1) * sizeof *grown);
  if (!grown)
    return false;
  record->sites = grown;
  Site site = {.address = format, .format = strdup(format)};
  if (site.format)
    grown[record->site_count++] = site;
  return site.format != NULL;
}

bool record_find_site(GatherRecord *record, const char *format, int64_t *out_site,
                      GatherStatus *status) {
  pthread_mutex_lock(&record->lock);
  int at = 0;
  while (at < record->site_count &&
         (record->sites[at].address != format || strcmp(record->sites[at].format, format) != 0))
    at++;
  bool ok = at < record->site_count || add_site(record, format);
  pthread_mutex_unlock(&record->lock);
  *out_site = at + 1;
  return ok || REFUSE(status, "out of memory");
}

bool record_read(GatherRecord *record, void *stream, Recorded *out_recorded, GatherStatus *status) {
  const Device *device = record->device;
  bool is_queued =
      device->queue_download(out_recorded, record->memory, 0, sizeof(Recorded), stream, status);
  // Earlier downloads must end, even if this one was refused.
  if (!device->wait(stream, is_queued ? status : NULL) || !is_queued)
    return false;
  return !out_recorded->is_claimed ||
         device->clear(record->memory, sizeof(Recorded), stream, status);
}

void record_report(GatherRecord *record, const Recorded *recorded, GatherStatus *status) {
  pthread_mutex_lock(&record->lock);
  if (recorded->site > 0 && recorded->site <= record->site_count)
    notes_report(record->sites[recorded->site - 1].format, MOST_NOTES, recorded->values, status);
  else
    status_set(status, GATHER_FAILED, "a kernel met a bad index or offset that is no longer there");
  pthread_mutex_unlock(&record->lock);
}

GatherCode gather_record_create(int device_id, GatherRecord **out_record, GatherStatus *status) {
  GatherStatus own = {0};
  *out_record = NULL;
  if (device_id < 0)
    return status_set(status, GATHER_FAILED, "there is no CUDA device %d", device_id);
  if (!CUDA_DEVICE.enter(&device_id, &own))
    return status_forward(status, &own);
  GatherRecord *record = create(&CUDA_DEVICE, device_id, NULL, &own);
  // Any stream may use it from now on.
  if (record && !CUDA_DEVICE.wait(NULL, &own))
    destroy(record, NULL);
  else
    *out_record = record;
  CUDA_DEVICE.leave();
  return status_forward(status, &own);
}

GatherCode gather_record_take(GatherRecord *record, void *stream, GatherStatus *status) {
  GatherStatus own = {0};
  Recorded recorded;
  if (!record)
    return status_set(status, GATHER_FAILED, "the record is null");
  int device_id = record->device_id;
  if (!record->device->enter(&device_id, &own))
    return status_forward(status, &own);
  if (record->device->is_capturing(stream))
    status_set(&own, GATHER_FAILED, "a record cannot be read while its stream is being captured");
  // The second wait is for the clearing, which must come before another stream's next call.
  else if (record_read(record, stream, &recorded, &own) && recorded.is_claimed &&
           record->device->wait(stream, &own))
    record_report(record, &recorded, &own);
  record->device->leave();
  return status_forward(status, &own);
}

void gather_record_destroy(GatherRecord *record) {
  if (!record)
    return;
  const Device *device = record->device;
  if (!device->enter(&record->device_id, NULL)) {
    free_on_host(record);
    return;
  }
  destroy(record, NULL);
  device->leave();
}
