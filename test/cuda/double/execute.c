#include "test/cuda/double/instruction.h"

#include <math.h>
#include <string.h>

// Wide enough for a product, and for both signed and unsigned values.
__extension__ typedef __int128 Wide;

static uint64_t low_bits(uint64_t bits, int count) {
  return count >= 64 ? bits : bits & ((1ULL << count) - 1);
}

static Wide as_integer(uint64_t bits, Type type) {
  Wide value = low_bits(bits, type.bits);
  return type.kind == 's' && value >> (type.bits - 1) ? value - ((Wide)1 << type.bits) : value;
}

typedef union {
  uint64_t bits;
  float narrow;
  double wide;
} Float;

static double half_as_real(uint64_t bits) {
  int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
  double magnitude = exponent == 31 ? (fraction ? NAN : INFINITY)
                     : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                    : ldexp(fraction, -24);
  return bits >> 15 & 1 ? -magnitude : magnitude;
}

static double as_real(uint64_t bits, Type type) {
  if (type.bits == 16)
    return half_as_real(bits);
  return type.bits == 32 ? (Float){bits}.narrow : (Float){bits}.wide;
}

// One f32 operation done in f64 and then rounded gives the same bits.
static uint64_t of_real(double real, Type type) {
  if (type.bits < 32)
    double_fail("unknown result", "f16");
  return type.bits == 32 ? (Float){.narrow = (float)real}.bits : (Float){.wide = real}.bits;
}

static bool compare(const Instruction *in, uint64_t x, uint64_t y) {
  bool is_real = in->type.kind == 'f';
  long double a = is_real ? as_real(x, in->type) : (long double)as_integer(x, in->type);
  long double b = is_real ? as_real(y, in->type) : (long double)as_integer(y, in->type);
  return in->comparison & (a < b ? LESS : a == b ? EQUAL : a > b ? GREATER : UNORDERED);
}

static uint64_t convert(Type to, Type from, uint64_t x) {
  if (from.kind != 'f') {
    Wide value = as_integer(x, from);
    return to.kind == 'f' ? of_real(to.bits == 32 ? (float)value : (double)value, to)
                          : (uint64_t)as_integer((uint64_t)value, to);
  }
  double real = as_real(x, from);
  if (to.kind == 'f')
    return of_real(real, to);
  Wide end = (Wide)1 << (to.bits - (to.kind == 's')), least = to.kind == 's' ? -end : 0;
  return (uint64_t)(real >= (double)end ? end - 1 : real > (double)least ? (Wide)real : least);
}

static uint64_t compute_real(const Instruction *in, const uint64_t *v) {
  double a = as_real(v[1], in->type), b = as_real(v[2], in->type);
  uint64_t sign = 1ULL << (in->type.bits - 1);
  // clang-format off
  switch (in->operation) {
  case OP_abs: return v[1] & ~sign;
  case OP_neg: return v[1] ^ sign;
  case OP_add: return of_real(a + b, in->type);
  case OP_sub: return of_real(a - b, in->type);
  case OP_mul: return of_real(a * b, in->type);
  case OP_div: return of_real(a / b, in->type);
  case OP_fma: return in->type.bits == 32 ? of_real(fmaf((float)a, (float)b, (Float){v[3]}.narrow), in->type)
                                           : of_real(fma(a, b, (Float){v[3]}.wide), in->type);
  case OP_max: return of_real(fmax(a, b), in->type);
  case OP_min: return of_real(fmin(a, b), in->type);
  default: double_fail("unknown instruction", "on floats");
  }
  // clang-format on
}

static uint64_t permute_bytes(uint64_t low, uint64_t high, uint64_t selectors) {
  uint64_t bytes = high << 32 | low_bits(low, 32), result = 0;
  for (int i = 0; i < 4; i++, selectors >>= 4) {
    uint64_t byte = bytes >> (8 * (selectors & 7)) & 0xFF;
    result |= (selectors & 8 ? (byte >> 7) * 0xFF : byte) << (8 * i);
  }
  return result;
}

