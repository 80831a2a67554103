// installed.c: every path follows from that of the running code, so an installation may move.
#include "base/installed.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"

// This code is in a program, or in the plugin. The loader gives no name to a program.
static const char *own_file(void) {
  static const char anchor = 0;
  Dl_info info;
  struct link_map *object = NULL;
  bool is_named = dladdr1(&anchor, &info, (void **)&object, RTLD_DL_LINKMAP) && *object->l_name;
  return is_named ? object->l_name : "/proc/self/exe";
}

static bool cut_last_part(char *path, const char *deeper) {
  char *slash = strrchr(path, '/');
  if (slash) *slash = 0;
  size_t length = strlen(path);
  return length >= strlen(deeper) && !strcmp(path + length - strlen(deeper), deeper);
}

const char *ct_prefix(ct_arena *arena) {
  char *path = ct_alloc(arena, PATH_MAX, 1);
  if (!realpath(own_file(), path)) return ".";
  for (int up = cut_last_part(path, "/lib/cotan") ? 2 : 1; up > 0; up--) cut_last_part(path, "");
  return path;
}

const char *ct_installed(ct_arena *arena, const char *relative) {
  return ct_format(arena, "%s/%s", ct_prefix(arena), relative);
}

// An installation has a copy of an LLVM that would otherwise go with the checkout.
const char *ct_llvm_tool(ct_arena *arena, const char *name) {
  const char *copy = ct_installed(arena, ct_format(arena, "lib/cotan/llvm/bin/%s", name));
  return ct_is_file(copy) ? copy : ct_format(arena, CT_LLVM_BIN "/%s", name);
}
