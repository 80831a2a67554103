// compile.c: each compilation runs in a process of its own. LLVM has global options and ends its
// process on some faults, and a compiler can run out of memory; none of that reaches the host, and
// the host's locale, signals and own LLVM do not reach the compiler.
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "private.h"

#define SOURCES "sources/"
#define OUT "out"
enum { OWN_WORDS = 6 };

typedef struct {
  const cotan_source *sources;
  size_t count;
  const char *const *options;
  const cotan_listener *listener;
  ct_folder folder;
  char **words;  // the command, which owns each; then null
  size_t word_count;
} compilation;

const char *cotan_version(void) { return CT_VERSION; }

// The loader keeps this library's folder whole, even if it found it by a relative path.
static char *find_compiler(void) {
  static const char anchor = 0;
  char origin[PATH_MAX], *file = NULL, *compiler = NULL;
  struct link_map *self = NULL;
  if (!dladdr1(&anchor, &(Dl_info){0}, (void **)&self, RTLD_DL_LINKMAP) ||
      dlinfo(self, RTLD_DI_ORIGIN, origin) ||
      asprintf(&file, "%s/%s", origin, basename(self->l_name)) < 0)
    return NULL;
  char *slash = realpath(file, origin) ? strrchr(origin, '/') : NULL;
  free(file);
  if (!slash) return NULL;
  return asprintf(&compiler, "%.*s/cotan/cotan-llvm", (int)(slash - origin), origin) < 0 ? NULL
                                                                                         : compiler;
}

static bool add_word(compilation *c, char *word) {
  if (word) c->words[c->word_count++] = word;
  return word;
}

static bool write_source(const char *path, const cotan_source *source) {
  FILE *file = fopen(path, "wbxe");
  bool is_written = file && fwrite(source->bytes, 1, source->length, file) == source->length;
  return file && !fclose(file) && is_written;
}

// A name is never taken for an option.
static cotan_status add_source(compilation *c, const cotan_source *source) {
  const char *name = source->name;
  if (!name || !*name || (source->bytes && strchr(name, '/')))
    return ct_refuse_call(c->listener, COTAN_BAD_ARGUMENT,
                          "a source needs a name, and one in memory a name without a slash");
  char *path = NULL;
  if (source->bytes) path = ct_path_in(&c->folder, SOURCES, name);
  else if (asprintf(&path, "%s%s", *name == '-' ? "./" : "", name) < 0) path = NULL;
  if (add_word(c, path) && (!source->bytes || write_source(path, source))) return COTAN_OK;
  if (errno != EEXIST) return ct_cannot(c->listener, "pass on", name);
  return ct_refuse_call(c->listener, COTAN_BAD_ARGUMENT, "two sources are named '%s'", name);
}

static bool make_folder_of_sources(const compilation *c) {
  char *path = ct_path_in(&c->folder, SOURCES, "");
  bool is_made = path && !mkdir(path, S_IRWXU);
  free(path);
  return is_made;
}

// The options come last, so that one which lacks its value swallows nothing of ours.
static cotan_status make_command(compilation *c, const char *destination) {
  size_t options = 0;
  for (; c->options && c->options[options]; options++) {
    const char *word = c->options[options];
    if (!strncmp(word, "-o", 2) || !strcmp(word, "--help") || !strcmp(word, "-h"))
      return ct_refuse_call(c->listener, COTAN_BAD_ARGUMENT, "'%s' is not for the library", word);
  }
  c->words = (char **)calloc(OWN_WORDS + c->count + options, sizeof *c->words);
  bool is_whole = c->words && make_folder_of_sources(c) && add_word(c, find_compiler()) &&
                  add_word(c, strdup("--print-status")) && add_word(c, strdup("build")) &&
                  add_word(c, strdup("-o")) &&
                  add_word(c, destination ? strdup(destination) : ct_path_in(&c->folder, "", OUT));
  for (size_t i = 0; is_whole && i < c->count; i++) {
    cotan_status status = add_source(c, &c->sources[i]);
    if (status != COTAN_OK) return status;
  }
  for (size_t i = 0; is_whole && i < options; i++) is_whole = add_word(c, strdup(c->options[i]));
  return is_whole ? COTAN_OK : ct_cannot(c->listener, "start", "cotan-llvm");
}

static int redirect(const compilation *c, posix_spawn_file_actions_t *actions, int fd,
                    const char *name) {
  char *path = ct_path_in(&c->folder, "", name);
  int error = path ? posix_spawn_file_actions_addopen(
                         actions, fd, path, O_WRONLY | O_CREAT | O_APPEND, S_IRUSR | S_IWUSR)
                   : ENOMEM;
  free(path);
  return error;
}

