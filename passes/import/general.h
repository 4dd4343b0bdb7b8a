// A gather whose dimensions may stand in any order, as StableHLO's and the tensor dialect's do.
#pragma once

#include "passes/import/source_op.h"

typedef struct {
  int count;
  int64_t at[2 * MAX_RANK];
} Dims;

static inline void dims_add(Dims *dims, int64_t dim) { dims->at[dims->count++] = dim; }
// -1 if it is absent.
int dims_find(const Dims *dims, int64_t dim);

// Labels data's dimension d as d, and the indices' as INDEX_LABEL + d.
enum { INDEX_LABEL = MAX_RANK };

typedef struct {
  Dims addressed; // of data, by the entries of a tuple. The others are taken whole.
  Dims data_batch, index_batch;
  int tuple_dimension; // of the indices; their rank if tuples have one entry and no dimension
  Dims result;         // labels. An addressed dimension that is listed has size 1.
} GeneralGather;

// Sets import->result, by one gather op between transposes and reshapes.
bool general_build(Import *import, const GeneralGather *general);

bool import_tensor_gather(Import *import);
