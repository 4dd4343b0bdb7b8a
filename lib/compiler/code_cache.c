#include "lib/compiler/code_cache.h"

#include "lib/compiler/build_id.h"
#include "passes/cpu/machine.h"

#include <errno.h>
#include <fcntl.h>
#include <llvm-c/Core.h>
#include <llvm-c/blake3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum { MOST_FILE_BYTES = 1 << 28 };

// The object follows it.
typedef struct {
  unsigned char digest[HASH_BYTES]; // of the key, and of all that comes after this field
  Features features;
  uint64_t shapes_need_data;
} FileHead;

static void hash_piece(MlirStringRef piece, void *hasher) {
  llvm_blake3_hasher_update(hasher, piece.data, piece.length);
}

static void hash_field(llvm_blake3_hasher *hasher, const void *bytes, size_t size) {
  llvm_blake3_hasher_update(hasher, &size, sizeof size);
  if (size)
    llvm_blake3_hasher_update(hasher, bytes, size);
}

static void hash_text(llvm_blake3_hasher *hasher, const char *text) {
  hash_field(hasher, text, text ? strlen(text) : 0);
}

static bool hash_request(llvm_blake3_hasher *hasher, const GatherModule *module,
                         const Compilation *compilation) {
  const GatherOptions *options = compilation->options;
  MlirAttribute name = ir_attribute(compilation->function, "sym_name");
  MlirStringRef symbol = mlirStringAttrGetValue(name);
  Machine machine;
  if (!machine_describe("", options->cpu ? options->cpu : compilation->default_cpu, &machine,
                        &(Error){0}))
    return false;
  hash_field(hasher, symbol.data, symbol.length);
  hash_field(hasher, &options->backend, sizeof options->backend);
  hash_text(hasher, options->cpu);
  hash_text(hasher, machine.triple);
  hash_text(hasher, machine.cpu);
  hash_text(hasher, machine.features);
  hash_field(hasher, &machine.processor.cache_bytes, sizeof machine.processor.cache_bytes);
  hash_text(hasher, getenv("GATHER_GPU_CHOICES"));
  const CpuChoices *choices = table_find(&module->tuning, name.ptr);
  for (int i = 0; i < CPU_CHOICE_COUNT; i++)
    hash_field(hasher, choices ? &choices->values[i] : NULL,
               choices && choices->is_made[i] ? sizeof(int) : 0);
  intptr_t inputs = mlirFunctionTypeGetNumInputs(ir_function_type(compilation->function));
  for (const DLTensor *each = options->examples; each && each < options->examples + inputs;
       each++) {
    // Compiling says what is wrong with it.
    if (each->ndim < 0 || each->ndim > MAX_RANK || (each->ndim && !each->shape))
      return false;
    hash_field(hasher, &each->dtype, sizeof each->dtype);
    hash_field(hasher, each->shape, each->ndim * sizeof *each->shape);
  }
  return true;
}

CacheSlot code_cache_find(const GatherModule *module, const Compilation *compilation) {
  CacheSlot slot = {.folder = -1};
  // Only a compile can explain itself, and a trial's code is not wanted again.
  if (module->cache_folder < 0 || compilation->options->explain || compilation->tuning)
    return slot;
  MlirStringRef build = build_id();
  unsigned version[3];
  LLVMGetVersion(&version[0], &version[1], &version[2]);
  llvm_blake3_hasher hasher;
  llvm_blake3_hasher_init(&hasher);
  hash_field(&hasher, build.data, build.length);
  hash_field(&hasher, version, sizeof version);
  if (!build.length || !hash_request(&hasher, module, compilation))
    return slot;
  mlirOperationWriteBytecode(module->op, hash_piece, &hasher);
  llvm_blake3_hasher_finalize(&hasher, slot.key, HASH_BYTES);
  slot.folder = module->cache_folder;
  return slot;
}

static Text file_name(const unsigned char *hash, const char *suffix) {
  Text name = {0};
  for (int i = 0; i < HASH_BYTES; i++)
    text_append(&name, "%02x", hash[i]);
  text_append(&name, "%s", suffix);
  return name;
}

