#include "reference/index_rule.h"

#include "reference/number.h"

#include <inttypes.h>

Text index_position_text(const Tensor *tensor, int64_t position) {
  Text text = {0};
  for (int d = 0; d < tensor->rank; d++)
    text_append(&text, "%s%" PRId64 "%s", d == 0 ? "[" : ",",
                position / tensor_product(tensor, d + 1, tensor->rank) % tensor->sizes[d],
                d == tensor->rank - 1 ? "]" : "");
  return text;
}

bool index_is_skipped(const GatherOp *op, const Tensor *indices, int64_t position) {
  return op_skips_padding(op) && number_index_at(indices, position) == op->padding;
}

bool index_rule_apply(const GatherOp *op, const Tensor *indices, int64_t position, int64_t s,
                      int64_t *out_place, Error *error) {
  Number written = number_at(indices, position);
  int64_t index = number_to_index(&indices->element, written);
  if (op->wrap_negative && index < 0)
    index += s;
  bool is_inside = 0 <= index && index < s;
  if (index_is_skipped(op, indices, position) || (!is_inside && op->out_of_range == RANGE_ZERO))
    *out_place = NOWHERE;
  else if (is_inside)
    *out_place = index;
  else if (op->out_of_range == RANGE_CLAMP && s > 0)
    *out_place = index < 0 ? 0 : s - 1;
  else
    return FAIL(error, "indices%s = %s is not in [%" PRId64 ", %" PRId64 ")",
                index_position_text(indices, position).chars,
                number_text(&indices->element, written).chars, op->wrap_negative ? -s : 0, s);
  return true;
}
