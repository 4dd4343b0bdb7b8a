// A kernel as a Vulkan pipeline. These are Device's `load`, `unload` and `launch`.
#pragma once

#include "lib/runtime/device.h"

bool vulkan_program_load(const Launch *launch, void **out_kernel, GatherStatus *status);
void vulkan_program_unload(void *kernel);
bool vulkan_program_launch(void *kernel, const Launch *launch, void *stream, GatherStatus *status);
