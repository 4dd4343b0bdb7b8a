// The runtime's own kernels, as PTX, since it has no compiler.
//
// Each has a thread for each unit of the compact side, and the same arguments, all numbers: the
// tensor's address, the compact side's, the count of threads, three of its own, and then a size and
// a stride for each of LAYOUT_RANK dimensions, innermost first.
#pragma once

enum { LAYOUT_RANK = 6 };

// Its own: a unit's bytes (1, 2, 4, 8 or 16), and whether it writes the tensor. Strides are bytes.
extern const char MOVE_UNITS[];
// Its own: an element's bits, its padded bytes, and whether it is signed. A unit is a byte of a
// padded element. Strides are bits.
extern const char UNPACK_BITS[];
// Its own: an element's bits, its padded bytes, and the bits of all. A unit is a byte of the
// tensor, which has no gaps.
extern const char PACK_BITS[];
