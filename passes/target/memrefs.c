#include "passes/target/memrefs.h"

#include "dialect/into.h"
#include "passes/emit/tensors.h"
#include "passes/target/buffers.h"
#include "passes/target/checks.h"
#include "passes/target/walk.h"

#include <mlir-c/AffineMap.h>

bool memrefs_is_compact(Value memref) {
  MlirAttribute layout = mlirMemRefTypeGetLayout(type_of(memref));
  return mlirAttributeIsAAffineMap(layout) &&
         mlirAffineMapIsIdentity(mlirAffineMapAttrGetValue(layout));
}

static Access read_layout(Builder *b, Value memref, const Buffer *shape) {
  if (memrefs_is_compact(memref))
    return access_compact(b, shape->rank, shape->sizes);
  MlirType type = type_of(memref), results[2 + 2 * MAX_RANK];
  results[0] = mlirMemRefTypeContiguousGet(ir_element_type(type), 0, NULL, mlirAttributeGetNull());
  for (int i = 1; i < COUNT_OF(results); i++)
    results[i] = index_type(b);
  MlirOperation layout = CREATE(b, "memref.extract_strided_metadata", .operands = {memref},
                                .types = results, .type_count = 2 + 2 * shape->rank);
  int64_t offset, strides[MAX_RANK];
  (void)mlirMemRefTypeGetStridesAndOffset(type, strides, &offset);
  Access access = {.offset = mlirShapedTypeIsDynamicStrideOrOffset(offset)
                                 ? mlirOperationGetResult(layout, 1)
                                 : number(b, offset)};
  for (int d = 0; d < shape->rank; d++)
    access.strides[d] = mlirShapedTypeIsDynamicStrideOrOffset(strides[d])
                            ? mlirOperationGetResult(layout, 2 + shape->rank + d)
                            : number(b, strides[d]);
  return access;
}

Value memrefs_place(Lowering *l, Value memref, const Buffer *shape, Placement *out_placement) {
  Builder *b = l->b;
  out_placement->access = read_layout(b, memref, shape);
  Value reach = add(b, out_placement->access.offset, buffer_count(b, shape));
  Value flat = build_flat_view(b, memref, reach);
  // Upstream has no op that views elements as bytes. Both sides become one LLVM type, so the cast
  // vanishes in the conversion.
  out_placement->bytes = reinterpret(b, flat, memref_type(int_type(b, 8)));
  return flat;
}

void memrefs_keep(Lowering *l, Value flat) {
  Builder after = *l->b;
  builder_move_after(&after, l->op);
  prefetch(&after, flat, number(&after, 0), PREFETCH_FAR);
}

// Gives whether the buffer is scratch, and not the memref's own memory.
static Value find_compact_memory(Lowering *l, const Placement *placement, Buffer *buffer) {
  Builder *b = l->b;
  Value is_compact = access_is_compact(b, &placement->access, buffer->rank, buffer->sizes);
  buffer->bytes =
      view_from(b, placement->bytes, multiply(b, placement->access.offset, buffer->element.bytes));
  if (!is_exactly(is_compact, 1)) {
    Value scratch =
        memory_allocate(l, choose(b, is_compact, number(b, 0), buffer_size_in_bytes(b, buffer)));
    buffer->bytes = choose(b, is_compact, buffer->bytes, scratch);
  }
  buffer->host_bytes = buffer->bytes;
  return logical_not(b, is_compact);
}

void memrefs_read(Lowering *l, Value memref, Buffer *buffer) {
  Placement placement;
  memrefs_keep(l, memrefs_place(l, memref, buffer, &placement));
  EMIT_IF(l->b, find_compact_memory(l, &placement, buffer)) {
    Buffer strided = *buffer;
    strided.bytes = placement.bytes;
    Access compact = access_compact(l->b, buffer->rank, buffer->sizes);
    walk_move(l, buffer->rank, buffer->sizes, buffer, &compact, &strided, &placement.access);
  }
}

bool memrefs_open_destination(Lowering *l, int which, const Value *sizes, Buffer *buffer) {
  Builder *b = l->b;
  Value memref = into_destination(l->op, which);
  Destination *destination = &l->destinations[which];
  int rank = buffer->rank;
  // Only a sparse gradient gives a number of rows.
  int first = (int)mlirOperationGetNumResults(l->op);
  Value fits = all_equal(b, rank - first, sizes + first, buffer->sizes + first);
  if (first)
    fits = bit_and(b, fits, compare(b, sizes[0], AT_MOST, buffer->sizes[0]));
  check_sides(l, fits, "rule G5: the result has shape %s, but its destination has %s", rank, sizes,
              buffer->sizes);
  memrefs_keep(l, memrefs_place(l, memref, buffer, &destination->placement));
  destination->is_scratch = find_compact_memory(l, &destination->placement, buffer);
  if (first)
    buffer->sizes[0] = choose(b, fits, sizes[0], number(b, 0));
  destination->buffer = *buffer;
  return true;
}

void memrefs_close_destination(Lowering *l, int which) {
  const Destination *destination = &l->destinations[which];
  const Buffer *buffer = &destination->buffer;
  EMIT_IF(l->b, destination->is_scratch) {
    Buffer strided = *buffer;
    strided.bytes = destination->placement.bytes;
    Access compact = access_compact(l->b, buffer->rank, buffer->sizes);
    walk_move(l, buffer->rank, buffer->sizes, &strided, &destination->placement.access, buffer,
              &compact);
  }
}
