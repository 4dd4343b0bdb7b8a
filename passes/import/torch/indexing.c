#include "passes/import/torch/indexing.h"

#include "dialect/shim.h"
#include "passes/import/elementwise.h"
#include "passes/import/torch/arguments.h"
#include "passes/import/types.h"

#include <inttypes.h>

static bool is_constant(Value value, int64_t wanted) {
  MlirOperation op = foreign_producer(value, "torch.constant.int", 0);
  int64_t found;
  return op.ptr && shim_integer_read(ir_attribute(op, "value"), &found) && found == wanted;
}

// torch-mlir spells the colon of x[:, ids] as an arange.
static bool counts_up(Value indices) {
  for (int steps = 0; steps < MAX_RANK && foreign_producer(indices, "torch.aten.unsqueeze", 1).ptr;
       steps++)
    indices = ir_operand(ir_producer(indices), 0);
  MlirOperation op = foreign_producer(indices, "torch.aten.arange.start_step", 3);
  return op.ptr ? is_constant(ir_operand(op, 0), 0) && is_constant(ir_operand(op, 2), 1)
                : foreign_producer(indices, "torch.aten.arange", 1).ptr != NULL;
}

static bool read_index_tensor(Import *import, Value entry, Value *out_indices) {
  if (foreign_is(ir_producer(entry), "torch.constant.none"))
    return true;
  if (!import_read_tensor(import, entry, out_indices))
    return false;
  Element element = element_of_type(ir_element_type(foreign_type_as_builtin(type_of(entry))));
  if (element_is_integer(&element) && (element.bits == 1 || element.kind == ELEMENT_UNSIGNED))
    return LEAVE(import, "it is indexed by a mask, whose count only the run tells");
  return element_is_integer(&element) ||
         FAIL(&import->error, "indices must hold integers or truth values");
}

// The indices' dimensions replace those that they address if these are neighbours, and else come
// first.
bool torch_read_indexing(Import *import, int which, Lookup *out_lookup) {
  Builder *b = &import->b;
  Value data = import->op.operands[ROLE_DATA], indices[MAX_RANK] = {0}, shared[MAX_RANK];
  MlirOperation list;
  if (!torch_read_list(import, which, &list))
    return false;
  int rank = rank_of(data), shared_rank = 0, first = rank, last = -1, count = 0;
  if (mlirOperationGetNumOperands(list) > rank)
    return FAIL(&import->error, "has too many indices for a tensor of rank %d", rank);
  for (int d = 0; d < mlirOperationGetNumOperands(list); d++) {
    if (!read_index_tensor(import, ir_operand(list, d), &indices[d]))
      return false;
    if (!indices[d].ptr)
      continue;
    map_widen(b, indices[d], &shared_rank, shared);
    first = (int)min64(first, d);
    last = d;
    count++;
  }
  *out_lookup = (Lookup){.rank = rank - count + shared_rank};
  if (count == 0 || out_lookup->rank > MAX_RANK)
    return FAIL(&import->error, "needs an index, and a result of rank %d at most", MAX_RANK);
  int place = last - first + 1 == count ? first : 0;
  for (int d = 0; d < shared_rank; d++)
    out_lookup->sizes[place + d] = shared[d];
  for (int d = 0, kept = 0; d < rank; d++) {
    LookupCoordinate *c = &out_lookup->coordinates[d];
    if (indices[d].ptr) {
      c->indices = map_align(indices[d], place + shared_rank, out_lookup->sizes);
      continue;
    }
    c->dimension = kept < place ? kept : kept + shared_rank;
    out_lookup->sizes[c->dimension] = build_dim(b, data, d);
    kept++;
  }
  for (int d = first; d <= last; d++)
    if (indices[d].ptr && counts_up(ir_operand(list, d)))
      lookup_note_counting(out_lookup, data, d);
  import->op.wrap_negative = true;
  return true;
}

static Value flattened(Builder *b, Value tensor) {
  Value sizes[MAX_RANK];
  int rank = build_sizes(b, tensor, sizes);
  return rank == 1 ? tensor : build_reshape(b, tensor, 1, (Value[]){product(b, sizes, 0, rank)});
}

bool torch_check_offsets(Import *import, Value offsets) {
  MlirType element = ir_element_type(type_of(offsets));
  return (rank_of(offsets) == 1 && mlirTypeIsAInteger(element) &&
          mlirIntegerTypeIsSignless(element)) ||
         FAIL(&import->error, "offsets must be a vector of signed integers");
}

bool torch_read_bags(Import *import, int mode, int weights, Value offsets, Value bags) {
  static const Reduction MODES[] = {REDUCE_SUM, REDUCE_MEAN, REDUCE_MAX};
  GatherOp *op = &import->op;
  int64_t written = 0;
  if (!torch_read_integer(import, mode, "mode", &written))
    return false;
  if (written < 0 || written >= COUNT_OF(MODES))
    return FAIL(&import->error, "mode must be 0, 1 or 2, not %" PRId64, written);
  op->reduction = MODES[written];
  op->operands[ROLE_WEIGHTS] = import->tensors[weights];
  op->operands[ROLE_INDICES] = flattened(&import->b, op->operands[ROLE_INDICES]);
  torch_set_offsets(import, offsets, bags);
  return true;
}

void torch_set_offsets(Import *import, Value offsets, Value bags) {
  Builder *b = &import->b;
  GatherOp *op = &import->op;
  op->operands[ROLE_OFFSETS] = offsets;
  if (!bags.ptr)
    return;
  // Our offsets end with the number of indices.
  Value count = build_dim(b, op->operands[ROLE_INDICES], 0);
  Window starts = window_of_whole(b, offsets);
  bool are_all_starts = is_size_of(bags, offsets, 0);
  starts.sizes[0] = bags;
  count = resize(b, count, ir_element_type(type_of(offsets)), true);
  Value parts[] = {
      are_all_starts ? offsets : build_extract_slice(b, offsets, &starts, (MlirType){0}),
      build_list(b, &count, 1, type_of_sizes(1, (Value[]){number(b, 1)}, type_of(count)))};
  op->operands[ROLE_OFFSETS] = build_concat(b, COUNT_OF(parts), parts, 0);
}
