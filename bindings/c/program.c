// program.c: a program is a built library in the host's process, with one instance.
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "private.h"

#define DESCRIBE "_describe"

struct cotan_program {
  cotan_listener listener;
  void *handle, *instance;
  const char *name;  // of the function `describe`, which shows the prefix of all
  const cotan_library *(*describe)(void);
  cotan_status (*create)(void **, const char *);
  void (*destroy)(void *);
  const char *(*error)(void);
  cotan_status (*call)(void *, const char *, const DLTensor *const *, size_t,
                       const DLTensor *const *, size_t);
  const DLTensor *(*output)(void *, const char *);
  const DLTensor *(*weight)(void *, const char *);
};

// The loader gives back what it has under a name, though the file may have been built anew since.
// Under a fresh name it goes by the file itself.
static cotan_status open_afresh(cotan_program *p, const char *path) {
  ct_folder folder;
  cotan_status status = ct_folder_create(&p->listener, &folder);
  if (status != COTAN_OK) return status;
  char *file = realpath(path, NULL), *alias = file ? ct_path_in(&folder, "", basename(file)) : NULL;
  if (!alias || symlink(file, alias)) {
    status = ct_cannot(&p->listener, "read", path);
  } else if (!(p->handle = dlopen(alias, RTLD_NOW | RTLD_LOCAL))) {
    const char *cause = dlerror();
    if (!strncmp(cause, alias, strlen(alias))) cause += strlen(alias) + strlen(": ");
    status = ct_refuse_call(&p->listener, COTAN_BAD_FILE, "cannot load '%s': %s", path, cause);
  }
  free(alias);
  free(file);
  ct_folder_destroy(&folder);
  return status;
}

static bool defines(void *handle, const struct link_map *object, const char *name) {
  struct link_map *owner = NULL;
  return dladdr1(dlsym(handle, name), &(Dl_info){0}, (void **)&owner, RTLD_DL_LINKMAP) &&
         owner == object;
}

// The prefix is in the library's own table of names, so its file may have any name.
static const char *find_describe(void *handle) {
  struct link_map *object = NULL;
  const char *names = NULL;
  size_t size = 0;
  if (dlinfo(handle, RTLD_DI_LINKMAP, (void *)&object)) return NULL;
  for (const ElfW(Dyn) *entry = object->l_ld; entry->d_tag != DT_NULL; entry++) {
    if (entry->d_tag == DT_STRTAB) memcpy((void *)&names, &entry->d_un.d_ptr, sizeof names);
    if (entry->d_tag == DT_STRSZ) size = entry->d_un.d_val;
  }
  for (const char *name = names; names && name < names + size; name += strlen(name) + 1) {
    const char *last = strrchr(name, '_');
    if (last && !strcmp(last, DESCRIBE) && defines(handle, object, name)) return name;
  }
  return NULL;
}

static void *find(const cotan_program *p, const char *word) {
  char name[NAME_MAX];
  (void)snprintf(name, sizeof name, "%.*s_%s", (int)(strlen(p->name) - strlen(DESCRIBE)), p->name,
                 word);
  return dlsym(p->handle, name);
}

static cotan_status pass_on(const cotan_program *p, cotan_status status) {
  return status == COTAN_OK ? status : ct_refuse_call(&p->listener, status, "%s", p->error());
}

static cotan_status start(cotan_program *p, const char *path) {
  cotan_status status = open_afresh(p, path);
  if (status != COTAN_OK) return status;
#define FIND(word) (p->word = find(p, #word))
  bool is_ours = (p->name = find_describe(p->handle)) && FIND(describe) && FIND(create) &&
                 FIND(destroy) && FIND(error) && FIND(call) && FIND(output) && FIND(weight);
#undef FIND
  if (!is_ours)
    return ct_refuse_call(&p->listener, COTAN_BAD_FILE, "'%s' is not a library from `cotan build`",
                          path);
  if (p->describe()->version > COTAN_LIBRARY_VERSION)
    return ct_refuse_call(&p->listener, COTAN_BAD_FILE,
                          "'%s' is a library of version %d, and this cotan reads up to version %d; "
                          "upgrade cotan, or build it again",
                          path, p->describe()->version, COTAN_LIBRARY_VERSION);
  return pass_on(p, p->create(&p->instance, NULL));
}

cotan_status cotan_load(const char *path, const cotan_listener *listener, cotan_program **program) {
  if (program) *program = NULL;
  if (!path || !program)
    return ct_refuse_call(listener, COTAN_BAD_ARGUMENT,
                          "expected a path, and a place for the program");
  cotan_program *p = calloc(1, sizeof *p);
  if (!p) return ct_cannot(listener, "load", path);
  if (listener) p->listener = *listener;
  cotan_status status = start(p, path);
  if (status == COTAN_OK) *program = p;
  else cotan_program_destroy(p);
  return status;
}

const cotan_library *cotan_program_describe(const cotan_program *program) {
  return program ? program->describe() : NULL;
}

cotan_status cotan_program_run(cotan_program *program, const char *function,
                               const DLTensor *const *inputs, size_t input_count,
                               const DLTensor *const *outputs, size_t output_count) {
  if (!program) return COTAN_BAD_ARGUMENT;
  return pass_on(program, program->call(program->instance, function, inputs, input_count, outputs,
                                        output_count));
}

static const DLTensor *checked(const cotan_program *p, const DLTensor *tensor) {
  if (!tensor) pass_on(p, COTAN_BAD_ARGUMENT);
  return tensor;
}

const DLTensor *cotan_program_output(cotan_program *program, const char *name) {
  return program ? checked(program, program->output(program->instance, name)) : NULL;
}

const DLTensor *cotan_program_weight(cotan_program *program, const char *name) {
  return program ? checked(program, program->weight(program->instance, name)) : NULL;
}

void cotan_program_destroy(cotan_program *program) {
  if (!program) return;
  if (program->instance) program->destroy(program->instance);
  if (program->handle) dlclose(program->handle);
  free(program);
}
