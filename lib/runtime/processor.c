#include "lib/runtime/processor.h"

#include <stdatomic.h>

#if defined(__x86_64__)
#include <cpuid.h>
#else
#include <sys/auxv.h>
#endif

// Where a processor reports a feature.
typedef enum {
  LEAF_1_ECX,
  LEAF_7_EBX,
  LEAF_7_ECX,
  LEAF_7_EDX,
  LEAF_7_1_EAX,
  LEAF_7_1_EDX,
  EXTENDED_1_ECX,
  HWCAP,
  HWCAP2,
  WORD_COUNT
} Word;

// The bits of XCR0 for the registers that the system must save.
enum { YMM = 0x6, ZMM = 0xe6, APX = 1 << 19 };

typedef struct {
  const char *name;
  Word word;
  int bit;
  unsigned registers;
} Feature;

// Add rows only at the end of each.
static const Feature X86_64[] = {
    {"sse3", LEAF_1_ECX, 0},
    {"ssse3", LEAF_1_ECX, 9},
    {"sse4.1", LEAF_1_ECX, 19},
    {"sse4.2", LEAF_1_ECX, 20},
    {"movbe", LEAF_1_ECX, 22},
    {"popcnt", LEAF_1_ECX, 23},
    {"avx", LEAF_1_ECX, 28, YMM},
    {"fma", LEAF_1_ECX, 12, YMM},
    {"f16c", LEAF_1_ECX, 29, YMM},
    {"bmi", LEAF_7_EBX, 3},
    {"bmi2", LEAF_7_EBX, 8},
    {"avx2", LEAF_7_EBX, 5, YMM},
    {"avx512f", LEAF_7_EBX, 16, ZMM},
    {"avx512dq", LEAF_7_EBX, 17, ZMM},
    {"avx512ifma", LEAF_7_EBX, 21, ZMM},
    {"avx512cd", LEAF_7_EBX, 28, ZMM},
    {"avx512bw", LEAF_7_EBX, 30, ZMM},
    {"avx512vl", LEAF_7_EBX, 31, ZMM},
    {"avx512vbmi", LEAF_7_ECX, 1, ZMM},
    {"avx512vbmi2", LEAF_7_ECX, 6, ZMM},
    {"gfni", LEAF_7_ECX, 8},
    {"avx512vnni", LEAF_7_ECX, 11, ZMM},
    {"avx512bitalg", LEAF_7_ECX, 12, ZMM},
    {"avx512vpopcntdq", LEAF_7_ECX, 14, ZMM},
    {"avx512fp16", LEAF_7_EDX, 23, ZMM},
    {"avxvnni", LEAF_7_1_EAX, 4, YMM},
    {"avx512bf16", LEAF_7_1_EAX, 5, ZMM},
    {"avxifma", LEAF_7_1_EAX, 23, YMM},
    {"avxvnniint8", LEAF_7_1_EDX, 4, YMM},
    {"avxneconvert", LEAF_7_1_EDX, 5, YMM},
    {"avxvnniint16", LEAF_7_1_EDX, 10, YMM},
    {"avx10.2", LEAF_7_1_EDX, 19, ZMM}, // the bit is for AVX10 of any version
    {"egpr", LEAF_7_1_EDX, 21, APX},
    {"lzcnt", EXTENDED_1_ECX, 5},
    {"sse4a", EXTENDED_1_ECX, 6},
    {"xop", EXTENDED_1_ECX, 11, YMM},
    {"fma4", EXTENDED_1_ECX, 16, YMM},
    {"tbm", EXTENDED_1_ECX, 21},
    {0},
};

static const Feature AARCH64[] = {
    {"fullfp16", HWCAP, 9}, {"rdm", HWCAP, 12},   {"complxnum", HWCAP, 14}, {"sha3", HWCAP, 17},
    {"dotprod", HWCAP, 20}, {"sve", HWCAP, 22},   {"fp16fml", HWCAP, 23},   {"sve2", HWCAP2, 1},
    {"fptoint", HWCAP2, 8}, {"i8mm", HWCAP2, 13}, {"bf16", HWCAP2, 14},     {0},
};

const char *processor_feature_name(Architecture architecture, int feature) {
  return (architecture == ARCHITECTURE_X86_64 ? X86_64 : AARCH64)[feature].name;
}

#if defined(__x86_64__)
#define OWN_FEATURES X86_64

// Gives the saved registers.
static unsigned read_words(uint64_t *words) {
  unsigned a, b, c, d, saved = 0;
  if (__get_cpuid(1, &a, &b, &c, &d))
    words[LEAF_1_ECX] = c;
  if (__get_cpuid_count(7, 0, &a, &b, &c, &d)) {
    words[LEAF_7_EBX] = b;
    words[LEAF_7_ECX] = c;
    words[LEAF_7_EDX] = d;
    if (a >= 1 && __get_cpuid_count(7, 1, &a, &b, &c, &d)) {
      words[LEAF_7_1_EAX] = a;
      words[LEAF_7_1_EDX] = d;
    }
  }
  if (__get_cpuid(0x80000001, &a, &b, &c, &d))
    words[EXTENDED_1_ECX] = c;
  if (words[LEAF_1_ECX] & bit_OSXSAVE)
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
  return saved;
}
#else
#define OWN_FEATURES AARCH64

static unsigned read_words(uint64_t *words) {
  words[HWCAP] = getauxval(AT_HWCAP);
  words[HWCAP2] = getauxval(AT_HWCAP2);
  return 0;
}
#endif

static Features detect(void) {
  uint64_t words[WORD_COUNT] = {0};
  unsigned saved = read_words(words);
  Features found = 0;
  for (int i = 0; OWN_FEATURES[i].name; i++) {
    const Feature *feature = &OWN_FEATURES[i];
    if ((words[feature->word] >> feature->bit & 1) && !(feature->registers & ~saved))
      found |= (Features)1 << i;
  }
  return found;
}

// Asking is slow in a virtual machine, so the answer is kept.
Features processor_lacks(Features needed) {
  static const Features IS_KNOWN = (Features)1 << 63;
  static _Atomic Features present;
  if (!present)
    present = detect() | IS_KNOWN;
  return needed & ~present;
}

void processor_report(Features lacking, GatherStatus *status) {
  status_set(status, GATHER_UNAVAILABLE, "the code was compiled for a processor with");
  for (int i = 0; OWN_FEATURES[i].name; i++)
    if (lacking >> i & 1)
      status_append(status, " %s,", OWN_FEATURES[i].name);
  status_append(status, " which this one lacks; compile it for the processor 'portable'");
}
