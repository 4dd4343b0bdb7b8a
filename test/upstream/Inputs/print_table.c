// Prints the table of upstream ops: a name, a family, and the types of each back end.
#include "dialect/upstream_table.h"

#include <stdio.h>

int main(void) {
  for (const UpstreamOp *row = UPSTREAM_OPS; row->name; row++) {
    printf("%s %d", row->name, (int)row->family);
    for (int backend = 0; backend < BACKEND_COUNT; backend++)
      printf(" %u", row->types[backend]);
    printf("\n");
  }
  return 0;
}
