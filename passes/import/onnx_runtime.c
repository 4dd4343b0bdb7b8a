// ONNX Runtime's GatherBlockQuantized. Each part of the table is gathered as it is stored, and only
// those rows are then put into the form that gather.dequantize takes.
#include "passes/import/codes.h"
#include "passes/import/maps.h"
#include "passes/import/producers.h"
#include "passes/import/types.h"
#include "passes/ops/assertions.h"

#include <inttypes.h>

typedef struct {
  Import *import;
  int64_t gather_axis, quantize_axis, block_size;
  bool is_packed;    // in bytes; otherwise the element type has four bits
  bool is_signed;    // the codes
  int64_t length;    // of the quantised axis, in values
  Dims order, moved; // of the result's dimensions, and of those with the quantised one last
  Dequantize op;
} Blocks;

static bool read_axis(Import *import, const char *name, int64_t *axis) {
  int rank = rank_of(import->tensors[0]);
  if (!import_read_integer(import, name, axis))
    return false;
  if (*axis < -rank || *axis >= rank)
    return FAIL(&import->error, "%s %" PRId64 " is not in [%d, %d]", name, *axis, -rank, rank - 1);
  *axis += *axis < 0 ? rank : 0;
  return true;
}

static bool read_attributes(Blocks *x) {
  Import *import = x->import;
  if (rank_of(import->tensors[0]) == 0)
    return FAIL(&import->error, "data must have rank 1 or more");
  if (!read_axis(import, "gather_axis", &x->gather_axis) ||
      !read_axis(import, "quantize_axis", &x->quantize_axis) ||
      !import_read_integer(import, "block_size", &x->block_size) ||
      !import_read_integer(import, "bits", &x->op.bits))
    return false;
  if (x->block_size < 16 || (x->block_size & (x->block_size - 1)))
    return FAIL(&import->error, "block_size must be a power of 2 from 16 up");
  if (x->op.bits != 4 && (!x->is_packed || (x->op.bits != 2 && x->op.bits != 8)))
    return FAIL(&import->error, "bits must be 4, or for uint8 2 or 8");
  x->op.bits = x->is_packed ? x->op.bits : 8;
  return x->gather_axis != x->quantize_axis || LEAVE(import, "it gathers along its blocks");
}

// As written, since a host's tensors are signless.
static bool read_code_type(Blocks *x) {
  MlirType written = foreign_type_as_builtin(type_of(ir_operand(x->import->source, 0)));
  Element code = element_of_type(ir_element_type(written));
  x->is_packed = code.bits == 8;
  x->is_signed = code.kind == ELEMENT_SIGNED;
  return (element_is_integer(&code) && (code.bits == 4 || (x->is_packed && !x->is_signed))) ||
         LEAVE(x->import, "its data holds none of uint8, uint4 and int4");
}

static bool check_sizes(const Blocks *x, Value part, const char *name, int64_t wanted) {
  if (rank_of(part) != rank_of(x->import->tensors[0]))
    return FAIL(&x->import->error, "%s must have the rank of data", name);
  for (int d = 0; d < rank_of(part); d++) {
    Builder *b = &x->import->b;
    if (d == x->quantize_axis)
      continue;
    Value agrees = compare(b, build_dim(b, part, d), EQUAL, build_dim(b, x->import->tensors[0], d));
    if (is_exactly(agrees, 0))
      return FAIL(&x->import->error, "%s must have the size of data in dimension %d", name, d);
    assert_that(b, agrees, "off quantize_axis, scales and zero_points must have the sizes of data");
  }
  if (mlirShapedTypeIsDynamicDim(type_of(part), x->quantize_axis))
    return LEAVE(x->import, "a size on its quantize_axis is not static");
  return mlirShapedTypeGetDimSize(type_of(part), x->quantize_axis) == wanted ||
         FAIL(&x->import->error, "%s must have size %" PRId64 " on quantize_axis", name, wanted);
}

static int64_t pieces(int64_t count, int64_t size) { return count / size + (count % size != 0); }

static bool check_lengths(Blocks *x) {
  const Value *tensors = x->import->tensors;
  int in_a_byte = dequantize_codes_in_a_byte(&x->op);
  if (mlirShapedTypeIsDynamicDim(type_of(tensors[0]), x->quantize_axis))
    return LEAVE(x->import, "a size on its quantize_axis is not static");
  if (__builtin_mul_overflow(mlirShapedTypeGetDimSize(type_of(tensors[0]), x->quantize_axis),
                             in_a_byte, &x->length))
    return FAIL(&x->import->error, "its rows are too long");
  int64_t blocks = pieces(x->length, x->block_size);
  return check_sizes(x, tensors[2], "scales", blocks) &&
         (!tensors[3].ptr || check_sizes(x, tensors[3], "zero_points", pieces(blocks, in_a_byte)));
}

static Value take(Blocks *x, Value table, Value indices, int64_t axis) {
  GatherOp *op = &x->import->op;
  op->axis = axis;
  op->operands[ROLE_DATA] = table;
  op->operands[ROLE_INDICES] = indices;
  return import_build_op(x->import);
}

