// link.c: the linker that `cotan cc` gives clang. It is lld, with or without the plugin.
// Every object holds both native code and untouched IR. A link in which no input mentions a
// derivative takes the native code, and so gives what plain clang would. Any other takes the IR.
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "driver/commands.h"
#include "driver/hooks.h"
#include "driver/link_inputs.h"

// Names are stored as plain text in ELF files, bitcode and archives alike, so no parsing is needed.
// A chance match costs time and changes no result.
static bool bytes_have_marks(const void *bytes, size_t size) {
  static const char *const marks[] = CT_MARKS;
  for (size_t i = 0; i < CT_COUNT(marks); i++)
    if (memmem(bytes, size, marks[i], strlen(marks[i]))) return true;
  return false;
}

static bool is_shared_library(const unsigned char *bytes, size_t size) {
  enum { TYPE_OFFSET = 16, SHARED = 3 };
  return size > TYPE_OFFSET && !memcmp(bytes, "\177ELF", 4) && bytes[TYPE_OFFSET] == SHARED;
}

static bool file_has_marks(const char *path) {
  int fd = open(path, O_RDONLY | O_CLOEXEC);
  if (fd < 0) return false;
  struct stat info;
  size_t size = fstat(fd, &info) ? 0 : (size_t)info.st_size;
  void *bytes = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;
  close(fd);
  if (bytes == MAP_FAILED) return false;
  bool found = !is_shared_library(bytes, size) && bytes_have_marks(bytes, size);
  munmap(bytes, size);
  return found;
}

static bool asks_for_derivatives(ct_arena *arena, ct_words arguments) {
  ct_words inputs = ct_link_inputs(arena, arguments);
  CT_EACH(i, inputs) {
    if (file_has_marks(inputs.items[i])) return true;
  }
  return false;
}

// The plugin runs LLVM's pipeline itself, so lld's own is turned off. So is the stripping of dead
// symbols ahead of the plugin, which would take the registrations of custom rules.
static void add_plugin(ct_arena *arena, ct_words *command) {
  CT_ADD_WORDS(arena, command, "--fat-lto-objects", "--lto-O0", "-mllvm", "-compute-dead=false");
  CT_PUSH(arena, command,
          ct_format(arena, "--load-pass-plugin=%s", ct_installed(arena, CT_PLUGIN_FILE)));
}

// Messages name files from $PWD, which `make -C` leaves out of date.
static void update_folder_variable(void) {
  char *folder = get_current_dir_name();
  if (folder) setenv("PWD", folder, true);
  free(folder);
}

// A derivative may call libm although its function does not.
static void add_libm(ct_arena *arena, ct_words *command, ct_words arguments) {
  CT_EACH(i, arguments) {
    if (strcmp(arguments.items[i], "-lc") != 0) continue;
    CT_ADD_WORDS(arena, command, "--as-needed", "-lm");
    return;
  }
}

int ct_link_command(int argc, char **argv) {
  ct_arena *arena = ct_arena_create();
  ct_words command = {0}, arguments = {0};
  // GNU ld lets a version script name absent symbols, and projects rely on it.
  CT_ADD_WORDS(arena, &command, CT_LLVM_BIN "/ld.lld", "--undefined-version");
  CT_ADD_WORDS(arena, &command, "--lto-CGO3");  // ahead of the user's own choice
  for (int i = 1; i < argc; i++) {
    CT_PUSH(arena, &command, argv[i]);
    ct_add_expanded(arena, &arguments, argv[i]);
  }
  bool derivatives = asks_for_derivatives(arena, arguments);
  if (derivatives || getenv(CT_WHOLE_PROGRAM)) add_plugin(arena, &command);
  if (derivatives) add_libm(arena, &command, arguments);
  update_folder_variable();
  int status = ct_exec(arena, command);
  ct_arena_destroy(arena);
  return status;
}
