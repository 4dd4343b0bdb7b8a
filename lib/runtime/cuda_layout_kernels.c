#include "lib/runtime/cuda_layout_kernels.h"

// clang-format off
#define PARAMETER(n) ".param .u64 p_" #n ",\n"
#define READ(name, n) "ld.param.u64 " name ", [p_" #n "];\n"

// %i1 is the thread's number, in rows of 32,768 blocks of 256. Those past the count end here.
#define BEGIN(name) \
  ".version 6.0\n.target sm_70\n.address_size 64\n" \
  ".visible .entry " name "(\n" \
  PARAMETER(0) PARAMETER(1) PARAMETER(2) PARAMETER(3) PARAMETER(4) PARAMETER(5) PARAMETER(6) \
  PARAMETER(7) PARAMETER(8) PARAMETER(9) PARAMETER(10) PARAMETER(11) PARAMETER(12) PARAMETER(13) \
  PARAMETER(14) PARAMETER(15) PARAMETER(16) \
  ".param .u64 p_17\n)\n{\n" \
  ".reg .pred %p<3>;\n.reg .b32 %r<6>;\n.reg .b64 %i<3>, %own<4>, %at<3>, %x<6>;\n" \
  ".reg .b64 %tensor1, %compact1;\n" \
  "mov.u32 %r1, %ctaid.y;\n" \
  "mov.u32 %r2, %ctaid.x;\n" \
  "mad.lo.u32 %r1, %r1, 32768, %r2;\n" \
  "mov.u32 %r2, %tid.x;\n" \
  "cvt.u64.u32 %x1, %r2;\n" \
  "mad.wide.u32 %i1, %r1, 256, %x1;\n" \
  READ("%x1", 2) \
  "setp.ge.u64 %p1, %i1, %x1;\n" \
  "@%p1 ret;\n" \
  READ("%tensor1", 0) READ("%compact1", 1) READ("%own1", 3) READ("%own2", 4) READ("%own3", 5)

// Takes one coordinate off %i2, and adds its stride to %at1.
#define DIMENSION(size, stride) \
  READ("%x1", size) READ("%x2", stride) \
  "div.u64 %x3, %i2, %x1;\n" \
  "mul.lo.u64 %x1, %x3, %x1;\n" \
  "sub.u64 %x1, %i2, %x1;\n" \
  "mad.lo.u64 %at1, %x1, %x2, %at1;\n" \
  "mov.u64 %i2, %x3;\n" \
  "setp.eq.u64 %p1, %i2, 0;\n" \
  "@%p1 bra $L_1;\n"

#define LOCATE \
  "mov.u64 %at1, 0;\n" \
  DIMENSION(6, 7) DIMENSION(8, 9) DIMENSION(10, 11) DIMENSION(12, 13) DIMENSION(14, 15) \
  DIMENSION(16, 17) \
  "$L_1:\n"

#define MOVE_IF(bytes, type, registers) \
  "setp.eq.u64 %p1, %own1, " #bytes ";\n" \
  "@%p1 ld." type " " registers ", [%x1];\n" \
  "@%p1 st." type " [%x2], " registers ";\n"

const char MOVE_UNITS[] =
  BEGIN("gather_move_units")
  "mov.u64 %i2, %i1;\n"
  LOCATE
  "add.u64 %at1, %tensor1, %at1;\n"
  "mad.lo.u64 %at2, %i1, %own1, %compact1;\n"
  "setp.ne.u64 %p1, %own2, 0;\n"
  "selp.b64 %x1, %at2, %at1, %p1;\n"
  "selp.b64 %x2, %at1, %at2, %p1;\n"
  MOVE_IF(1, "u8", "%r1")
  MOVE_IF(2, "u16", "%r1")
  MOVE_IF(4, "u32", "%r1")
  MOVE_IF(8, "u64", "%x3")
  MOVE_IF(16, "v2.u64", "{%x3, %x4}")
  "ret;\n}\n";

// A byte above an element's bits is filled from the highest of them.
const char UNPACK_BITS[] =
  BEGIN("gather_unpack_bits")
  "div.u64 %i2, %i1, %own2;\n"
  "rem.u64 %x5, %i1, %own2;\n"
  LOCATE
  // %x5 becomes the first bit to take, and %r3 their count.
  "shl.b64 %x5, %x5, 3;\n"
  "sub.u64 %x1, %own1, 1;\n"
  "min.u64 %x5, %x5, %x1;\n"
  "sub.u64 %x1, %own1, %x5;\n"
  "min.u64 %x1, %x1, 8;\n"
  "cvt.u32.u64 %r3, %x1;\n"
  "add.u64 %at1, %at1, %x5;\n"
  "cvt.u32.u64 %r4, %at1;\n"
  "and.b32 %r4, %r4, 7;\n"
  "shr.s64 %at1, %at1, 3;\n"
  "add.u64 %at1, %tensor1, %at1;\n"
  "ld.u8 %r1, [%at1];\n"
  // They may go on in the next byte.
  "add.u32 %r5, %r4, %r3;\n"
  "setp.gt.u32 %p1, %r5, 8;\n"
  "mov.u32 %r2, 0;\n"
  "@%p1 ld.u8 %r2, [%at1+1];\n"
  "mad.lo.u32 %r1, %r2, 256, %r1;\n"
  "setp.ne.u64 %p1, %own3, 0;\n"
  "@%p1 bfe.s32 %r1, %r1, %r4, %r3;\n"
  "@!%p1 bfe.u32 %r1, %r1, %r4, %r3;\n"
  "add.u64 %at2, %compact1, %i1;\n"
  "st.u8 [%at2], %r1;\n"
  "ret;\n}\n";

// Bit by bit, over what the byte holds, since the last may have bits that are not the tensor's.
const char PACK_BITS[] =
  BEGIN("gather_pack_bits")
  "add.u64 %at1, %tensor1, %i1;\n"
  "ld.u8 %r1, [%at1];\n"
  "shl.b64 %i2, %i1, 3;\n"
  // %x1 is an element, %x2 a bit of it, and %r3 the bit of the byte.
  "div.u64 %x1, %i2, %own1;\n"
  "rem.u64 %x2, %i2, %own1;\n"
  "mov.u32 %r3, 0;\n"
  "$L_1:\n"
  "shr.u64 %x3, %x2, 3;\n"
  "mad.lo.u64 %at2, %x1, %own2, %x3;\n"
  "add.u64 %at2, %compact1, %at2;\n"
  "ld.u8 %r2, [%at2];\n"
  "cvt.u32.u64 %r4, %x2;\n"
  "and.b32 %r4, %r4, 7;\n"
  "shr.u32 %r2, %r2, %r4;\n"
  "bfi.b32 %r1, %r2, %r1, %r3, 1;\n"
  "add.u64 %x2, %x2, 1;\n"
  "setp.eq.u64 %p1, %x2, %own1;\n"
  "@%p1 mov.u64 %x2, 0;\n"
  "@%p1 add.u64 %x1, %x1, 1;\n"
  "add.u64 %i2, %i2, 1;\n"
  "add.u32 %r3, %r3, 1;\n"
  "setp.lt.u64 %p1, %i2, %own3;\n"
  "setp.lt.u32 %p2, %r3, 8;\n"
  "and.pred %p1, %p1, %p2;\n"
  "@%p1 bra $L_1;\n"
  "st.u8 [%at1], %r1;\n"
  "ret;\n}\n";
// clang-format on