static uint64_t compute_integer(const Instruction *in, const uint64_t *v) {
  Wide a = as_integer(v[1], in->type), b = as_integer(v[2], in->type);
  int shift = low_bits(v[2], 32) < 64 ? (int)v[2] : 64, length = (int)(v[3] & 0xFF);
  __extension__ unsigned __int128 product = (unsigned __int128)a * (unsigned __int128)b;
  uint64_t field = in->operation == OP_bfi ? low_bits(~0ULL, (int)v[4]) << length : 0;
  // clang-format off
  switch (in->operation) {
  case OP_abs: return (uint64_t)(a < 0 ? -a : a);
  case OP_neg: return -v[1];
  case OP_not: return ~v[1];
  case OP_add: return v[1] + v[2];
  case OP_sub: return v[1] - v[2];
  case OP_and: return v[1] & v[2];
  case OP_or: return v[1] | v[2];
  case OP_xor: return v[1] ^ v[2];
  case OP_mul: case OP_mad: return (uint64_t)(product >> (in->is_high ? in->type.bits : 0)) + v[3];
  case OP_div: return b ? (uint64_t)(a / b) : ~0ULL;
  case OP_rem: return b ? (uint64_t)(a % b) : ~0ULL;
  case OP_max: return (uint64_t)(a > b ? a : b);
  case OP_min: return (uint64_t)(a < b ? a : b);
  case OP_shl: return shift < 64 ? v[1] << shift : 0;
  case OP_shr: return (uint64_t)(a >> shift);
  case OP_clz: return a ? in->type.bits - 64 + __builtin_clzll((uint64_t)a) : in->type.bits;
  case OP_popc: return __builtin_popcountll((uint64_t)a);
  case OP_bfe: return (uint64_t)as_integer((uint64_t)(a >> shift), (Type){in->type.kind, length});
  case OP_bfi: return (v[2] & ~field) | (v[1] << length & field);
  case OP_prmt: return permute_bytes(v[1], v[2], v[3]);
  default: double_fail("unknown instruction", "on integers");
  }
  // clang-format on
}

static char *reach(const Ptx *ptx, const Thread *thread, uint64_t address, size_t bytes, Use use) {
  if (address % bytes)
    double_fail(ptx->name, "used a misaligned address");
  return thread->at->is_shared ? shared_memory(ptx, thread, address, bytes, use)
                               : double_memory(address, bytes);
}

// Gives what the memory held.
static uint64_t update(const Ptx *ptx, const Thread *thread, uint64_t address, uint64_t given) {
  const Instruction *in = thread->at;
  size_t size = in->type.bits / 8;
  char *memory = reach(ptx, thread, address, size, USE_ATOMIC);
  uint64_t old = 0;
  memcpy(&old, memory, size);
  uint64_t new = in->combination == OP_add  ? old + given
                 : in->combination == OP_or ? old | given
                                            : given;
  memcpy(memory, &new, size);
  return old;
}

static void load_or_store(const Ptx *ptx, const Thread *thread, const uint64_t *v) {
  const Instruction *in = thread->at;
  uint64_t *registers = thread->registers;
  size_t lanes = in->count - 1, size = in->type.bits / 8;
  bool loads = in->operation == OP_ld;
  char *memory =
      reach(ptx, thread, v[loads ? lanes : 0], lanes * size, loads ? USE_READ : USE_WRITE);
  for (size_t i = 0; i < lanes; i++, memory += size) {
    uint64_t bits = 0;
    if (in->operation == OP_st) {
      memcpy(memory, &v[1 + i], size);
      continue;
    }
    memcpy(&bits, memory, size);
    registers[in->operands[i].slot] = (uint64_t)as_integer(bits, in->type);
  }
}

// With more than two operands it packs or unpacks a list of parts.
static void move(const Instruction *in, const uint64_t *v, uint64_t *registers) {
  int parts = in->count - 1, bits = in->type.bits / parts;
  uint64_t whole = 0;
  for (int i = 0; i < parts; i++)
    if (in->packs)
      registers[in->operands[0].slot] = whole |= low_bits(v[1 + i], bits) << (i * bits);
    else
      registers[in->operands[i].slot] = low_bits(v[parts] >> (i * bits), bits);
}

void thread_run(const PtxLaunch *launch, Thread *thread) {
  const Ptx *ptx = launch->ptx;
  uint64_t *registers = thread->registers;
  for (const Instruction *next = thread->at; next;) {
    const Instruction *in = thread->at = next++;
    if (in->guard && (registers[in->guard] & 1) == in->guard_is_negated)
      continue;
    uint64_t v[6] = {0}, *result = &registers[in->operands[0].slot];
    for (int i = 0; i < in->count; i++)
      v[i] = registers[in->operands[i].slot] + in->operands[i].constant;
    // clang-format off
    switch (in->operation) {
    case OP_ret: thread->at = NULL; return;
    case OP_bar: case OP_shfl: return;
    case OP_atom: *result = update(ptx, thread, v[1], v[2]); break;
    case OP_bra: next = ptx->instructions + v[0]; break;
    case OP_cvta: *result = v[1]; break;
    case OP_selp: *result = v[3] & 1 ? v[1] : v[2]; break;
    case OP_setp: *result = compare(in, v[1], v[2]); break;
    case OP_cvt: *result = convert(in->type, in->source_type, v[1]); break;
    case OP_mov: move(in, v, registers); break;
    // clang-format on
    case OP_ld:
    case OP_st:
      if (in->is_parameter)
        *result = (uint64_t)as_integer(launch->parameters[v[1]], in->type);
      else
        load_or_store(ptx, thread, v);
      break;
    default:
      *result = (in->type.kind == 'f' ? compute_real : compute_integer)(in, v);
    }
  }
}
