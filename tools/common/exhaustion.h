// The library may not change what LLVM does for the whole process, but a tool may.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

// When an allocation fails inside LLVM, says "out of memory" and exits with status 1.
void exhaustion_exits_cleanly(void);

#ifdef __cplusplus
}
#endif
