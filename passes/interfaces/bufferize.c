// A gather op on tensors becomes a gather.into on memrefs, and gather.dequantize becomes linalg.
// The tensor ops that are built here are bufferized in their turn, with the host's own options.
#include "dialect/types.h"
#include "passes/interfaces/destination.h"
#include "passes/interfaces/reify.h"
#include "passes/interfaces/shim.h"
#include "passes/linalg/dequantize.h"
#include "passes/ops/assertions.h"

typedef struct {
  Builder *b;
  MlirOperation operation;
  GatherOp op;
  const BufferSource *source;
  int ranks[MAX_RESULTS];
  Value sizes[MAX_RESULTS][MAX_RANK]; // of the destinations
} Bufferizing;

static Role role_of_operand(const GatherOp *op, intptr_t operand) {
  int role = 0;
  for (; operand > 0 || !op_has(op, role); role++)
    operand -= op_has(op, role);
  return role;
}

bool bufferize_reads_operand(MlirOperation operation, intptr_t operand) {
  GatherOp op;
  return !op_decode(operation, &op) || op_reads_elements(&op, role_of_operand(&op, operand));
}

static bool check_operands(GatherOp *op, Error *error) {
  for (int role = 0; role < ROLE_COUNT; role++) {
    if (!op_has(op, role))
      continue;
    Element element = element_of_value(op->operands[role]);
    if (rank_of(op->operands[role]) == UNRANKED)
      return FAIL(error, "has unranked %s; run --gather-infer-shapes, or cast it", role_name(role));
    if (element.kind == ELEMENT_OPAQUE || element.kind == ELEMENT_QUANTISED)
      return FAIL(error, "cannot be bufferized with elements of type %s%s",
                  ir_type_text(element.type).chars,
                  element.kind == ELEMENT_QUANTISED ? "; lower it first" : "");
  }
  return true;
}

static bool is_sparse(const Bufferizing *z) { return z->op.kind->action == ACTION_SPARSE_GRADIENT; }

// A sparse gradient gets room for as many rows as it could have.
static Value most_rows(Bufferizing *z) {
  Value sizes[MAX_RANK];
  int rank = build_sizes(z->b, z->op.operands[ROLE_INDICES], sizes);
  return minimum(z->b, product(z->b, sizes, 0, rank),
                 build_dim(z->b, z->op.operands[ROLE_DATA], 0));
}

// Where the type gives a size, gather.into checks it against the operands.
static bool find_sizes(Bufferizing *z, int result, Error *error) {
  Shape declared = type_shape(type_of(mlirOperationGetResult(z->operation, result)));
  int rank = z->ranks[result] = reify_result_rank(z->operation, result);
  for (int d = 0; d < rank; d++) {
    Value *size = &z->sizes[result][d];
    if (d == 0 && is_sparse(z))
      *size = result == 0 ? most_rows(z) : z->sizes[0][0];
    else if (declared.rank != UNRANKED && interval_is_exact(declared.dims[d]))
      *size = number(z->b, declared.dims[d].low);
    else
      *size = reify_result_size(z->b, z->operation, result, d);
    if (!size->ptr)
      rank = UNRANKED;
  }
  return rank != UNRANKED || FAIL(error, "needs a static length of its tuples, or a ranked result");
}

static Value allocate(Bufferizing *z, int result) {
  Value dynamic[MAX_RANK];
  int count = 0;
  int64_t known;
  for (int d = 0; d < z->ranks[result]; d++)
    if (!is_known(z->sizes[result][d], &known))
      dynamic[count++] = z->sizes[result][d];
  MlirType element = ir_element_type(type_of(mlirOperationGetResult(z->operation, result)));
  return BUILD(z->b, "bufferization.alloc_tensor", .more = dynamic, .more_count = count,
               .type = type_of_sizes(z->ranks[result], z->sizes[result], element),
               .attributes = {SEGMENTS(z->b, count, 0, 0)});
}

static Value buffer_of(const Bufferizing *z, Value value) {
  if (!mlirTypeIsATensor(type_of(value)))
    return value;
  mlirRewriterBaseSetInsertionPointBefore(z->b->rewriter, z->b->before);
  return shim_buffer_of(z->source, value);
}

