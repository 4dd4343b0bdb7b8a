// The factors cover the peaks measured on long chains of gathers and on large constants. They are
// estimates: asking for more would refuse work that fits.
#include "lib/compiler/headroom.h"

#include "dialect/element.h"
#include "dialect/shim.h"
#include "lib/mlir/source.h"

#include <sys/mman.h>

static const double KIB = 1024, MIB = 1024 * 1024;

// The mapping is never touched, so it takes no memory: it only meets the process's limits.
static bool ask_for(double bytes, const char *stage, Error *error) {
  bytes += 16 * MIB;
  void *granted = bytes < (double)INT64_MAX
                      ? mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
                      : MAP_FAILED;
  if (granted == MAP_FAILED)
    return FAIL_AS(error, ERROR_TOO_LARGE, "out of memory: %s needs about %.0f MiB more", stage,
                   bytes / MIB);
  munmap(granted, (size_t)bytes);
  return true;
}

typedef struct {
  double ops, gather_ops;
  double dense_bytes;  // of constants that are no resource, as they are stored
  double global_bytes; // as they will be in an object
} Census;

static double expanded_bytes(MlirType type) {
  double bytes = element_of_type(ir_element_type(type)).bytes;
  for (int64_t d = 0; d < mlirShapedTypeGetRank(type); d++)
    bytes *= (double)mlirShapedTypeGetDimSize(type, d);
  return bytes;
}

static MlirWalkResult count_op(MlirOperation op, void *context) {
  Census *census = context;
  MlirAttribute value = ir_attribute(op, "value");
  MlirStringRef bytes;
  bool is_strings;
  census->ops++;
  census->gather_ops += ir_in_dialect(op, "gather");
  if (!value.ptr || !shim_constant_bytes(value, &bytes, &is_strings))
    return MlirWalkResultAdvance;
  if (ir_is(op, "llvm.mlir.global"))
    census->global_bytes += expanded_bytes(mlirAttributeGetType(value));
  else if (mlirAttributeIsADenseElements(value))
    census->dense_bytes += (double)bytes.length;
  return MlirWalkResultAdvance;
}

static Census take_census(MlirOperation module) {
  Census census = {0};
  mlirOperationWalk(module, count_op, &census, MlirWalkPreOrder);
  return census;
}

bool headroom_to_parse(const char *source, size_t size, Error *error) {
  SourceBulk bulk = source_measure(source, size);
  return ask_for(1.25 * (double)size + 16 * (double)bulk.text_bytes + 96 * (double)bulk.commas +
                     64 * (double)bulk.bytecode_op_bytes,
                 "parsing", error);
}

bool headroom_to_lower(MlirOperation module, Error *error) {
  Census census = take_census(module);
  return ask_for(2 * KIB * census.ops + 512 * KIB * census.gather_ops + census.dense_bytes,
                 "compiling", error);
}

bool headroom_to_convert(MlirOperation module, Error *error) {
  return ask_for(1.5 * KIB * take_census(module).ops, "compiling", error);
}

bool headroom_to_emit(MlirOperation module, Error *error) {
  Census census = take_census(module);
  return ask_for(KIB * census.ops + 4.5 * census.global_bytes, "compiling", error);
}

bool headroom_to_link(size_t object_size, Error *error) {
  return ask_for(4 * (double)object_size, "linking", error);
}
