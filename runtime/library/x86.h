// x86.h: the extensions of x86-64 that a library may use, and where the processor reports them.
// A library for this machine uses those that it has, and no others, so the check at loading is
// whole.
#ifndef COTAN_LIBRARY_X86_H
#define COTAN_LIBRARY_X86_H

typedef struct {
  const char *name;                   // LLVM's
  unsigned level;                     // the first that has it, or 5 for none
  unsigned leaf, subleaf, word, bit;  // the words are eax, ebx, ecx and edx
  unsigned state;                     // the registers that the system must save, as in XCR0
} cotan_x86_feature;

// clang-format off
static const cotan_x86_feature cotan_x86_features[] = {
  {"sse3",       2, 1, 0, 2,  0, 0},    {"ssse3",      2, 1, 0, 2,  9, 0},
  {"sse4.1",     2, 1, 0, 2, 19, 0},    {"sse4.2",     2, 1, 0, 2, 20, 0},
  {"popcnt",     2, 1, 0, 2, 23, 0},    {"cx16",       2, 1, 0, 2, 13, 0},
  {"sahf",       2, 0x80000001, 0, 2, 0, 0},
  {"avx",        3, 1, 0, 2, 28, 6},    {"avx2",       3, 7, 0, 1,  5, 6},
  {"fma",        3, 1, 0, 2, 12, 6},    {"f16c",       3, 1, 0, 2, 29, 6},
  {"bmi",        3, 7, 0, 1,  3, 0},    {"bmi2",       3, 7, 0, 1,  8, 0},
  {"movbe",      3, 1, 0, 2, 22, 0},    {"lzcnt",      3, 0x80000001, 0, 2, 5, 0},
  {"avx512f",    4, 7, 0, 1, 16, 0xe6}, {"avx512dq",   4, 7, 0, 1, 17, 0xe6},
  {"avx512cd",   4, 7, 0, 1, 28, 0xe6}, {"avx512bw",   4, 7, 0, 1, 30, 0xe6},
  {"avx512vl",   4, 7, 0, 1, 31, 0xe6},
  {"avx512vbmi", 5, 7, 0, 2,  1, 0xe6}, {"avx512vnni", 5, 7, 0, 2, 11, 0xe6},
};
// clang-format on

#ifdef __x86_64__
#include <cpuid.h>
#include <stdbool.h>

static inline bool cotan_x86_has(const cotan_x86_feature *f) {
  enum { SAVES_STATE = 1 << 27 };
  unsigned words[4] = {0}, saved = 0;
  __get_cpuid(1, &words[0], &words[1], &words[2], &words[3]);
  if (words[2] & SAVES_STATE) __asm__ volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
  return __get_cpuid_count(f->leaf, f->subleaf, &words[0], &words[1], &words[2], &words[3]) &&
         (words[f->word] >> f->bit & 1) && (saved & f->state) == f->state;
}
#endif

#endif
