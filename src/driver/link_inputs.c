// link_inputs.c: reads a linker's command line, and asks llvm-nm about the files on it.
// Linker scripts are not followed: in practice they stand for libc and libm.
#include "driver/link_inputs.h"

#include <dlfcn.h>
#include <string.h>

// The value of an option spelled "-xVALUE", "-x VALUE", "--long=VALUE" or "--long VALUE", or null.
static const char *option_value(ct_words words, size_t *i, const char *brief, const char *full) {
  const char *word = words.items[*i];
  if (!strcmp(word, brief) || !strcmp(word, full))
    return *i + 1 < words.len ? words.items[++*i] : NULL;
  if (ct_has_prefix(word, full) && word[strlen(full)] == '=') return word + strlen(full) + 1;
  return ct_has_prefix(word, brief) ? word + strlen(brief) : NULL;
}

static ct_words library_folders(ct_arena *arena, ct_words arguments) {
  ct_words folders = {0};
  CT_EACH(i, arguments) {
    const char *folder = option_value(arguments, &i, "-L", "--library-path");
    if (folder) CT_PUSH(arena, &folders, folder);
  }
  return folders;
}

static const char *find_library(ct_arena *arena, ct_words folders, const char *name,
                                bool is_static) {
  CT_EACH(i, folders) {
    const char *folder = folders.items[i];
    const char *shared = ct_format(arena, "%s/lib%s.so", folder, name);
    const char *other = name[0] == ':' ? ct_format(arena, "%s/%s", folder, name + 1)
                                       : ct_format(arena, "%s/lib%s.a", folder, name);
    if (!is_static && ct_is_file(shared)) return shared;
    if (ct_is_file(other)) return other;
  }
  return NULL;
}

ct_words ct_link_inputs(ct_arena *arena, ct_words arguments) {
  ct_words folders = library_folders(arena, arguments), inputs = {0};
  bool is_static = false;
  CT_EACH(i, arguments) {
    const char *word = arguments.items[i];
    const char *library = option_value(arguments, &i, "-l", "--library");
    const char *file = library ? find_library(arena, folders, library, is_static) : word;
    if (ct_is_one_of(word, "-static -Bstatic -dn -non_shared")) is_static = true;
    else if (ct_is_one_of(word, "-Bdynamic -dy -call_shared")) is_static = false;
    else if (ct_is_one_of(word, "-o --output -soname --soname -h -dynamic-linker -Map -plugin"))
      i++;
    else if (file && file[0] != '-' && ct_is_file(file)) CT_PUSH(arena, &inputs, file);
  }
  return inputs;
}

static ct_words own_arguments(ct_arena *arena) {
  size_t length = 0;
  ct_words words = {0};
  const char *line = ct_file_contents(arena, "/proc/self/cmdline", &length);
  if (!line) return words;
  for (size_t at = strlen(line) + 1; at < length; at += strlen(line + at) + 1)
    ct_add_expanded(arena, &words, line + at);
  return words;
}

// The file, or "archive[member]", that defines `name`. Lines read "FILE: NAME TYPE ADDRESS SIZE",
// and in a shared library the name may end in "@VERSION".
static const char *definer(ct_arena *arena, const char *input, const char *name,
                           const char *table) {
  ct_words nm = {0};
  CT_PUSH(arena, &nm, ct_llvm_tool(arena, "llvm-nm"));
  CT_ADD_WORDS(arena, &nm, "--print-file-name", "--portability", "--defined-only", "--extern-only");
  CT_PUSH(arena, &nm, table);
  CT_PUSH(arena, &nm, input);
  const char *list = ct_output_of(arena, nm);
  if (!list) return NULL;
  const char *end = strstr(list, ct_format(arena, ": %s ", name));
  if (!end) end = strstr(list, ct_format(arena, ": %s@", name));
  if (!end) return NULL;
  const char *start = end;
  while (start > list && start[-1] != '\n') start--;
  return ct_copy_text(arena, start, (size_t)(end - start));
}

// Nobody should be told to rebuild these.
static bool is_language_library(ct_arena *arena, const char *path) {
  const char *file = basename(path);
  const char *stem = ct_copy_text(arena, file, strcspn(file, "."));
  return ct_is_one_of(stem, "libc libm libstdc++ libc++ libc++abi libgcc libgcc_s libgcc_eh");
}

static const char *advise_on_input(ct_arena *arena, const char *input, const char *name) {
  if (is_language_library(arena, input)) return NULL;
  if (definer(arena, input, name, "--dynamic"))
    return ct_format(arena,
                     "It is defined in the shared library %s: compile that library's sources with "
                     "`cotan cc`, and link them as objects or as a static archive.",
                     input);
  const char *object = definer(arena, input, name, "--no-llvm-bc");
  if (!object) object = definer(arena, input, name, "--no-sort");  // another compiler's bitcode
  if (!object) return NULL;
  return ct_format(arena,
                   "It is defined in %s, which cotan did not compile from source: rebuild that "
                   "file with `cotan cc -c` or `cotan c++ -c`.",
                   object);
}

// The linker has itself loaded the C and C++ libraries, so it can be asked what they define.
static bool is_in_language_library(const char *name) {
  static const char *const libraries[] = {"libc.so.6", "libm.so.6", "libstdc++.so.6"};
  bool found = false;
  for (size_t i = 0; i < CT_COUNT(libraries); i++) {
    void *library = dlopen(libraries[i], RTLD_LAZY | RTLD_NOLOAD);
    if (!library) continue;
    found |= dlsym(library, name) != NULL;
    dlclose(library);
  }
  return found;
}

static const char *advise_on_name(const char *name) {
  static const char threads[] =
      "A derivative cannot start threads: take a separate derivative in each thread.";
  static const char mpi[] =
      "A derivative passes only through the calls of Open MPI that the manual's page parallel.md "
      "lists: use those, or communicate outside the function.";
  static const struct {
    const char *prefix, *advice;
  } known[] = {
      {"__kmpc_",
       "A derivative cannot pass through this construct of OpenMP: use one that the manual's page "
       "parallel.md lists."},
      {"MPI_", mpi},
      {"mpi_", mpi},
      {"pthread_create", threads},
      {"thrd_create", threads},
      {"_ZNSt6thread", threads},
  };
  for (size_t i = 0; i < CT_COUNT(known); i++)
    if (ct_has_prefix(name, known[i].prefix)) return known[i].advice;
  if (!is_in_language_library(name)) return NULL;
  return "It is part of the C or C++ library, and cotan knows no derivative for it: do that work "
         "in plain code.";
}

const char *ct_advise_on_symbol(ct_arena *arena, const char *name) {
  ct_words inputs = ct_link_inputs(arena, own_arguments(arena));
  const char *advice = advise_on_name(name);
  for (size_t i = 0; i < inputs.len && !advice; i++)
    advice = advise_on_input(arena, inputs.items[i], name);
  return advice;
}
