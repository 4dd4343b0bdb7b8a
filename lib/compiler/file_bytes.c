#include "lib/compiler/file_bytes.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SPARE_BYTES = 64 << 10 };

// A mapping starts as zeros, and grows with no copy.
static int read_to_end(int descriptor, FileBytes *file) {
  for (;;) {
    if (file->capacity - file->size <= 1) {
      size_t capacity = file->capacity + file->capacity / 2;
      char *grown = mremap(file->data, file->capacity, capacity, MREMAP_MAYMOVE);
      if (grown == MAP_FAILED)
        return errno;
      file->data = grown;
      file->capacity = capacity;
    }
    ssize_t count = read(descriptor, file->data + file->size, file->capacity - file->size - 1);
    if (count == 0)
      return 0;
    if (count > 0)
      file->size += count;
    else if (errno != EINTR)
      return errno;
  }
}

static int load(int descriptor, FileBytes *out_file) {
  struct stat about;
  if (fstat(descriptor, &about))
    return errno;
  size_t size = S_ISREG(about.st_mode) ? (size_t)about.st_size : 0;
  *out_file = (FileBytes){.capacity = size + SPARE_BYTES};
  out_file->data =
      mmap(NULL, out_file->capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (out_file->data == MAP_FAILED)
    return errno;
  // A large file is mapped over the zeros, so that its pages are the system's to drop.
  if (size > SPARE_BYTES && lseek(descriptor, 0, SEEK_CUR) == 0 &&
      mmap(out_file->data, size, PROT_READ, MAP_PRIVATE | MAP_FIXED, descriptor, 0) != MAP_FAILED) {
    out_file->size = size;
    return 0;
  }
  int problem = read_to_end(descriptor, out_file);
  if (problem)
    file_bytes_destroy(out_file);
  return problem;
}

int file_bytes_read(const char *path, FileBytes *out_file) {
  int descriptor = path ? open(path, O_RDONLY | O_CLOEXEC) : STDIN_FILENO;
  if (descriptor < 0)
    return errno;
  int problem = load(descriptor, out_file);
  if (path)
    close(descriptor);
  return problem;
}

void file_bytes_destroy(FileBytes *file) { munmap(file->data, file->capacity); }
