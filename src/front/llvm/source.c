// source.c: places and names, from LLVM's debug information and mangling.
#include "front/llvm/source.h"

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

const char *ct_llvm_display_name(ct_arena *arena, LLVMValueRef value) {
  char *plain = ct_llvm_demangle(ct_llvm_name(arena, value));
  const char *copy = ct_copy_text(arena, plain, strlen(plain));
  free(plain);
  return copy;
}
