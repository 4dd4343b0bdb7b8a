// Checks what a caller gives to a call. These give false after setting the status.
#pragma once

#include "lib/runtime/call_state.h"

// The counts, types and shapes of inputs.
bool arguments_check_inputs(const GatherSignature *signature, int count, const DLTensor *inputs,
                            bool needs_data, GatherStatus *status);
// The same, and a call's numbers of threads and results.
bool arguments_check_counts(const GatherSignature *signature, const GatherCall *given,
                            bool needs_data, GatherStatus *status);
// That a supplied result is what the entry makes, or its packed form.
bool arguments_match_result(const GatherType *type, int which, const DLTensor *given,
                            DLTensor *made, GatherStatus *status);

// All that can be checked before the entry runs, but for the results' tensors.
bool arguments_check(Call *call);
// Also notes in each Result what the caller supplied.
bool arguments_check_results(Call *call);

// That no supplied result overlaps an input whose elements are about to be read.
bool arguments_check_overlap(Call *call, int input, bool is_plain);
// That a supplied result has the type and the shape that the entry gave it. Sets its bytes.
bool arguments_check_result_shape(Call *call, int which);
// Whether kernels can reach a plain tensor where it is.
bool call_reaches(const Call *call, const DLTensor *tensor);
// Sets `device_id` from the tensors that are on a GPU, and the record. They must agree.
bool arguments_choose_gpu(Call *call);
