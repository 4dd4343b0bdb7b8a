#include "tools/common/outputs.h"

#include "tools/common/cli.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// A device or a pipe cannot be replaced, so it is written directly.
static FILE *open_output(Output *output) {
  struct stat old;
  bool exists = stat(output->path, &old) == 0;
  if (exists && !S_ISREG(old.st_mode))
    return fopen(output->path, "wb");
  output->target = exists ? realpath(output->path, NULL) : strdup(output->path);
  if (!output->target || (exists && access(output->target, W_OK) != 0))
    return NULL;
  const char *slash = strrchr(output->target, '/');
  char *draft;
  if (asprintf(&draft, "%.*s.gather-XXXXXX", slash ? (int)(slash + 1 - output->target) : 0,
               output->target) < 0)
    return NULL;
  int descriptor = mkstemp(draft);
  if (descriptor < 0) {
    free(draft);
    return NULL;
  }
  output->draft = draft;
  mode_t mask = umask(0);
  umask(mask);
  fchmod(descriptor, exists ? old.st_mode & ACCESSPERMS : DEFFILEMODE & ~mask);
  return fdopen(descriptor, "wb");
}

static bool write_draft(Output *output) {
  FILE *file = open_output(output);
  if (!file)
    return false;
  bool ok = true;
  for (int i = 0; i < 2; i++)
    ok = ok && (!output->sizes[i] || fwrite(output->parts[i], output->sizes[i], 1, file) == 1);
  int cause = errno;
  bool is_closed = fclose(file) == 0;
  errno = ok ? errno : cause;
  return ok && is_closed;
}

static int write_drafts(Output *outputs, int count) {
  for (int i = 0; i < count; i++) {
    if (!write_draft(&outputs[i]))
      return cli_fail(GATHER_FAILED, "%s: cannot write it: %s", outputs[i].path, strerror(errno));
    for (int earlier = 0; outputs[i].target && earlier < i; earlier++)
      if (outputs[earlier].target && strcmp(outputs[earlier].target, outputs[i].target) == 0)
        return cli_wrong_usage("%s is named for two outputs", outputs[i].path);
  }
  return GATHER_OK;
}

int outputs_write(Output *outputs, int count) {
  (void)signal(SIGXFSZ, SIG_IGN);
  int code = write_drafts(outputs, count);
  for (Output *output = outputs; output < outputs + count; output++) {
    if (output->draft && code == GATHER_OK && rename(output->draft, output->target) != 0)
      code = cli_fail(GATHER_FAILED, "%s: cannot write it: %s", output->path, strerror(errno));
    if (output->draft && code != GATHER_OK)
      unlink(output->draft);
    free(output->draft);
    free(output->target);
  }
  return code;
}
