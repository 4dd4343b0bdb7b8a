#include "tools/run/npy_header.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
  char kind;
  uint8_t code;
  int sizes; // the sum of those that it comes in
} KINDS[] = {{'b', NPY_BOOL_CODE, 1},
             {'i', kDLInt, 1 + 2 + 4 + 8},
             {'u', kDLUInt, 1 + 2 + 4 + 8},
             {'f', kDLFloat, 2 + 4 + 8},
             {'c', kDLComplex, 8 + 16}};
enum { KIND_COUNT = sizeof KINDS / sizeof *KINDS };

char npy_kind(DLDataType dtype) {
  for (int i = 0; i < KIND_COUNT; i++)
    if (KINDS[i].code == dtype.code && (KINDS[i].sizes & dtype.bits / 8))
      return KINDS[i].kind;
  return 'V';
}

static bool take(const char **text, const char *token) {
  *text += strspn(*text, " \t\r\n");
  bool found = strncmp(*text, token, strlen(token)) == 0;
  *text += found ? strlen(token) : 0;
  return found;
}

static bool take_string(const char **text, char *out_string, size_t capacity) {
  const char *quote = take(text, "'") ? "'" : take(text, "\"") ? "\"" : NULL;
  size_t length = quote ? strcspn(*text, quote) : capacity;
  if (length >= capacity)
    return false;
  *(char *)mempcpy(out_string, *text, length) = '\0';
  *text += length;
  return take(text, quote);
}

static const char *take_descr(const char **text, NpyHeader *header) {
  if (!take_string(text, header->descr, sizeof header->descr))
    return "expected an array of numbers, but found a structured array";
  const char *kind = header->descr + (*header->descr && strchr("<>|=", *header->descr));
  if (*kind == 'O')
    return "expected an array of numbers, but found an object array";
  char *end = NULL;
  long size = *kind ? strtol(kind + 1, &end, 10) : 0;
  if (!*kind || !strchr("biufcV", *kind) || *end || size < 1 || size > UINT16_MAX)
    return "expected an array of numbers, but found strings, dates or an unknown type";
  header->is_big_endian = *header->descr == '>';
  header->dtype = (DLDataType){.code = kDLOpaqueHandle, .bits = 8, .lanes = (uint16_t)size};
  for (int i = 0; i < KIND_COUNT; i++)
    if (KINDS[i].kind == *kind && (KINDS[i].sizes & size) && !(size & (size - 1)))
      header->dtype = (DLDataType){.code = KINDS[i].code, .bits = (uint8_t)(8 * size), .lanes = 1};
  return NULL;
}

static const char *take_shape(const char **text, NpyHeader *header) {
  static const char MALFORMED[] = "its shape is not a tuple of sizes";
  header->rank = 0;
  if (!take(text, "("))
    return MALFORMED;
  while (!take(text, ")")) {
    char *end;
    errno = 0;
    int64_t size = strtoll(*text, &end, 10);
    if (errno || end == *text || size < 0)
      return MALFORMED;
    if (header->rank == GATHER_MAX_RANK)
      return "its rank is past the limit of 32";
    header->shape[header->rank++] = size;
    *text = end + (*end == 'L'); // as Python 2 wrote it
    if (!take(text, ",") && **text != ')')
      return MALFORMED;
  }
  return NULL;
}

const char *npy_header_parse(const char *text, NpyHeader *out_header) {
  static const char MALFORMED[] = "its header is not a dict of descr, fortran_order and shape";
  bool has_order = false;
  *out_header = (NpyHeader){.rank = -1};
  if (!take(&text, "{"))
    return MALFORMED;
  while (!take(&text, "}")) {
    char key[16];
    const char *problem = MALFORMED;
    if (!take_string(&text, key, sizeof key) || !take(&text, ":"))
      return MALFORMED;
    if (strcmp(key, "descr") == 0) {
      problem = take_descr(&text, out_header);
    } else if (strcmp(key, "shape") == 0) {
      problem = take_shape(&text, out_header);
    } else if (strcmp(key, "fortran_order") == 0) {
      out_header->is_fortran_order = take(&text, "True");
      has_order = out_header->is_fortran_order || take(&text, "False");
      problem = has_order ? NULL : MALFORMED;
    }
    if (problem)
      return problem;
    take(&text, ",");
  }
  return *out_header->descr && has_order && out_header->rank >= 0 ? NULL : MALFORMED;
}

size_t npy_header_format(const DLTensor *tensor, char out_bytes[NPY_MOST_HEADER_BYTES]) {
  enum { PREAMBLE = 10, ALIGNMENT = 64 };
  char kind = npy_kind(tensor->dtype), *at = out_bytes + PREAMBLE;
  size_t size = npy_element_bytes(tensor->dtype);
  at += sprintf(at, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (",
                size == 1 || kind == 'V' ? '|' : '<', kind, size);
  for (int d = 0; d < tensor->ndim; d++)
    at += sprintf(at, "%s%" PRId64 "%s", d ? ", " : "", tensor->shape[d],
                  tensor->ndim == 1 ? "," : "");
  at += sprintf(at, "), }");
  while ((at - out_bytes) % ALIGNMENT != ALIGNMENT - 1)
    *at++ = ' ';
  *at++ = '\n';
  size_t length = at - out_bytes - PREAMBLE;
  const unsigned char preamble[PREAMBLE] = {0x93, 'N', 'U', 'M',          'P',
                                            'Y',  1,   0,   length % 256, length / 256};
  memcpy(out_bytes, preamble, PREAMBLE);
  return PREAMBLE + length;
}
