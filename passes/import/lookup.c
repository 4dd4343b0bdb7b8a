#include "passes/import/lookup.h"

#include "passes/import/general.h"
#include "passes/import/maps.h"

// The dimension of data whose coordinate is the result's in that dimension, or -1.
static int follower_of(const Lookup *lookup, int rank, int dimension) {
  for (int d = 0; d < rank; d++)
    if (!lookup->coordinates[d].indices.tensor.ptr && lookup->coordinates[d].dimension == dimension)
      return d;
  return -1;
}

void lookup_note_counting(Lookup *lookup, Value data, int dimension) {
  LookupCoordinate *coordinate = &lookup->coordinates[dimension];
  MlirType type = type_of(coordinate->indices.tensor);
  int along = NO_PLACE, long_dimensions = 0;
  for (int d = 0; d < mlirShapedTypeGetRank(type); d++)
    if (mlirShapedTypeGetDimSize(type, d) != 1) {
      along = coordinate->indices.follows[d];
      long_dimensions++;
    }
  if (long_dimensions == 1 && along >= 0 && is_size_of(lookup->sizes[along], data, dimension) &&
      follower_of(lookup, rank_of(data), along) < 0)
    *coordinate = (LookupCoordinate){.dimension = along};
}

// Those of the result along which some index changes.
static Dims index_dimensions(const Lookup *lookup, int rank) {
  Dims followed = {0};
  for (int place = 0; place < lookup->rank; place++)
    for (int d = 0; d < rank && !dims_have(&followed, place); d++) {
      const GenericInput *indices = &lookup->coordinates[d].indices;
      if (indices->tensor.ptr && places_include(indices->follows, rank_of(indices->tensor), place))
        dims_add(&followed, place);
    }
  return followed;
}

// Only the part of data that the other coordinates reach.
static bool cut_data(Import *import, const Lookup *lookup) {
  Builder *b = &import->b;
  Value *data = &import->op.operands[ROLE_DATA];
  Window part = window_of_whole(b, *data);
  bool is_cut = false;
  for (int d = 0; d < part.rank; d++) {
    const LookupCoordinate *c = &lookup->coordinates[d];
    if (c->indices.tensor.ptr)
      continue;
    if (c->dimension != NO_PLACE && follower_of(lookup, part.rank, c->dimension) != d)
      return LEAVE(import, "it reads along a diagonal");
    Value size = c->dimension == NO_PLACE ? number(b, 1) : lookup->sizes[c->dimension];
    if (c->fixed < 0 || is_exactly(compare(b, subtract(b, part.sizes[d], size), LESS, c->fixed), 1))
      return LEAVE(import, "it reads past the end of dimension %d", d);
    is_cut |= c->fixed != 0 || !is_size_of(size, *data, d);
    part.offsets[d] = number(b, c->fixed);
    part.sizes[d] = size;
  }
  if (is_cut)
    *data = build_extract_slice(b, *data, &part, (MlirType){0});
  return true;
}

static Value broadcast_column(Builder *b, GenericInput column, const Dims *followed,
                              const Value *sizes) {
  for (int d = 0; d < rank_of(column.tensor); d++)
    column.follows[d] = dims_find(followed, column.follows[d]);
  return map_broadcast(b, &column, followed->count, sizes);
}

bool lookup_build(Import *import, const Lookup *lookup) {
  int rank = rank_of(import->op.operands[ROLE_DATA]);
  Dims followed = index_dimensions(lookup, rank);
  GeneralGather general = {0};
  Value sizes[MAX_RANK], columns[MAX_RANK];
  for (int place = 0; place < lookup->rank; place++) {
    int of_indices = dims_find(&followed, place), of_data = follower_of(lookup, rank, place);
    if (of_indices < 0 && of_data < 0 && !is_exactly(lookup->sizes[place], 1))
      return LEAVE(import, "it repeats its elements along dimension %d", place);
    if (of_indices >= 0)
      sizes[of_indices] = lookup->sizes[place];
    if (of_indices >= 0 && of_data >= 0) {
      dims_add(&general.data_batch, of_data);
      dims_add(&general.index_batch, of_indices);
    }
    // A label that no tensor has makes a dimension of 1.
    dims_add(&general.result, of_indices >= 0 ? INDEX_LABEL + of_indices
                              : of_data >= 0  ? of_data
                                              : -1 - place);
  }
  for (int d = 0; d < rank; d++) {
    if (!lookup->coordinates[d].indices.tensor.ptr)
      continue;
    columns[general.addressed.count] =
        broadcast_column(&import->b, lookup->coordinates[d].indices, &followed, sizes);
    dims_add(&general.addressed, d);
  }
  return cut_data(import, lookup) &&
         general_set_indices(import, &general, columns, followed.count, sizes) &&
         general_build(import, &general);
}
