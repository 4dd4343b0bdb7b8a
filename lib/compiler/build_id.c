#include "lib/compiler/build_id.h"

#include <link.h>
#include <stdbool.h>

static bool holds_this_code(const struct dl_phdr_info *library) {
  for (int i = 0; i < library->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
    if (segment->p_type == PT_LOAD &&
        (uintptr_t)build_id - library->dlpi_addr - segment->p_vaddr < segment->p_memsz)
      return true;
  }
  return false;
}

static size_t round_up(size_t size, size_t step) { return (size + step - 1) / step * step; }

static void search_notes(const char *notes, const ElfW(Phdr) * segment, MlirStringRef *out_id) {
  size_t step = segment->p_align == 8 ? 8 : 4;
  for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment->p_memsz;) {
    const ElfW(Nhdr) *note = (const void *)(notes + at);
    size_t contents = round_up(at + sizeof *note + note->n_namesz, step);
    if (note->n_type == NT_GNU_BUILD_ID)
      *out_id = mlirStringRefCreate(notes + contents, note->n_descsz);
    at = round_up(contents + note->n_descsz, step);
  }
}

static int search_library(struct dl_phdr_info *library, size_t size, void *out_id) {
  (void)size;
  if (!holds_this_code(library))
    return 0;
  for (int i = 0; i < library->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
    if (segment->p_type == PT_NOTE)
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers
      search_notes((const char *)(library->dlpi_addr + segment->p_vaddr), segment, out_id);
  }
  return 1;
}

MlirStringRef build_id(void) {
  MlirStringRef id = {0};
  dl_iterate_phdr(search_library, &id);
  return id;
}
