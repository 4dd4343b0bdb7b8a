// Writes a set of files so that each is whole or untouched.
#pragma once

#include <stddef.h>

typedef struct {
  const char *path;
  const void *parts[2]; // written one after the other
  size_t sizes[2];
  char *target, *draft; // for outputs_write's own use
} Output;

// None takes its place until all are written. Reports a failure, and gives the exit status.
int outputs_write(Output *outputs, int count);
