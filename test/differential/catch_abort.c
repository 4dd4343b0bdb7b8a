// Lets the tester outlive an abort in the code that is linked with this.
#include <setjmp.h>
#include <stdlib.h>

#define EIGHT(a, i)                                                                                \
  (a)[i], (a)[(i) + 1], (a)[(i) + 2], (a)[(i) + 3], (a)[(i) + 4], (a)[(i) + 5], (a)[(i) + 6],      \
      (a)[(i) + 7]

static jmp_buf escape;

void catch_abort(void) { longjmp(escape, 1); }

int catch_puts(const char *text) { return text != NULL; }

int catch_dprintf(int file, const char *format, ...) { return file + catch_puts(format); }

// Spare arguments do no harm on x86-64 or AArch64.
int catch_call(void (*function)(), void **arguments) {
  if (setjmp(escape))
    return 1;
  function(EIGHT(arguments, 0), EIGHT(arguments, 8), EIGHT(arguments, 16));
  return 0;
}
