// What LLVM knows of a processor, which its C API leaves out.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

// 1 or 0, or -1 if LLVM knows no such processor.
int shim_processor_has(const char *triple, const char *cpu, const char *features,
                       const char *feature);

#ifdef __cplusplus
}
#endif
