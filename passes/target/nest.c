#include "passes/target/nest.h"

static int first_column_dimension(const Nest *nest) {
  return joins_last_run(nest->joins, nest->result->rank);
}

Value nest_rows(Builder *b, const Nest *nest) {
  return product(b, nest->extents, 0, first_column_dimension(nest));
}

Value nest_columns(Builder *b, const Nest *nest) {
  return product(b, nest->extents, first_column_dimension(nest), nest->result->rank);
}

Point nest_enter_row(Builder *b, const Nest *nest, Value row) {
  Point point = {.first_turn = number(b, 0), .end_turn = nest->most_turns};
  for (int loop = 0; loop < nest->loops; loop++)
    point.at[loop] = number(b, 0);
  split_position(b, row, nest->extents, nest->joins, 0, first_column_dimension(nest), point.at);
  if (nest->body->find_turns)
    nest->body->find_turns(b, nest, &point);
  return point;
}

void nest_enter_column(const Nest *nest, Value column, Point *point) {
  if (nest->result->rank > 0)
    point->at[nest->result->rank - 1] = column;
}

void nest_enter_turn(Builder *b, const Nest *nest, Value turn, Point *point) {
  split_position(b, turn, nest->extents, nest->joins, nest->result->rank, nest->loops, point->at);
}

void split_position(Builder *b, Value position, const Value *sizes, Joins joins, int from, int to,
                    Value *out_coordinates) {
  while (to > from) {
    int first = to - 1;
    while (first > from && joins_next(joins, first - 1))
      out_coordinates[--first] = number(b, 0);
    Value length = first > from ? product(b, sizes, first, to) : number(b, 0);
    Value outer = first > from ? divide(b, position, length) : number(b, 0);
    out_coordinates[to - 1] =
        is_exactly(length, 1) ? number(b, 0) : subtract(b, position, multiply(b, outer, length));
    position = outer;
    to = first;
  }
}

Value access_position(Builder *b, const Access *access, int rank, const Value *coordinates) {
  Value position = access->offset;
  for (int d = 0; d < rank; d++)
    position = add(b, position, multiply(b, coordinates[d], access->strides[d]));
  return position;
}
