#include "passes/import/types.h"

#include "dialect/types.h"
#include "passes/import/maps.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool take(const char **text, const char *token) {
  bool found = strncmp(*text, token, strlen(token)) == 0;
  *text += found ? strlen(token) : 0;
  *text += strspn(*text, " ");
  return found;
}

static bool take_size(const char **text, int64_t *out_size) {
  *out_size = mlirShapedTypeGetDynamicSize();
  if (!isdigit((unsigned char)**text))
    return take(text, "?");
  char *end;
  errno = 0;
  *out_size = strtoll(*text, &end, 10);
  *text = end + strspn(end, " ");
  return errno == 0;
}

static MlirType without_sign(MlirType element) {
  return mlirTypeIsAInteger(element) && mlirIntegerTypeIsSigned(element)
             ? mlirIntegerTypeGet(mlirTypeGetContext(element), mlirIntegerTypeGetWidth(element))
             : element;
}

// MLIR's parser would report any other text as an error. Gives null for it.
static MlirType element_before_end(MlirContext context, const char *text) {
  static const char *const NAMES[] = {
      "i1",           "si4",         "ui4",      "i8",         "i16",        "i32",
      "i64",          "si8",         "si16",     "si32",       "si64",       "ui8",
      "ui16",         "ui32",        "ui64",     "f16",        "bf16",       "f32",
      "f64",          "f8E5M2",      "f8E4M3FN", "f8E5M2FNUZ", "f8E4M3FNUZ", "complex<f16>",
      "complex<f32>", "complex<f64>"};
  if (take(&text, "!ng.")) {
    if (take(&text, "bool"))
      return mlirIntegerTypeGet(context, 1);
    if (take(&text, "u"))
      return mlirIntegerTypeUnsignedGet(context, strtoul(text, NULL, 10) % 128);
  }
  for (int i = 0; i < COUNT_OF(NAMES); i++) {
    const char *rest = text;
    if (take(&rest, NAMES[i]) && strcmp(rest, ">") == 0)
      return without_sign(mlirTypeParseGet(context, ir_string(NAMES[i])));
  }
  return (MlirType){0};
}

// [2,?], or * for an unknown rank, and a comma.
static bool take_torch_sizes(const char **text, int *out_rank, int64_t *out_sizes) {
  *out_rank = take(text, "*") ? UNRANKED : 0;
  if (*out_rank == UNRANKED)
    return take(text, ",");
  bool ok = take(text, "[");
  while (ok && !take(text, "]"))
    ok = *out_rank < MAX_RANK && (*out_rank == 0 || take(text, ",")) &&
         take_size(text, &out_sizes[(*out_rank)++]);
  return ok && take(text, ",");
}

// 2x3x
static bool take_ngraph_sizes(const char **text, int *out_rank, int64_t *out_sizes) {
  bool ok = true;
  for (*out_rank = 0; ok && (isdigit((unsigned char)**text) || **text == '?');)
    ok = *out_rank < MAX_RANK && take_size(text, &out_sizes[(*out_rank)++]) && take(text, "x");
  return ok;
}

MlirType foreign_type_as_builtin(MlirType type) {
  if (mlirTypeIsAShaped(type) || mlirTypeIsAFunction(type))
    return type;
  Text printed = ir_type_text(type);
  const char *text = printed.chars;
  int64_t sizes[MAX_RANK];
  int rank = 0;
  bool has_sizes = take(&text, "!torch.vtensor<") ? take_torch_sizes(&text, &rank, sizes)
                   : take(&text, "!ng.tensor<")   ? take_ngraph_sizes(&text, &rank, sizes)
                                                  : false;
  MlirType element = has_sizes ? element_before_end(mlirTypeGetContext(type), text) : (MlirType){0};
  if (!element.ptr)
    return type;
  return rank == UNRANKED ? mlirUnrankedTensorTypeGet(element)
                          : mlirRankedTensorTypeGet(rank, sizes, element, mlirAttributeGetNull());
}

MlirType foreign_type_in_host(MlirType type) {
  MlirType builtin = foreign_type_as_builtin(type);
  if (mlirTypeEqual(builtin, type) || !foreign_type_is_torchs(type))
    return builtin;
  Shape shape = type_shape(builtin);
  return type_of_shape(&shape, map_signless(ir_element_type(builtin)));
}

bool foreign_type_is_torchs(MlirType type) {
  return strncmp(ir_type_text(type).chars, "!torch.", strlen("!torch.")) == 0;
}
