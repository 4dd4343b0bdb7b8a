// One row for each op of another dialect that a function may hold, with the element types that each
// back end takes. docs/upstream.md shows this table, and test/upstream sweeps all of it.
#pragma once

// In a kernel, that is: scalar code runs on the host whatever the back end.
typedef enum { ON_REFERENCE, ON_CPU, ON_CUDA, ON_VULKAN, BACKEND_COUNT } Backend;

// Classes of element types. i1 and index, as conditions and sizes, may go with any of them.
enum {
  INTEGERS = 1 << 0,      // of up to 64 bits, and index
  FLOATS = 1 << 1,        // f32 and f64
  NARROW_FLOATS = 1 << 2, // those under 32 bits that can be summed
  COMPLEX = 1 << 3,       // of those floats
  WIDE_INTEGERS = 1 << 4,
  WIDE_FLOATS = 1 << 5, // f80 and f128, and complex numbers of them
  OTHER_TYPES = 1 << 6, // whose bits can only be moved
  ALL_TYPES = (1 << 7) - 1,
};

typedef enum {
  FAMILY_ARITHMETIC, // on scalars, or element by element on tensors
  FAMILY_SHAPE,      // it moves elements or tells sizes, and is lowered here
  FAMILY_STRUCTURED, // a linalg op with indexing maps and a body
  FAMILY_STOCK,      // upstream's passes lower it, behind our checks
} Family;

typedef struct {
  const char *name;
  Family family;
  unsigned types[BACKEND_COUNT];
  const char *same_as; // if not null, the op whose meaning and code it shares
} UpstreamOp;

// The row that stands for every structured op.
#define ANY_STRUCTURED_OP "linalg.*"

// It ends with a null name.
extern const UpstreamOp UPSTREAM_OPS[];
