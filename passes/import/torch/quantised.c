// PyTorch's quantised bags, whose rows hold the codes, then a scale and a bias.
#include "passes/import/codes.h"
#include "passes/import/maps.h"
#include "passes/import/producers.h"
#include "passes/import/torch/arguments.h"
#include "passes/import/torch/indexing.h"

static Value columns_of(Builder *b, Value table, Value first, Value count) {
  Window part = window_of_whole(b, table);
  part.offsets[1] = first;
  part.sizes[1] = count;
  return build_extract_slice(b, table, &part, (MlirType){0});
}

// The float that starts in that column of each row, low byte first. passes/ops/joined_bytes.h reads
// this form.
static Value read_floats(Builder *b, Value table, Value column, MlirType type) {
  int bits = (int)mlirFloatTypeGetWidth(type);
  Value sizes[] = {build_dim(b, table, 0), number(b, 1)};
  GenericInput bytes[sizeof(float)];
  for (int i = 0; i < bits / 8; i++)
    bytes[i] = map_align(columns_of(b, table, add(b, column, i), sizes[1]), COUNT_OF(sizes), sizes);
  Map map = map_begin(b, COUNT_OF(sizes), sizes, type, bits / 8, bytes);
  Value word = constant(b, int_type(b, bits), 0);
  for (int i = 0; i < bits / 8; i++)
    word = bit_or(b, word, shift_left(b, resize(b, map.elements[i], type_of(word), false), 8 * i));
  return map_end(b, &map, convert(b, "arith.bitcast", word, type));
}

static bool decode_table(Import *import, int bits) {
  Builder *b = &import->b;
  Value *table = &import->op.operands[ROLE_DATA];
  MlirType f32 = mlirF32TypeGet(b->context), stored = bits == 8 ? f32 : mlirF16TypeGet(b->context);
  int float_bytes = (int)mlirFloatTypeGetWidth(stored) / 8;
  if (rank_of(*table) != 2 || !mlirTypeIsAInteger(ir_element_type(type_of(*table))) ||
      element_of_value(*table).bits != 8)
    return FAIL(&import->error, "weight must be a matrix of bytes");
  if (mlirShapedTypeIsDynamicDim(type_of(*table), 1))
    return LEAVE(import, "the length of its rows is not static");
  int64_t code_bytes = mlirShapedTypeGetDimSize(type_of(*table), 1) - 2L * float_bytes;
  if (code_bytes < 0)
    return FAIL(&import->error, "a row of weight must end with a scale and a bias of %d bytes each",
                float_bytes);
  Dequantize op = {.bits = bits};
  op.operands[CODES] =
      columns_of(b, codes_in_bytes(b, *table, false), number(b, 0), number(b, code_bytes));
  Value bytes = map_bitcast(b, *table, int_type(b, 8));
  op.operands[SCALES] = read_floats(b, bytes, number(b, code_bytes), stored);
  op.operands[BIASES] = read_floats(b, bytes, number(b, code_bytes + float_bytes), stored);
  *table = codes_build_dequantize(import, &op, f32);
  return true;
}

// The mapping has each row's place in the table, or -1 for one that was pruned.
static bool map_pruned_rows(Import *import, Value mapping) {
  GatherOp *op = &import->op;
  if (!mapping.ptr || rank_of(mapping) != 1 ||
      !mlirTypeEqual(ir_element_type(type_of(mapping)), int_type(&import->b, 32)))
    return FAIL(&import->error,
                "pruned weights need a vector of int32 as compressed_indices_mapping");
  if (mlirShapedTypeIsDynamicDim(type_of(mapping), 0) ||
      mlirShapedTypeGetDimSize(type_of(mapping), 0) == 1)
    return LEAVE(import, "its mapping may be [0], which PyTorch takes for no mapping");
  GatherOp take = {
      .kind = op_kind("gather.take"),
      .operands = {[ROLE_DATA] = mapping, [ROLE_INDICES] = op->operands[ROLE_INDICES]}};
  MlirOperation places = build_gather_inferred(&import->b, &take, &import->error);
  if (!places.ptr)
    return false;
  op->operands[ROLE_INDICES] = ir_result(places);
  op->has_padding = true;
  op->padding = -1;
  return true;
}

// (weight, indices, offsets, scale_grad_by_freq, mode, pruned_weights, per_sample_weights,
//  compressed_indices_mapping, include_last_offset). PyTorch sums, whatever the mode.
static bool quantised_bag(Import *import, int bits) {
  GatherOp *op = &import->op;
  Value offsets = import->tensors[2];
  int64_t is_pruned = 0, has_last = 0;
  if (!torch_read_integer(import, 5, "pruned_weights", &is_pruned) ||
      !torch_read_integer(import, 8, "include_last_offset", &has_last) ||
      (offsets.ptr && !torch_check_offsets(import, offsets)))
    return false;
  if (rank_of(op->operands[ROLE_INDICES]) != (offsets.ptr ? 1 : 2))
    return FAIL(&import->error, "indices must be a vector with offsets, or a matrix without");
  if (!offsets.ptr && has_last)
    return LEAVE(import, "it has include_last_offset, but no offsets");
  op->kind = op_kind("gather.bag");
  op->operands[ROLE_WEIGHTS] = import->tensors[6];
  if (offsets.ptr)
    torch_set_offsets(import, offsets, has_last ? (Value){0} : build_dim(&import->b, offsets, 0));
  return decode_table(import, bits) && (!is_pruned || map_pruned_rows(import, import->tensors[7]));
}

static bool bag_of_8_bits(Import *import) { return quantised_bag(import, 8); }
static bool bag_of_4_bits(Import *import) { return quantised_bag(import, 4); }
static bool bag_of_2_bits(Import *import) { return quantised_bag(import, 2); }

#define BAG "dio---oo-", .data_name = "weight", .index_widths = 32 + 64

const ImportRow TORCH_QUANTISED[] = {
    {"torch.quantized.embedding_bag_byte_rowwise_offsets", BAG, .rewrite = bag_of_8_bits},
    {"torch.quantized.embedding_bag_4bit_rowwise_offsets", BAG, .rewrite = bag_of_4_bits},
    {"torch.quantized.embedding_bag_2bit_rowwise_offsets", BAG, .rewrite = bag_of_2_bits},
    {0},
};