// Null on failure.
static MlirOperation build_on_buffers(const Bufferizing *z, Value *destinations) {
  GatherOp op = z->op;
  for (int role = 0; role < ROLE_COUNT; role++)
    if (op_has(&op, role) && !(op.operands[role] = buffer_of(z, op.operands[role])).ptr)
      return (MlirOperation){0};
  for (int i = 0; i < op_result_count(&op); i++)
    if (!(destinations[i] = buffer_of(z, destinations[i])).ptr)
      return (MlirOperation){0};
  return build_into(z->b, &op, destinations);
}

// A memref's type has no place for bounds, nor for the number of rows that are used.
static void assert_declared(const Bufferizing *z, int result) {
  Value old = mlirOperationGetResult(z->operation, result);
  Shape declared = value_shape(old);
  for (int d = is_sparse(z); d < declared.rank; d++)
    if (!mlirShapedTypeIsDynamicDim(type_of(old), d))
      declared.dims[d] = (Interval){0, UNBOUNDED};
  assert_shape(z->b, z->sizes[result], &declared);
}

static Value first_rows(const Bufferizing *z, int result, Value memref) {
  Builder *b = z->b;
  Value rows = build_compact_view(b, memref, z->ranks[result], z->sizes[result]);
  return BUILD(
      b, "bufferization.to_tensor", .operands = {rows},
      .type = type_of_sizes(z->ranks[result], z->sizes[result], ir_element_type(type_of(memref))),
      .attributes = {{"restrict", unit_attribute(b, true)}});
}

static bool write_new_memory(Bufferizing *z) {
  int count = op_result_count(&z->op);
  Value results[MAX_RESULTS], memrefs[MAX_RESULTS];
  for (int i = 0; i < count; i++)
    memrefs[i] = results[i] = allocate(z, i);
  MlirOperation into = build_on_buffers(z, memrefs);
  if (!into.ptr)
    return false;
  for (int i = 0; i < count; i++) {
    if (is_sparse(z)) {
      z->sizes[i][0] = ir_result(into);
      results[i] = first_rows(z, i, memrefs[i]);
    }
    assert_declared(z, i);
    results[i] = build_cast(z->b, results[i], type_of(mlirOperationGetResult(z->operation, i)));
  }
  mlirRewriterBaseReplaceOpWithValues(z->b->rewriter, z->operation, count, results);
  return true;
}

static bool write_destination(Bufferizing *z, MlirOperation user) {
  Builder *b = z->b;
  assert_declared(z, 0);
  FOR_EACH_USE(use, ir_result(z->operation)) {
    MlirOperation dim = mlirOpOperandGetOwner(use);
    int64_t d;
    if (dim.ptr != user.ptr && is_known(ir_operand(dim, 1), &d))
      mlirRewriterBaseReplaceOpWithValues(b->rewriter, dim, 1, &z->sizes[0][d]);
  }
  Value destination = destination_open(b, user);
  if (!build_on_buffers(z, &destination).ptr)
    return false;
  destination_close(b, user);
  mlirRewriterBaseEraseOp(b->rewriter, z->operation);
  return true;
}

bool bufferize_op(MlirOperation operation, MlirRewriterBase rewriter, const BufferSource *source) {
  Builder b = builder_before(operation);
  b.rewriter = rewriter;
  Bufferizing z = {.b = &b, .operation = operation, .source = source};
  Error error = {0};
  if (!op_decode(operation, &z.op)) {
    Value made = dequantize_as_linalg(&b, operation, &error);
    if (made.ptr)
      mlirRewriterBaseReplaceOpWithValues(rewriter, operation, 1, &made);
    return made.ptr || ir_report(operation, &error);
  }
  bool ok = check_operands(&z.op, &error);
  for (int i = 0; ok && i < op_result_count(&z.op); i++)
    ok = find_sizes(&z, i, &error);
  if (!ok)
    return ir_report(operation, &error);
  MlirOperation user = destination_user(operation);
  return user.ptr ? write_destination(&z, user) : write_new_memory(&z);
}
