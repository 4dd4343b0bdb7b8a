#include "tools/common/exhaustion.h"

#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/Signals.h"

#include <cerrno>
#include <cstdio>
#include <cstdlib>

static void leave(void * /*context*/, const char * /*reason*/, bool /*wants_report*/) {
  (void)std::fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
  llvm::sys::RunInterruptHandlers(); // removes an unfinished output
  std::_Exit(EXIT_FAILURE);
}

void exhaustion_exits_cleanly() { llvm::install_bad_alloc_error_handler(leave); }