static void find_digest(const CacheSlot *slot, const FileHead *head, const void *object,
                        size_t size, unsigned char *out_digest) {
  llvm_blake3_hasher hasher;
  llvm_blake3_hasher_init_keyed(&hasher, slot->key);
  hash_field(&hasher, &head->features, sizeof *head - offsetof(FileHead, features));
  hash_field(&hasher, object, size);
  llvm_blake3_hasher_finalize(&hasher, out_digest, HASH_BYTES);
}

static bool is_private(const struct stat *facts) {
  return facts->st_uid == geteuid() && !(facts->st_mode & (S_IWGRP | S_IWOTH));
}

// Null unless the file is whole.
static LLVMMemoryBufferRef read_object(const CacheSlot *slot, int file, FileHead *out_head) {
  struct stat facts;
  if (fstat(file, &facts) || !is_private(&facts) || facts.st_size <= (off_t)sizeof *out_head ||
      facts.st_size > MOST_FILE_BYTES)
    return NULL;
  size_t size = facts.st_size - sizeof *out_head;
  char *bytes = malloc(size);
  struct iovec parts[] = {{out_head, sizeof *out_head}, {bytes, size}};
  unsigned char digest[HASH_BYTES];
  bool ok = bytes && readv(file, parts, COUNT_OF(parts)) == facts.st_size;
  if (ok)
    find_digest(slot, out_head, bytes, size, digest);
  LLVMMemoryBufferRef object =
      ok && memcmp(digest, out_head->digest, HASH_BYTES) == 0
          ? LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes, size, "cached")
          : NULL;
  free(bytes);
  return object;
}

bool code_cache_read(const CacheSlot *slot, Compilation *compilation) {
  int file = slot->folder < 0
                 ? -1
                 : openat(slot->folder, file_name(slot->key, ".code").chars, O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return false;
  FileHead head;
  LLVMMemoryBufferRef object = read_object(slot, file, &head);
  close(file);
  if (!object)
    return false;
  compilation->needs_data = TABLE_OF(bool);
  if (head.shapes_need_data &&
      !table_add(&compilation->needs_data, ir_attribute(compilation->function, "sym_name").ptr)) {
    LLVMDisposeMemoryBuffer(object);
    return false;
  }
  compilation->features = head.features;
  compilation->object = object;
  return true;
}

// Under another name first, so that no reader sees half of it.
void code_cache_write(const CacheSlot *slot, const Compilation *compilation) {
  unsigned char unique[HASH_BYTES];
  // Code that reads the module's own constants cannot be linked without compiling it.
  if (slot->folder < 0 || *compilation->held_constants ||
      getrandom(unique, sizeof unique, 0) != sizeof unique)
    return;
  Text draft = file_name(unique, ".draft");
  int file = openat(slot->folder, draft.chars, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (file < 0)
    return;
  FileHead head = {.features = compilation->features,
                   .shapes_need_data =
                       compilation_shapes_need_data(compilation, compilation->function)};
  const char *bytes = LLVMGetBufferStart(compilation->object);
  size_t size = LLVMGetBufferSize(compilation->object);
  find_digest(slot, &head, bytes, size, head.digest);
  struct iovec parts[] = {{&head, sizeof head}, {(void *)bytes, size}};
  bool is_whole = writev(file, parts, COUNT_OF(parts)) == (ssize_t)(sizeof head + size);
  if (close(file) || !is_whole ||
      renameat(slot->folder, draft.chars, slot->folder, file_name(slot->key, ".code").chars))
    unlinkat(slot->folder, draft.chars, 0);
}

GatherCode gather_module_set_cache(GatherModule *module, const char *folder, GatherStatus *status) {
  if (!module_enter(module, status))
    return GATHER_FAILED;
  struct stat facts;
  int opened = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  bool ok = (opened >= 0 && fstat(opened, &facts) == 0) ||
            FAIL(&module->error, "%s: %s", folder, strerror(errno));
  ok = ok && (is_private(&facts) ||
              FAIL(&module->error,
                   "%s: code from a cache is run, so its folder must be this user's, and no one "
                   "else may write it",
                   folder));
  int unused = ok ? module->cache_folder : opened;
  if (unused >= 0)
    close(unused);
  if (ok)
    module->cache_folder = opened;
  return module_leave(module, ok, status);
}
