// Asks a Vulkan driver for IEEE arithmetic, as far as it offers that: rounding to nearest, and
// subnormals, signed zeros, infinities and NaN kept. Unasked, it may do as it likes.
#pragma once

#include "lib/runtime/vulkan_driver.h"

// The most words that it adds to a module.
enum { FLOAT_CONTROL_WORDS = 64 };

// Copies a SPIR-V module of `count` words, with one entry point, and gives the copy's length.
size_t float_controls_add(const VkPhysicalDeviceFloatControlsProperties *offered,
                          const uint32_t *words, size_t count, uint32_t *out_words);
