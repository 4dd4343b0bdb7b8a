// A parsed PTX kernel.
#pragma once

#include "test/cuda/double/ptx.h"

#include <stdbool.h>

// clang-format off
#define OPERATIONS(F) \
  F(abs) F(add) F(and) F(bfe) F(bfi) F(bra) F(clz) F(cvt) F(cvta) F(div) F(ld) F(mad) F(max) F(min) \
  F(mov) F(mul) F(neg) F(not) F(or) F(prmt) F(rem) F(ret) F(selp) F(setp) F(shl) F(shr) F(st) \
  F(sub) F(xor)
// clang-format on
#define ENUMERATE(name) OP_##name,
typedef enum { OPERATIONS(ENUMERATE) OPERATION_COUNT } Operation;

typedef struct {
  char kind; // b, u, s or f
  int bits;
} Type;

enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };
// Register 0 is always zero.
enum { BLOCK_X = 1, BLOCK_Y, THREAD_X, FIRST_REGISTER, MOST_REGISTERS = 8192 };

// Its value is a register's plus a constant.
typedef struct {
  int slot;
  uint64_t constant;
} Operand;

typedef struct {
  Operation operation;
  Type type, source_type;
  int guard, comparison, count;
  bool guard_is_negated, is_high, is_wide, is_parameter, packs;
  Operand operands[6];
} Instruction;

struct Ptx {
  char name[128];
  int parameter_count, count;
  Instruction instructions[];
};
