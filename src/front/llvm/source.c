// source.c: places and names, from LLVM's debug information and mangling.
#include "front/llvm/source.h"

#include <ctype.h>
#include <llvm-c/Core.h>
#include <llvm-c/DebugInfo.h>
#include <stdlib.h>
#include <string.h>

#include "front/llvm/bridge.h"

// clang splits a path where it parts from the compiler's folder, which need not be the linker's.
static const char *path_of(ct_arena *arena, const char *folder, unsigned folder_length,
                           const char *name, unsigned name_length) {
  const char *here = getenv("PWD");
  bool is_here = here && strlen(here) == folder_length && !strncmp(here, folder, folder_length);
  if (is_here || !folder_length || !name_length || name[0] == '/')
    return ct_copy_text(arena, name, name_length);
  return ct_format(arena, "%.*s/%.*s", (int)folder_length, folder, (int)name_length, name);
}

static const char *file_of(ct_arena *arena, LLVMMetadataRef scope) {
  LLVMMetadataRef file = LLVMDIScopeGetFile(scope);
  if (!file) return "";
  unsigned folder_length = 0, name_length = 0;
  const char *folder = LLVMDIFileGetDirectory(file, &folder_length);
  const char *name = LLVMDIFileGetFilename(file, &name_length);
  return path_of(arena, folder_length ? folder : "", folder_length, name, name_length);
}

// Line 0 is where LLVM merged two places. The caller's line says more than that.
static const ct_loc *from_metadata(ct_arena *arena, LLVMMetadataRef place) {
  if (!place) return NULL;
  const ct_loc *caller = from_metadata(arena, LLVMDILocationGetInlinedAt(place));
  if (!LLVMDILocationGetLine(place)) return caller;
  ct_loc *loc = CT_NEW(arena, ct_loc);
  *loc = (ct_loc){file_of(arena, LLVMDILocationGetScope(place)), LLVMDILocationGetLine(place),
                  LLVMDILocationGetColumn(place), caller, 0};
  return loc;
}

const ct_loc *ct_llvm_location(ct_arena *arena, LLVMValueRef value) {
  if (LLVMIsAInstruction(value)) {
    const ct_loc *loc = from_metadata(arena, LLVMInstructionGetDebugLoc(value));
    if (loc) return loc;
    value = LLVMGetBasicBlockParent(LLVMGetInstructionParent(value));
  }
  if (!LLVMIsAFunction(value) && !LLVMIsAGlobalVariable(value)) return NULL;
  unsigned length = 0;
  const char *file = LLVMGetDebugLocFilename(value, &length);
  if (!length) return NULL;
  unsigned folder_length = 0;
  const char *folder = LLVMGetDebugLocDirectory(value, &folder_length);
  ct_loc *loc = CT_NEW(arena, ct_loc);
  *loc = (ct_loc){path_of(arena, folder_length ? folder : "", folder_length, file, length),
                  LLVMGetDebugLocLine(value), 1, NULL, 0};
  return loc;
}

const char *ct_llvm_name(ct_arena *arena, LLVMValueRef value) {
  size_t length = 0;
  const char *name = LLVMGetValueName2(value, &length);
  return ct_copy_text(arena, name, length);
}

// flang marks each scope with a capital, as in _QMmoduleFhostPname.
static const char *fortran_name(ct_arena *arena, const char *name) {
  size_t end = strcspn(name, "."), start = end;
  while (start && !isupper((unsigned char)name[start - 1])) start--;
  return ct_copy_text(arena, name + start, end - start);
}

// rustc's older names pass for those of C++, but end in a hash and have escapes such as $LT$.
static void tidy_rust_name(char *name) {
  static const char *const escapes[] = {"<_$LT$", "<$LT$",  ">$GT$",  "&$RF$",  "*$BP$",
                                        "($LP$",  ")$RP$",  ",$C$",   " $u20$", "{_$u7b$",
                                        "{$u7b$", "}$u7d$", "[$u5b$", "]$u5d$", ";$u3b$"};
  enum { HASH_DIGITS = 16 };
  char *hash = strrchr(name, ':'), *to = name;
  if (!hash || hash[1] != 'h' || strspn(hash + 2, "0123456789abcdef") != HASH_DIGITS) return;
  hash[-1] = 0;
  for (const char *from = name; *from;) {
    size_t i = 0;
    while (i < CT_COUNT(escapes) && strstr(from, escapes[i] + 1) != from) i++;
    if (i < CT_COUNT(escapes)) *to++ = *escapes[i];
    else *to++ = (char)(*from == '.' ? ':' : *from);
    from += i < CT_COUNT(escapes) ? strlen(escapes[i] + 1) : 1;
  }
  *to = 0;
}

const char *ct_llvm_display_name(ct_arena *arena, LLVMValueRef value) {
  if (!strncmp(ct_llvm_name(arena, value), "_Q", 2))
    return fortran_name(arena, ct_llvm_name(arena, value));
  char *plain = ct_llvm_demangle(ct_llvm_name(arena, value));
  tidy_rust_name(plain);
  const char *copy = ct_copy_text(arena, plain, strlen(plain));
  free(plain);
  return copy;
}
