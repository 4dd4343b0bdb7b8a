#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void expect_at(int holds, const char *file, int line, const char *condition) {
  if (holds)
    return;
  (void)fprintf(stderr, "%s:%d: expected %s\n", file, line, condition);
  exit(1);
}

#define EXPECT(condition) expect_at(!!(condition), __FILE__, __LINE__, #condition)
