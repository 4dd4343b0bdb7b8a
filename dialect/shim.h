// What crosses between C and the C++ shim.
#pragma once

#include <mlir-c/IR.h>

#ifdef __cplusplus
extern "C" {
#endif

// C++ that C calls, because the MLIR C API lacks it.

MlirDialectHandle shim_dialect_handle(void);

// Bounds are a low and a high for each dimension. Reading gives false for another attribute.
MlirAttribute shim_bounds_get(MlirContext context, intptr_t rank, const int64_t *limits);
bool shim_bounds_read(MlirAttribute attribute, intptr_t *out_rank, const int64_t **out_limits);

// For a ranked tensor type of any rank.
MlirType shim_without_encoding(MlirType type);

// The bytes behind a dense or resource constant; strings come as an array of MlirStringRef.
// False if there are none, as for an elided resource.
bool shim_constant_bytes(MlirAttribute attribute, MlirStringRef *out_bytes, bool *out_strings);
// The same dense or resource constant, as a type that differs only in its integers' signedness.
// Null for any other attribute.
MlirAttribute shim_constant_as(MlirAttribute attribute, MlirType type);
// False if the attribute is no integer, or does not fit.
bool shim_integer_read(MlirAttribute attribute, int64_t *out_value);

// These give null past the start.
MlirOperation shim_last_op(MlirBlock block);
MlirOperation shim_previous_op(MlirOperation op);

// A verified module from text or bytecode, or null. Unlike the C API's, it names its source.
MlirOperation shim_parse(MlirContext context, MlirStringRef source, const char *name);

bool shim_is_dead(MlirOperation op);
// Erases each symbol of a module that is chosen, and that nothing which stays refers to.
void shim_erase_unused_symbols(MlirOperation module, bool (*is_chosen)(MlirOperation, void *),
                               void *context);
void shim_emit_remark(MlirLocation location, const char *message);
void shim_emit_warning(MlirLocation location, const char *message);
// Replaces each type in `root`, also those nested in other types and in attributes.
void shim_replace_types(MlirOperation root, MlirType (*replace)(MlirType));

// C that the generated op classes call.

bool verify_op(MlirOperation op);
bool verify_dequantize_op(MlirOperation operation);
bool verify_into_op(MlirOperation op);
// Whether one tensor could have both types.
bool verify_types_are_compatible(MlirType x, MlirType y);
bool verify_op_cannot_fail(MlirOperation op);
// Gives the number of results (at most two), or 0 after reporting at `location`, if not null.
intptr_t verify_infer_types(MlirStringRef name, MlirLocation location, intptr_t operand_count,
                            const MlirValue *operands, MlirAttribute attributes,
                            MlirType *out_types);

#ifdef __cplusplus
}
#endif
