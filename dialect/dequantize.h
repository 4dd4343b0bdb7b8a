// gather.dequantize, which has no indices, and so is no GatherOp.
#pragma once

#include "dialect/ir.h"
#include "dialect/shape.h"

// In operand order.
typedef enum { CODES, SCALES, ZERO_POINTS, BIASES, QUANTISED_PARTS } QuantisedPart;

typedef struct {
  MlirValue operands[QUANTISED_PARTS]; // null where absent
  int64_t bits;
} Dequantize;

// False for any other op.
bool dequantize_decode(MlirOperation operation, Dequantize *out_op);
static inline int dequantize_codes_in_a_byte(const Dequantize *op) { return (int)(8 / op->bits); }

// The messages of the rules on sizes, whose two %s are the two sides.
const char *dequantize_shape_message(QuantisedPart part);
extern const char DEQUANTIZE_BLOCKS_MESSAGE[];

// Narrows `result` to what the operands' shapes allow. Fails, naming a rule, if that is nothing.
bool dequantize_infer(const Dequantize *op, const Shape *operands, Shape *result, Error *error);
