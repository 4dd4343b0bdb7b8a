#include "tools/run/npy.h"

#include "tools/common/cli.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { LONGEST_HEADER = 1 << 16 };

typedef struct {
  const char *path;
  FILE *file;
  NpyHeader header;
  int64_t bytes;
} Reader;

#define REFUSE(r, format, ...)                                                                     \
  (cli_fail(GATHER_FAILED, "%s: " format, (r)->path, __VA_ARGS__), GATHER_FAILED)

int64_t npy_element_count(const DLTensor *tensor) {
  uint64_t count = 1;
  for (int d = 0; d < tensor->ndim; d++)
    count *= tensor->shape[d];
  return (int64_t)count;
}

static int read_header(Reader *r) {
  static const char MAGIC[] = "\x93NUMPY";
  unsigned char start[8] = {0};
  char text[LONGEST_HEADER];
  uint32_t length = 0;
  bool has_start = fread(start, sizeof start, 1, r->file) == 1;
  if (ferror(r->file))
    return REFUSE(r, "%s", strerror(errno));
  if (memcmp(start, MAGIC, strlen(MAGIC)) != 0)
    return REFUSE(r, "expected a .npy file, but found %s",
                  memcmp(start, "PK", 2) == 0 ? "a zip archive, such as .npz"
                                              : "no \\x93NUMPY at its start");
  if (start[6] < 1 || start[6] > 3)
    return REFUSE(r, "expected .npy version 1, 2 or 3, but found %d", start[6]);
  bool has_length = has_start && fread(&length, start[6] == 1 ? 2 : 4, 1, r->file) == 1;
  if (length >= sizeof text)
    return REFUSE(r, "its header of %" PRIu32 " bytes is past the limit of %zu", length,
                  sizeof text - 1);
  if (!has_length || fread(text, 1, length, r->file) != length)
    return REFUSE(r, "%s", "it is truncated within its header");
  text[length] = '\0';
  const char *problem = npy_header_parse(text, &r->header);
  return problem ? REFUSE(r, "%s", problem) : GATHER_OK;
}

// A type that NumPy lacks travels as raw bytes, or as unsigned integers, of its size.
static bool holds(const NpyHeader *header, const GatherType *type) {
  DLDataType found = header->dtype, wanted = type->dtype;
  bool fits = npy_element_bytes(found) == npy_element_bytes(wanted) &&
              (npy_kind(wanted) == 'V' ? npy_kind(found) == 'V' || npy_kind(found) == 'u'
                                       : found.code == wanted.code) &&
              (type->rank == GATHER_UNRANKED || type->rank == header->rank);
  for (int64_t d = 0; fits && d < type->rank; d++)
    fits = type->limits[2 * d] <= header->shape[d] && header->shape[d] <= type->limits[2 * d + 1];
  return fits;
}

static int refuse_type(const Reader *r, const GatherType *type) {
  static const char *const NAMES[] = {[kDLInt] = "int",
                                      [kDLUInt] = "uint",
                                      [kDLFloat] = "float",
                                      [kDLOpaqueHandle] = "void",
                                      [kDLComplex] = "complex"};
  const NpyHeader *header = &r->header;
  char found[NPY_MOST_HEADER_BYTES], *at = found;
  at += header->dtype.code == NPY_BOOL_CODE
            ? sprintf(at, "bool")
            : sprintf(at, "%s%zu", NAMES[header->dtype.code], 8 * npy_element_bytes(header->dtype));
  at += sprintf(at, " of shape [");
  for (int d = 0; d < header->rank; d++)
    at += sprintf(at, "%s%" PRId64, d ? ", " : "", header->shape[d]);
  return REFUSE(r, "expected %s, but found %s]", type->text, found);
}

static int refuse_length(const Reader *r, int64_t found) {
  return REFUSE(r, "%sexpected %" PRId64 " bytes of elements, but found %" PRId64,
                found < r->bytes ? "it is truncated: " : "", r->bytes, found);
}

