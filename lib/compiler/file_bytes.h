// A whole file in memory. LLVM's own reader would abort on a pipe that brings too much.
#pragma once

#include <stddef.h>

typedef struct {
  char *data; // aligned to a page, and followed by a NUL
  size_t size, capacity;
} FileBytes;

// A null path is standard input. Gives 0, or an errno.
int file_bytes_read(const char *path, FileBytes *out_file);
void file_bytes_destroy(FileBytes *file);