// With the quantised dimension last.
static Value take_rows(Blocks *x, Value table) {
  Value indices = x->import->tensors[1], rows = take(x, table, indices, x->gather_axis);
  if (!rows.ptr)
    return rows;
  Dims last = {1, {x->quantize_axis}};
  last.at[0] += x->quantize_axis > x->gather_axis ? rank_of(indices) - 1 : 0;
  x->order = labels_from(0, rank_of(rows));
  x->moved = dims_other_than(x->order.count, &last, &(Dims){0});
  dims_add_all(&x->moved, &last, 0);
  return labels_arrange(&x->import->b, rows, &x->order, &x->moved);
}

// Our blocks all have one size, so a short last block makes each of them several.
static int64_t our_block_size(const Blocks *x) {
  return x->length <= x->block_size ? max64(x->length, 1)
                                    : min64(x->block_size, x->length & -x->length);
}

static Value their_block(const Blocks *x, int dimension) {
  Builder *b = &x->import->b;
  return divide(b, multiply(b, generic_coordinate(b, dimension), our_block_size(x)), x->block_size);
}

// For each of our blocks, the entry of a row in which so many of theirs share one.
static Value for_our_blocks(Blocks *x, Value rows, int in_an_entry) {
  Builder *b = &x->import->b;
  Value count = number(b, x->length / our_block_size(x));
  if (!rows.ptr || is_size_of(count, rows, rank_of(rows) - 1))
    return rows;
  Map map = map_begin(b, 1, &count, int_type(b, 64), 0, NULL);
  Value entry = resize(b, divide(b, their_block(x, 0), in_an_entry), map.element, false);
  return take(x, rows, map_end(b, &map, entry), rank_of(rows) - 1);
}

// They are packed as the codes are. Without them, packed codes count from the middle.
static Value unpack_zero_points(Blocks *x, Value stored) {
  Builder *b = &x->import->b;
  Value sizes[MAX_RANK];
  int in_a_byte = dequantize_codes_in_a_byte(&x->op),
      rank = build_sizes(b, x->op.operands[SCALES], sizes);
  if (!stored.ptr)
    return build_splat(b, rank, sizes, constant(b, int_type(b, 8), 1 << (x->op.bits - 1)));
  Value bytes = for_our_blocks(x, take_rows(x, stored), in_a_byte);
  if (!bytes.ptr || in_a_byte == 1)
    return bytes;
  GenericInput input = map_align(bytes, rank, sizes);
  Map map = map_begin(b, rank, sizes, int_type(b, 8), 1, &input);
  Value shift = multiply(b, modulo(b, their_block(x, rank - 1), in_a_byte), x->op.bits);
  Value shifted = apply(b, "arith.shrui", map.elements[0], resize(b, shift, map.element, false));
  return map_end(b, &map, bit_and(b, shifted, (1 << x->op.bits) - 1));
}

// (data, indices, scales, zero_points)
bool onnx_runtime_gather_blocks(Import *import) {
  Builder *b = &import->b;
  const Value *tensors = import->tensors;
  Blocks x = {.import = import, .quantize_axis = 1, .block_size = 128, .op.bits = 4};
  Value *parts = x.op.operands, sizes[MAX_RANK];
  import->op.kind = op_kind("gather.take");
  if (!read_code_type(&x) || !read_attributes(&x) || !check_lengths(&x) ||
      !(parts[CODES] = take_rows(&x, tensors[0])).ptr ||
      !(parts[SCALES] = for_our_blocks(&x, take_rows(&x, tensors[2]), 1)).ptr)
    return false;
  MlirType element = ir_element_type(type_of(tensors[2]));
  if (!mlirTypeIsAFloat(element))
    return FAIL(&import->error, "scales must hold floats");
  if (tensors[3].ptr &&
      !mlirTypeEqual(ir_element_type(type_of(tensors[3])), ir_element_type(type_of(tensors[0]))))
    return FAIL(&import->error, "zero_points must have the type of data");
  if ((x.is_packed || tensors[3].ptr) &&
      !(parts[ZERO_POINTS] = unpack_zero_points(&x, tensors[3])).ptr)
    return false;
  parts[CODES] = codes_in_bytes(b, parts[CODES], x.is_signed);
  if (parts[ZERO_POINTS].ptr)
    parts[ZERO_POINTS] = codes_in_bytes(b, parts[ZERO_POINTS], x.is_signed);
  // A bias of -0 keeps the sign of a product that is zero. A bad index takes +0 from this table.
  Value biases =
      build_splat(b, build_sizes(b, tensors[2], sizes), sizes, float_constant(b, element, -0.0));
  parts[BIASES] = for_our_blocks(&x, take_rows(&x, biases), 1);
  import->results[0] =
      labels_arrange(b, codes_build_dequantize(import, &x.op, element), &x.moved, &x.order);
  return true;
}
