#include "lib/runtime/failures.h"

#include "lib/runtime/record.h"

bool call_open_record(Call *call) {
  if (!call->record)
    call->record = record_borrow(call->device, call->device_id, call->given->stream, &call->status);
  return call->record != NULL;
}

static bool read_record(Call *call, Recorded *out_recorded) {
  void *stream = call->given->stream;
  GatherStatus *status = call->status.code == GATHER_OK ? &call->status : NULL;
  out_recorded->is_claimed = false;
  // A queued call's record is for its caller to read.
  if (!call->record || call->is_queued)
    return call->device->wait(stream, status);
  call->record_is_lost |= !record_read(call->record, stream, out_recorded, status);
  return !call->record_is_lost;
}

bool call_settle(Call *call) {
  Recorded recorded;
  if (!read_record(call, &recorded))
    return false;
  if (!recorded.is_claimed)
    return true;
  if (call->has_peeked && !call->is_careful) {
    call->must_run_again = true;
  } else {
    record_report(call->record, &recorded, &call->status);
    call->is_rejected = true;
  }
  return false;
}

bool call_take_flag(Call *call, bool *out_was_set) {
  Recorded recorded;
  bool ok = read_record(call, &recorded);
  *out_was_set = ok && recorded.is_claimed;
  return ok;
}

bool call_may_wait(Call *call, const char *reason) {
  return !call->is_queued || REFUSE(&call->status, "@%s cannot be queued, because %s",
                                    call->entry->signature.name, reason);
}
