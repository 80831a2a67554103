// installed.h: where cotan's own files are, and the tools that it runs.
#ifndef CT_BASE_INSTALLED_H
#define CT_BASE_INSTALLED_H

#include "base/arena.h"

const char *ct_prefix(ct_arena *arena);  // the folder that holds bin/ and lib/

// The path of a file of cotan's own, given from there.
const char *ct_installed(ct_arena *arena, const char *relative);
#define CT_PLUGIN_FILE "lib/cotan/cotan-plugin.so"
#define CT_LLVM_PART_FILE "lib/cotan/cotan-llvm"

// The path of "clang" or another program of LLVM's.
const char *ct_llvm_tool(ct_arena *arena, const char *name);

#endif
