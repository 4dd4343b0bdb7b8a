#include "passes/target/buffers.h"

#include "dialect/tensor.h"
#include "passes/target/checks.h"
#include "passes/target/lifetimes.h"
#include "passes/target/target.h"

#include <string.h>

Value memory_allocate_on_host(Lowering *l, Value bytes) {
  Builder *b = l->b;
  MlirAttribute alignment =
      l->frame->alignment ? i64_attribute(b, l->frame->alignment) : mlirAttributeGetNull();
  MlirOperation op =
      CREATE(b, "memref.alloc", .operands = {bytes}, .type = memref_type(int_type(b, 8)),
             .attributes = {SEGMENTS(b, 1, 0), {"alignment", alignment}});
  lowering_record(l, &l->allocations, op.ptr);
  return ir_result(op);
}

Value memory_allocate(Lowering *l, Value bytes) {
  if (!l->target->has_own_memory)
    return memory_allocate_on_host(l, bytes);
  Value memory = HOOK(l, "device_allocate", memref_type(int_type(l->b, 8)), bytes);
  lowering_record(l, &l->allocations, ir_producer(memory).ptr);
  return memory;
}

Value memory_allocate_array(Lowering *l, MlirType element, Value count) {
  Value bytes = check_size_in_bytes(l, 1, &count, element_of_type(element).bytes);
  return view(l->b, memory_allocate(l, bytes), element, count);
}

static bool is_scratch(const Lowering *l, MlirOperation op) {
  return table_find(&l->allocations, op.ptr) && !table_find(&l->claimed, op.ptr);
}

void memory_release_all(Lowering *l) { lifetimes_release(l, is_scratch, l->frame->release); }

void memory_release_to_runtime(Lowering *l, MlirOperation allocation) {
  HOOK(l, "release", VOID, address_of(l->b, ir_result(allocation)));
}

static Buffer describe(Element element, int rank, const Value *sizes) {
  Buffer buffer = {.element = element, .rank = rank, .last_size = {0, UNBOUNDED}};
  for (int d = 0; d < rank; d++)
    buffer.sizes[d] = sizes[d];
  return buffer;
}

Buffer buffer_create(Lowering *l, Element element, int rank, const Value *sizes) {
  Builder *b = l->b;
  Buffer buffer = describe(element, rank, sizes);
  Value bytes = check_size_in_bytes(l, rank, sizes, element.bytes);
  int64_t known;
  // A host's code runs on after a failure, so it must get sizes that match the memory.
  Value passed = is_known(bytes, &known) || is_exactly(check_all_passed(l), 1)
                     ? truth(b, true)
                     : size_fits(b, rank, sizes, element.bytes);
  if (!is_exactly(passed, 1)) {
    for (int d = 0; d < rank; d++)
      if (!is_known(sizes[d], &known))
        buffer.sizes[d] = choose(b, passed, sizes[d], number(b, 0));
    bytes = buffer_size_in_bytes(b, &buffer);
  }
  buffer.bytes = memory_allocate(l, bytes);
  if (!l->target->has_own_memory)
    buffer.host_bytes = buffer.bytes;
  return buffer;
}

Buffer buffer_without_memory(Lowering *l, Element element, int rank, const Value *sizes) {
  check_size_in_bytes(l, rank, sizes, element.bytes);
  return describe(element, rank, sizes);
}

Buffer buffer_create_on_host(Lowering *l, Element element, int rank, const Value *sizes) {
  Buffer buffer = describe(element, rank, sizes);
  buffer.is_filled_by_host = true;
  buffer.host_bytes =
      memory_allocate_on_host(l, check_size_in_bytes(l, rank, sizes, element.bytes));
  return buffer;
}

void buffer_publish(Lowering *l, Buffer *buffer) {
  Builder *b = l->b;
  buffer->bytes = buffer->host_bytes;
  if (!l->target->has_own_memory)
    return;
  Value size = buffer_size_in_bytes(b, buffer);
  buffer->bytes = memory_allocate(l, size);
  HOOK(l, "upload", VOID, address_of(b, buffer->bytes), address_of(b, buffer->host_bytes), size);
}

static int64_t hash_of(const Lowering *l, const void *bytes, int64_t size) {
  uint64_t hash = 0;
  for (int64_t at = 0; l->target->has_own_memory && at < size; at += sizeof hash) {
    uint64_t word = 0;
    memcpy(&word, (const char *)bytes + at, min64(size - at, sizeof word));
    hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    hash ^= hash >> 32;
  }
  return (int64_t)hash;
}

