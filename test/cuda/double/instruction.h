// A parsed PTX kernel.
#pragma once

#include "test/cuda/double/ptx.h"

#include <stdbool.h>

// clang-format off
#define OPERATIONS(F) \
  F(abs) F(add) F(and) F(atom) F(bar) F(bfe) F(bfi) F(bra) F(clz) F(cvt) F(cvta) F(div) F(fma) F(ld) \
  F(mad) F(max) F(min) F(mov) F(mul) F(neg) F(not) F(or) F(popc) F(prmt) F(rem) F(ret) F(selp) \
  F(setp) F(shfl) F(shl) F(shr) F(st) F(sub) F(xor)
// clang-format on
#define ENUMERATE(name) OP_##name,
typedef enum { OPERATIONS(ENUMERATE) OPERATION_COUNT } Operation;

typedef struct {
  char kind; // b, u, s or f
  int bits;
} Type;

enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };
enum { ZERO, BLOCK_X, BLOCK_Y, THREAD_X, DISCARDED, FIRST_REGISTER, MOST_REGISTERS = 16384 };
enum { MOST_SHARED_BYTES = 48 << 10, MOST_SHARED_ARRAYS = 8 };

// Its value is a register's plus a constant.
typedef struct {
  int slot;
  uint64_t constant;
} Operand;

typedef struct {
  Operation operation;
  Operation combination; // of an atom; OP_mov exchanges
  Type type, source_type;
  int guard, comparison, count;
  bool guard_is_negated, is_high, is_wide, is_parameter, is_shared, packs;
  Operand operands[6];
} Instruction;

typedef struct {
  char name[128];
  uint64_t start, bytes;
} SharedArray;

struct Ptx {
  char name[128];
  int users, parameter_count, register_count, shared_count, count;
  SharedArray shared[MOST_SHARED_ARRAYS];
  uint64_t shared_bytes;
  Instruction instructions[];
};

typedef struct {
  const Instruction *at; // null once it has returned
  uint64_t *registers;
} Thread;

// Stops before a barrier or a shuffle.
void thread_run(const PtxLaunch *launch, Thread *thread);

typedef enum { USE_READ, USE_WRITE, USE_ATOMIC, USE_COUNT } Use;
void *shared_memory(const Ptx *ptx, const Thread *thread, uint64_t address, size_t bytes, Use use);