// Before any memory is taken.
static int check_length(Reader *r) {
  r->bytes = (int64_t)npy_element_bytes(r->header.dtype);
  for (int d = 0; d < r->header.rank; d++)
    if (__builtin_mul_overflow(r->bytes, r->header.shape[d], &r->bytes))
      return REFUSE(r, "%s", "the size of its shape overflows");
  struct stat facts;
  if (fstat(fileno(r->file), &facts) != 0 || !S_ISREG(facts.st_mode) ||
      facts.st_size - ftello(r->file) == r->bytes)
    return GATHER_OK;
  return refuse_length(r, facts.st_size - ftello(r->file));
}

// Straight to their places, so that the elements are never held twice.
static int64_t read_transposed(const Reader *r, char *data) {
  const NpyHeader *header = &r->header;
  int64_t size = (int64_t)npy_element_bytes(header->dtype), done = 0, offset = 0;
  int64_t strides[GATHER_MAX_RANK], position[GATHER_MAX_RANK] = {0};
  for (int d = header->rank - 1; d >= 0; d--)
    strides[d] = d == header->rank - 1 ? size : strides[d + 1] * header->shape[d + 1];
  while (done < r->bytes && fread_unlocked(data + offset, size, 1, r->file) == 1) {
    done += size;
    for (int d = 0; d < header->rank; d++) {
      offset += strides[d];
      if (++position[d] < header->shape[d])
        break;
      offset -= position[d] * strides[d];
      position[d] = 0;
    }
  }
  return done;
}

static void swap_bytes(const Reader *r, char *data) {
  int64_t part =
      (int64_t)npy_element_bytes(r->header.dtype) / (r->header.dtype.code == kDLComplex ? 2 : 1);
  for (int64_t at = 0; at < r->bytes; at += part)
    for (char *low = data + at, *high = low + part - 1; low < high; low++, high--) {
      char kept = *low;
      *low = *high;
      *high = kept;
    }
}

// An i4, say, travels by its value in an int8.
static int check_values(const Reader *r, const GatherType *type, const char *data) {
  bool is_signed = type->dtype.code == kDLInt;
  int64_t size = type->dtype.bits / 8;
  if ((!is_signed && type->dtype.code != kDLUInt) || type->bits == type->dtype.bits)
    return GATHER_OK;
  for (int64_t at = 0; at < r->bytes; at += size) {
    uint64_t bits = is_signed && (data[at + size - 1] & 0x80) ? UINT64_MAX : 0;
    memcpy(&bits, data + at, size);
    if ((bits + ((uint64_t)is_signed << (type->bits - 1))) >> type->bits)
      return REFUSE(r, "expected values that fit %s, but element %" PRId64 " is %" PRId64,
                    type->text, at / size, (int64_t)bits);
  }
  return GATHER_OK;
}

static int read_opened(Reader *r, const GatherType *expected, DLTensor *out_tensor) {
  GatherStatus status;
  if (read_header(r) != GATHER_OK)
    return GATHER_FAILED;
  if (!holds(&r->header, expected))
    return refuse_type(r, expected);
  if (check_length(r) != GATHER_OK)
    return GATHER_FAILED;
  if (gather_tensor_create(GATHER_BACKEND_CPU, expected->dtype, r->header.rank, r->header.shape,
                           out_tensor, &status))
    return REFUSE(r, "%s", status.message);
  int64_t found = r->header.is_fortran_order
                      ? read_transposed(r, out_tensor->data)
                      : (int64_t)fread(out_tensor->data, 1, r->bytes, r->file);
  if (found != r->bytes)
    return refuse_length(r, found);
  if (r->header.is_big_endian)
    swap_bytes(r, out_tensor->data);
  return check_values(r, expected, out_tensor->data);
}

int npy_read(const char *path, const GatherType *expected, DLTensor *out_tensor) {
  Reader r = {path, fopen(path, "rb")};
  if (!r.file)
    return REFUSE(&r, "%s", strerror(errno));
  int code = read_opened(&r, expected, out_tensor);
  (void)fclose(r.file);
  return code;
}
