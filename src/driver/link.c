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
enum { DERIVATIVES = 1, EXECUTABLE_STACK = 2 };
static unsigned needs_in_bytes(const void *bytes, size_t size) {
  static const char *const marks[] = CT_MARKS;
  unsigned needs = memmem(bytes, size, CT_STACK_MARK, strlen(CT_STACK_MARK)) ? EXECUTABLE_STACK : 0;
  for (size_t i = 0; i < CT_COUNT(marks); i++)
    if (memmem(bytes, size, marks[i], strlen(marks[i]))) return needs | DERIVATIVES;
  return needs;
}

static bool is_shared_library(const unsigned char *bytes, size_t size) {
  enum { TYPE_OFFSET = 16, SHARED = 3 };
  return size > TYPE_OFFSET && !memcmp(bytes, "\177ELF", 4) && bytes[TYPE_OFFSET] == SHARED;
}

static unsigned needs_of_file(const char *path) {
  int fd = open(path, O_RDONLY | O_CLOEXEC);
  if (fd < 0) return 0;
  struct stat info;
  size_t size = fstat(fd, &info) ? 0 : (size_t)info.st_size;
  void *bytes = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;
  close(fd);
  if (bytes == MAP_FAILED) return 0;
  unsigned found = is_shared_library(bytes, size) ? 0 : needs_in_bytes(bytes, size);
  munmap(bytes, size);
  return found;
}

static unsigned needs_of_inputs(ct_arena *arena, ct_words arguments) {
  ct_words inputs = ct_link_inputs(arena, arguments);
  unsigned needs = 0;
  CT_EACH(i, inputs) needs |= needs_of_file(inputs.items[i]);
  return needs;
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
  CT_ADD_WORDS(arena, &command, ct_llvm_tool(arena, "ld.lld"), "--undefined-version");
  CT_ADD_WORDS(arena, &command, "--lto-CGO3");  // ahead of the user's own choice
  for (int i = 1; i < argc; i++) {
    CT_PUSH(arena, &command, argv[i]);
    ct_add_expanded(arena, &arguments, argv[i]);
  }
  unsigned needs = needs_of_inputs(arena, arguments);
  bool derivatives = needs & DERIVATIVES;
  if (needs & EXECUTABLE_STACK) CT_ADD_WORDS(arena, &command, "-z", "execstack");
  if (derivatives || getenv(CT_WHOLE_PROGRAM)) add_plugin(arena, &command);
  if (derivatives) add_libm(arena, &command, arguments);
  update_folder_variable();
  int status = ct_exec(arena, command);
  ct_arena_destroy(arena);
  return status;
}