// The elements as kernels read them. A resource that is already so is shared, not copied.
static MlirAttribute bytes_attribute(Lowering *l, MlirAttribute constant, const Tensor *tensor,
                                     int64_t size, int64_t *out_hash) {
  MlirType type = mlirRankedTensorTypeGet(1, &size, int_type(l->b, 8), mlirAttributeGetNull());
  bool is_ready = tensor->layout == LAYOUT_DENSE &&
                  tensor->element.bytes == element_of_type(tensor->element.type).bytes;
  Tensor dense = tensor_borrow(tensor);
  if (!is_ready && !tensor_create_dense_copy(tensor, &dense, &l->error))
    return mlirAttributeGetNull();
  *out_hash = hash_of(l, dense.data, size);
  MlirAttribute bytes =
      is_ready && mlirAttributeIsADenseResourceElements(constant) && size > 0
          ? mlirUnmanagedDenseResourceElementsAttrGet(type, ir_string("gather_table"), tensor->data,
                                                      size, 1, false, NULL, NULL)
          : mlirDenseElementsAttrRawBufferGet(type, size, dense.data);
  tensor_destroy(&dense);
  return bytes;
}

bool buffer_of_constant(Lowering *l, MlirAttribute constant, Buffer *out_buffer) {
  Builder *b = l->b;
  Tensor tensor;
  if (!tensor_of_constant(constant, &tensor, &l->error))
    return false;
  if (tensor.layout == LAYOUT_SPLAT)
    tensor.rank = 0;
  Buffer buffer = describe(element_of_type(tensor.element.type), 0, NULL);
  for (; buffer.rank < tensor.rank; buffer.rank++)
    buffer.sizes[buffer.rank] = number(b, tensor.sizes[buffer.rank]);
  int64_t size = tensor_count(&tensor) * buffer.element.bytes;
  MlirType type = mlirMemRefTypeContiguousGet(int_type(b, 8), 1, &size, mlirAttributeGetNull());
  Global *stored = lowering_record(l, &l->globals, constant.ptr);
  MlirAttribute *symbol = &stored->symbol;
  if (!symbol->ptr) {
    MlirAttribute bytes = bytes_attribute(l, constant, &tensor, size, &stored->hash);
    if (!bytes.ptr)
      return false;
    *symbol = lowering_new_symbol(l, "constant");
    Builder outside = lowering_module_builder(l);
    CREATE(&outside, "memref.global",
           .attributes = {{"sym_name", *symbol},
                          {"sym_visibility", string_attribute(b, "private")},
                          {"type", mlirTypeAttrGet(type)},
                          {"initial_value", bytes},
                          {"constant", unit_attribute(b, true)},
                          {"alignment", i64_attribute(b, CACHE_LINE)}});
  }
  Value global =
      BUILD(b, "memref.get_global", .type = type, .attributes = {{"name", reference_to(*symbol)}});
  buffer.host_bytes =
      BUILD(b, "memref.cast", .operands = {global}, .type = memref_type(int_type(b, 8)));
  if (l->target->has_own_memory && size > 0)
    buffer.bytes = HOOK(l, "constant", type_of(buffer.host_bytes), address_of(b, buffer.host_bytes),
                        number(b, size), number(b, stored->hash));
  else
    buffer_publish(l, &buffer);
  *out_buffer = buffer;
  return true;
}

Value buffer_count(Builder *b, const Buffer *buffer) {
  return product(b, buffer->sizes, 0, buffer->rank);
}

Value buffer_size_in_bytes(Builder *b, const Buffer *buffer) {
  return multiply(b, buffer_count(b, buffer), buffer->element.bytes);
}

void buffer_clear(Lowering *l, const Buffer *buffer) {
  Value size = buffer_size_in_bytes(l->b, buffer);
  if (!is_exactly(size, 0))
    HOOK(l, "clear", VOID, address_of(l->b, buffer->bytes), size);
}

static Value view_parts(Builder *b, const Buffer *buffer, Value bytes) {
  return view(b, bytes, storage_type(b, &buffer->element),
              multiply(b, buffer_count(b, buffer), buffer->element.parts));
}

Value buffer_view(Builder *b, const Buffer *buffer) { return view_parts(b, buffer, buffer->bytes); }

static Value download(Lowering *l, const Buffer *buffer, Value offset, Value size) {
  Value copy = memory_allocate_on_host(l, size);
  HOOK(l, "download", VOID, address_of(l->b, copy), address_of(l->b, buffer->bytes), offset, size);
  return copy;
}

Value buffer_host_view(Lowering *l, const Buffer *buffer) {
  Builder *b = l->b;
  return view_parts(b, buffer,
                    buffer->host_bytes.ptr
                        ? buffer->host_bytes
                        : download(l, buffer, number(b, 0), buffer_size_in_bytes(b, buffer)));
}

Value buffer_read(Lowering *l, const Buffer *buffer, Value part_position) {
  Builder *b = l->b;
  MlirType type = storage_type(b, &buffer->element);
  l->shapes_need_data = true;
  if (!buffer->host_bytes.ptr) {
    Value size = number(b, buffer->element.part_bytes);
    Value copy = download(l, buffer, multiply(b, part_position, size), size);
    return load(b, view(b, copy, type, number(b, 1)), number(b, 0), 0);
  }
  Value part = constant(b, type, 0);
  EMIT_CARRYING_IF(b, check_all_passed(l), CARRY(&part))
    part = load(b, buffer_host_view(l, buffer), part_position, 0);
  return part;
}
