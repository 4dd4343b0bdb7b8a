// Memory for tensors, on the target's device and on the host.
#pragma once

#include "passes/emit/numbers.h"
#include "passes/target/lowering.h"

// Uninitialised memref<?xi8>, freed after its last use.
Value memory_allocate(Lowering *l, Value bytes);
Value memory_allocate_on_host(Lowering *l, Value bytes);
// `count` elements of an integer or float type, on the device.
Value memory_allocate_array(Lowering *l, MlirType element, Value count);
// Places each allocation's release in the function.
void memory_release_all(Lowering *l);
// How an entry releases one.
void memory_release_to_runtime(Lowering *l, MlirOperation allocation);

// The sizes are checked for overflow.
Buffer buffer_create(Lowering *l, Element element, int rank, const Value *sizes);
// The same for a tensor that is not stored.
Buffer buffer_without_memory(Lowering *l, Element element, int rank, const Value *sizes);
// The same in host memory only. Fill `host_bytes`, then publish it.
Buffer buffer_create_on_host(Lowering *l, Element element, int rank, const Value *sizes);
void buffer_publish(Lowering *l, Buffer *buffer);
// Holds a dense or resource constant's elements; a splat's gives a buffer of rank 0.
bool buffer_of_constant(Lowering *l, MlirAttribute constant, Buffer *out_buffer);

Value buffer_count(Builder *b, const Buffer *buffer);
Value buffer_size_in_bytes(Builder *b, const Buffer *buffer);
void buffer_clear(Lowering *l, const Buffer *buffer);

// The parts of all elements, as their storage_type.
Value buffer_view(Builder *b, const Buffer *buffer);
// The same where host code can read them.
Value buffer_host_view(Lowering *l, const Buffer *buffer);
// One part of one element, read by host code; 0 after a failure.
Value buffer_read(Lowering *l, const Buffer *buffer, Value part_position);