// Files take what it says. A pipe would stay open in a child that another thread forks meanwhile.
static cotan_status run_compiler(const compilation *c) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  sigset_t none;
  sigemptyset(&none);
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  int error = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  if (!error) error = redirect(c, &actions, STDOUT_FILENO, "status");
  if (!error) error = redirect(c, &actions, STDERR_FILENO, "messages");
  pid_t child = 0;
  if (!error) error = posix_spawn(&child, c->words[0], &actions, &attributes, c->words, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  errno = error;
  if (error) return ct_cannot(c->listener, "run", c->words[0]);
  TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
  return COTAN_OK;
}

// A source from memory goes by its own name. The compiler shortens paths that lead through its
// working folder, so only the end of ours may be there.
static void hide_folder(const ct_folder *folder, char *text) {
  const char *own = strrchr(folder->path, '/') + 1;
  size_t length = strlen(own);
  for (char *found = text; (found = strstr(found, own));) {
    char *after = found + length;
    if (strncmp(after, "/" SOURCES, strlen("/" SOURCES)) != 0) {
      found = after;
      continue;
    }
    for (const char *ours = own; found > text && ours > folder->path && found[-1] == ours[-1];)
      found--, ours--;
    after += strlen("/" SOURCES);
    memmove(found, after, strlen(after) + 1);
  }
}

static cotan_status hear_compiler(const compilation *c) {
  char *answer = ct_read_in(&c->folder, "status"), *printed = ct_read_in(&c->folder, "messages");
  cotan_status status = COTAN_FAILED;
  if (answer && !strcmp(answer, "0\n")) status = COTAN_OK;
  if (answer && !strcmp(answer, "2\n")) status = COTAN_BAD_ARGUMENT;
  if (printed) hide_folder(&c->folder, printed);
  bool has_error = printed && ct_deliver(c->listener, printed);
  free(answer);
  free(printed);
  if (status == COTAN_OK || has_error) return status;
  return ct_refuse_call(c->listener, status, "the compiler stopped early; try `cotan doctor`");
}

static int is_library(const struct dirent *entry) {
  const char *extension = strrchr(entry->d_name, '.');
  return extension && !strcmp(extension, ".so");
}

static cotan_status load_output(const compilation *c, cotan_program **program) {
  char *out = ct_path_in(&c->folder, "", OUT), *path = NULL;
  struct dirent **entries = NULL;
  int count = out ? scandir(out, &entries, is_library, NULL) : -1;
  if (count > 0) path = ct_path_in(&c->folder, OUT "/", entries[0]->d_name);
  cotan_status status = COTAN_BAD_ARGUMENT;
  if (!count) ct_refuse_call(c->listener, status, "a static library cannot be loaded");
  else status = path ? cotan_load(path, c->listener, program) : ct_cannot(c->listener, "read", OUT);
  while (count > 0) free(entries[--count]);
  free((void *)entries);
  free(path);
  free(out);
  return status;
}

// Into `destination`, or else into `*program`.
static cotan_status compile(compilation c, const char *destination, cotan_program **program) {
  if (!c.sources || !c.count || (!destination && !program))
    return ct_refuse_call(c.listener, COTAN_BAD_ARGUMENT,
                          "expected sources, and a place for the result");
  cotan_status status = ct_folder_create(c.listener, &c.folder);
  if (status != COTAN_OK) return status;
  status = make_command(&c, destination);
  if (status == COTAN_OK) status = run_compiler(&c);
  if (status == COTAN_OK) status = hear_compiler(&c);
  if (status == COTAN_OK && program) status = load_output(&c, program);
  while (c.word_count) free(c.words[--c.word_count]);
  free((void *)c.words);
  ct_folder_destroy(&c.folder);
  return status;
}

cotan_status cotan_compile(const cotan_source *sources, size_t count, const char *const *options,
                           const cotan_listener *listener, cotan_program **program) {
  if (program) *program = NULL;
  compilation c = {.sources = sources, .count = count, .options = options, .listener = listener};
  return compile(c, NULL, program);
}

cotan_status cotan_build(const cotan_source *sources, size_t count, const char *const *options,
                         const cotan_listener *listener, const char *folder) {
  compilation c = {.sources = sources, .count = count, .options = options, .listener = listener};
  return compile(c, folder, NULL);
}
