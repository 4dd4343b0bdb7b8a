#include "lib/runtime/float_controls.h"

#include <string.h>

// From the SPIR-V specification.
enum {
  HEADER_WORDS = 5,
  OP_EXTENSION = 10,
  OP_ENTRY_POINT = 15,
  OP_EXECUTION_MODE = 16,
  OP_CAPABILITY = 17,
  MODE_DENORM_PRESERVE = 4459,
  MODE_SIGNED_ZERO_INF_NAN_PRESERVE = 4461,
  MODE_ROUNDING_RTE = 4462,
  CAPABILITY_DENORM_PRESERVE = 4464,
  CAPABILITY_SIGNED_ZERO_INF_NAN_PRESERVE = 4466,
  CAPABILITY_ROUNDING_RTE = 4467,
};

enum { CONTROLS = 3, WIDTHS = 3 };

typedef struct {
  uint32_t capability, mode;
  VkShaderFloatControlsIndependence independence;
  VkBool32 is_offered[WIDTHS]; // for 16, 32 and 64 bits
} Control;

// Widths that a device cannot set apart are asked for together, or not at all.
static bool asks(const Control *control, int width) {
  const VkBool32 *is_offered = control->is_offered;
  switch (control->independence) {
  case VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL:
    return is_offered[width];
  case VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_32_BIT_ONLY:
    return width == 1 ? is_offered[1] : is_offered[0] && is_offered[2];
  default:
    return is_offered[0] && is_offered[1] && is_offered[2];
  }
}

static uint32_t first_word(uint32_t length, uint32_t opcode) { return length << 16 | opcode; }

static uint32_t *add_declarations(const Control *controls, uint32_t *next) {
  static const char EXTENSION[24] = "SPV_KHR_float_controls";
  const uint32_t *start = next;
  for (const Control *control = controls; control < controls + CONTROLS; control++)
    if (asks(control, 0) || asks(control, 1) || asks(control, 2)) {
      *next++ = first_word(2, OP_CAPABILITY);
      *next++ = control->capability;
    }
  if (next == start)
    return next;
  *next++ = first_word(1 + sizeof EXTENSION / sizeof *next, OP_EXTENSION);
  memcpy(next, EXTENSION, sizeof EXTENSION);
  return next + sizeof EXTENSION / sizeof *next;
}

static uint32_t *add_modes(const Control *controls, uint32_t entry_point, uint32_t *next) {
  for (const Control *control = controls; control < controls + CONTROLS; control++)
    for (int width = 0; width < WIDTHS; width++)
      if (asks(control, width)) {
        *next++ = first_word(4, OP_EXECUTION_MODE);
        *next++ = entry_point;
        *next++ = control->mode;
        *next++ = 16U << width;
      }
  return next;
}

size_t float_controls_add(const VkPhysicalDeviceFloatControlsProperties *offered,
                          const uint32_t *words, size_t count, uint32_t *out_words) {
#define EACH_WIDTH(name) {offered->name##16, offered->name##32, offered->name##64}
  const Control controls[CONTROLS] = {
      {.capability = CAPABILITY_DENORM_PRESERVE,
       .mode = MODE_DENORM_PRESERVE,
       .independence = offered->denormBehaviorIndependence,
       .is_offered = EACH_WIDTH(shaderDenormPreserveFloat)},
      {.capability = CAPABILITY_SIGNED_ZERO_INF_NAN_PRESERVE,
       .mode = MODE_SIGNED_ZERO_INF_NAN_PRESERVE,
       .independence = VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL,
       .is_offered = EACH_WIDTH(shaderSignedZeroInfNanPreserveFloat)},
      {.capability = CAPABILITY_ROUNDING_RTE,
       .mode = MODE_ROUNDING_RTE,
       .independence = offered->roundingModeIndependence,
       .is_offered = EACH_WIDTH(shaderRoundingModeRTEFloat)}};
  memcpy(out_words, words, HEADER_WORDS * sizeof *words);
  uint32_t *next = out_words + HEADER_WORDS;
  bool is_declared = false;
  // A module's capabilities come first, and its execution modes just after its entry point.
  for (size_t at = HEADER_WORDS, length; at < count && (length = words[at] >> 16); at += length) {
    uint32_t opcode = words[at] & UINT16_MAX;
    if (opcode != OP_CAPABILITY && !is_declared) {
      next = add_declarations(controls, next);
      is_declared = true;
    }
    memcpy(next, words + at, length * sizeof *words);
    next += length;
    if (opcode == OP_ENTRY_POINT)
      next = add_modes(controls, words[at + 2], next);
  }
  return next - out_words;
}
