// run_load.c: three ways to a library: open a built one, compile the kernels, or interpret them.
// The last two use the copy of the wrapper that is in cotan itself, which saves compiling it.
#include <dirent.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "driver/run.h"
#include "interp/interp.h"

// ---- Interpreted ----

typedef struct {
  const ct_func *func;
  const ct_loaded *loaded;
} interpreted;

static const char *interpret(void **workspace, const void *body, void **table,
                             const size_t *bytes) {
  (void)workspace;
  const interpreted *code = body;
  const cotan_instance *m = code->loaded->instance;
  ct_job *job = code->loaded->job;
  ct_buffer *buffers = CT_NEW_ARRAY(job->arena, ct_buffer, m->end);
  for (size_t i = 0; i < m->end; i++)
    buffers[i] =
        (ct_buffer){table[i], bytes[i], i < m->first_output, !i || i >= m->first_output, false};
  if (ct_interpret_on(code->func, buffers, m->end) != CT_OK) return "";
  for (size_t i = m->first_output; i < m->end; i++) {
    table[i] = buffers[i].bytes;
    if (buffers[i].has_poison)
      return ct_format(job->arena,
                       "a part of '%s' has no value: it is poison, or was never written",
                       m->slots[i].port->name);
  }
  return NULL;
}

static bool has_requests(const ct_module *module) {
  CT_EACH(i, module->symbols) {
    for (ct_block *block = module->symbols.items[i]->body; block; block = block->next) {
      CT_EACH_NESTED(op, block) {
        if (op->code == CT_OP_DERIVATIVE) return true;
      }
    }
  }
  return false;
}

static ct_status prepare_interpreter(ct_loaded *l, const cotan_code **out) {
  ct_job *job = l->job;
  const ct_package *p = &job->package;
  if (job->options.init) return ct_error(job->diag, NULL, "the interpreter cannot run --init");
  p->module->options.tape_budget = 0;  // it has no run-time support for replaying loops
  ct_trace trace = job->trace;
  // As an oracle it runs few passes, but some derivatives are only made of code in memory.
  trace.skipped = has_requests(p->module) ? "fuse,vectorize,vector-math,split-large"
                                          : "fuse,vectorize,vector-math,split-large,bufferize";
  if (job->machine.gpu) trace.skipped = NULL;  // it runs the very kernels that would be compiled
  CT_TRY(ct_run_passes(p->module, "default", &trace));
  const ct_options *o = &job->options;  // measuring takes the back end, so it waits to be asked for
  if (job->machine.gpu && (o->remat || o->max_registers || o->occupancy))
    CT_TRY(ct_choose_gpu_kernels(job));
  cotan_code *code = CT_NEW(job->arena, cotan_code);
  code->run = interpret;
  for (size_t i = 0; i < p->library.function_count; i++) {
    interpreted *body = CT_NEW(job->arena, interpreted);
    *body = (interpreted){p->bodies[i], l};
    code->bodies[i] = body;
  }
  *out = code;
  return CT_OK;
}

// ---- Compiled ----

static const char *library_that_has(const char *function) {
  Dl_info info;
  return dladdr(dlsym(RTLD_DEFAULT, function), &info) ? info.dli_fname : "/dev/null";
}

// Only source code needs the compiler's driver, which takes as long to start as the linker.
static ct_status link_kernels(ct_job *job, const char *path) {
  ct_words command = {0}, objects = {0};
  CT_PUSH(job->arena, &objects, ct_scratch_path(job, "kernels.o"));
  if (job->has_source || job->options.link_flags.len)
    command = ct_link_command_for(job, path, objects);
  else
    CT_ADD_WORDS(job->arena, &command, ct_llvm_tool(job->arena, "ld.lld"), "--threads=1", "-shared",
                 "-o", path, objects.items[0], library_that_has("cbrt"),
                 library_that_has("gnu_get_libc_version"));
  return ct_finish_tool(job, ct_start_tool(job, command, NULL), CT_CANNOT_LINK);
}

static ct_status open_shared(const ct_job *job, const char *path, void **handle) {
  *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  return *handle ? CT_OK : ct_error(job->diag, NULL, "cannot load the library: %s", dlerror());
}

ct_status ct_load_kernels(ct_job *job, const cotan_code **out) {
  const char *path = ct_scratch_path(job, "kernels.so");
  void *handle = NULL;
  double start = ct_seconds();
  CT_TRY(link_kernels(job, path));
  CT_TRY(open_shared(job, path, &handle));
  ct_report_time(&job->trace, "link", start);
  *out = dlsym(handle, ct_format(job->arena, "%s_code_", job->package.prefix));
  return CT_OK;
}

cotan_tables *ct_tables_of(const ct_job *job) {
  const ct_package *p = &job->package;
  cotan_tables *tables = CT_NEW(job->arena, cotan_tables);
  *tables =
      (cotan_tables){p->library, NULL, p->features, p->weights, CT_NEW(job->arena, bool), NULL};
  if (job->machine.gpu && !job->options.interprets) tables->device = &cotan_gpu_device;
  return tables;
}

static ct_status load_input(ct_job *job, ct_loaded *l) {
  CT_TRY(ct_make_package(job));
  cotan_tables *tables = ct_tables_of(job);
  if (!job->options.interprets) CT_TRY(ct_compile_kernels(job));
  ct_clear_progress();
  *l = (ct_loaded){job,          &tables->library, NULL,          cotan_call,       cotan_output,
                   cotan_weight, cotan_error,      cotan_destroy, cotan_set_threads};
  CT_TRY(job->options.interprets ? prepare_interpreter(l, &tables->code)
                                 : ct_load_kernels(job, &tables->code));
  ct_print_messages(job->diag);
  if (cotan_create(tables, &l->instance, NULL) == COTAN_OK) return CT_OK;
  return ct_error(job->diag, NULL, "%s", cotan_error());
}

// ---- Built ----

static int is_shared_library(const struct dirent *entry) {
  size_t length = strlen(entry->d_name);
  return length > strlen("lib.so") && ct_has_prefix(entry->d_name, "lib") &&
         !strcmp(entry->d_name + length - strlen(".so"), ".so");
}

// A library of ours has its header beside it.
static ct_status find_name(const ct_job *job, const char *folder, const char **name) {
  struct dirent **entries = NULL;
  size_t found = 0;
  for (int i = scandir(folder, &entries, is_shared_library, NULL); i-- > 0; free(entries[i])) {
    const char *file = entries[i]->d_name;
    const char *stem =
        ct_copy_text(job->arena, file + strlen("lib"), strlen(file) - strlen("lib.so"));
    if (ct_is_file(ct_format(job->arena, "%s/%s.h", folder, stem))) *name = stem, found++;
  }
  free((void *)entries);
  if (found == 1) return CT_OK;
  return ct_error(job->diag, NULL,
                  found ? "'%s' has several libraries; choose one with --name"
                        : "'%s' has no shared library from `cotan build`",
                  folder);
}

static ct_status load_folder(ct_job *job, const char *folder, ct_loaded *l) {
  const char *name = job->options.name;
  void *handle = NULL;
  if (job->options.interprets || job->options.files.len > 1)
    return ct_error(job->diag, NULL,
                    "a built library runs as it is, without --interpret or further files");
  if (!name) CT_TRY(find_name(job, folder, &name));
  const char *path = ct_format(job->arena, "%s/lib%s.so", folder, name);
  CT_TRY(open_shared(job, path, &handle));
#define FIND(word) dlsym(handle, ct_format(job->arena, "%s_" word, ct_prefix_for(job->arena, name)))
  const cotan_library *(*describe)(void) = FIND("describe");
  cotan_status (*create)(cotan_instance **, const char *) = FIND("create");
  if (describe && describe()->version > COTAN_LIBRARY_VERSION)
    return ct_error(job->diag, NULL,
                    "'%s' is a library of version %d, and this cotan reads up to version %d; "
                    "upgrade cotan, or build it again",
                    path, describe()->version, COTAN_LIBRARY_VERSION);
  if (!describe || !create)
    return ct_error(job->diag, NULL, "'%s' is not a library from `cotan build`", path);
  *l = (ct_loaded){job,           describe(),      NULL,
                   FIND("call"),  FIND("output"),  FIND("weight"),
                   FIND("error"), FIND("destroy"), FIND("set_threads")};
#undef FIND
  if (create(&l->instance, NULL) == COTAN_OK) return CT_OK;
  return ct_error(job->diag, NULL, "%s", l->error());
}

ct_status ct_load_library(ct_job *job, ct_loaded *out) {
  const char *first = job->options.files.items[0];
  struct stat info;
  CT_TRY(ct_read_given(job, job->options.inputs, &job->given));
  bool is_built = !stat(first, &info) && S_ISDIR(info.st_mode);
  CT_TRY(is_built ? load_folder(job, first, out) : load_input(job, out));
  int threads = (int)job->options.threads;
  if (!threads || !out->set_threads || out->set_threads(out->instance, threads) == COTAN_OK)
    return CT_OK;
  return ct_error(job->diag, NULL, "%s", out->error());
}

void ct_unload_library(ct_loaded *l) {
  if (l->instance) l->destroy(l->instance);
}

const cotan_function *ct_find_function(const ct_loaded *l, ct_function_kind kind) {
  for (size_t i = 0; i < l->library->function_count; i++)
    if (!strcmp(l->library->functions[i].name, ct_function_names[kind]))
      return &l->library->functions[i];
  return NULL;
}

// The interpreter has given its own message, and that of compiled code has its place in it.
ct_status ct_call_library(const ct_loaded *l, const cotan_function *f, ct_tensor_vec inputs) {
  ct_diag *diag = l->job->diag;
  if (l->call(l->instance, f->name, (const DLTensor **)inputs.items, inputs.len, NULL, 0) ==
      COTAN_OK)
    return CT_OK;
  const char *message = ct_format(diag->arena, "%s", l->error());
  if (strstr(message, "error: "))
    CT_PUSH(diag->arena, &diag->messages, (ct_message){true, message});
  else if (*message) ct_report(diag, true, NULL, "%s", message);
  return CT_FAILED;
}

const cotan_port *ct_variables(const ct_loaded *l, size_t *count) {
  const cotan_function *value = l->library->functions;
  *count = value->input_count + l->library->weight_count;
  cotan_port *ports = CT_NEW_ARRAY(l->job->arena, cotan_port, *count);
  for (size_t i = 0; i < *count; i++)
    ports[i] =
        i < value->input_count ? value->inputs[i] : l->library->weights[i - value->input_count];
  return ports;
}

// Each function names its variables in one kind of port: behind this, and in the order asked for.
static ct_positions built_variables(const ct_loaded *l, ct_function_kind kind) {
  const cotan_function *f = ct_find_function(l, kind);
  ct_arena *arena = l->job->arena;
  ct_positions found = {0};
  const char *prefix = kind == CT_JVP ? "tangent." : "grad.";
  for (size_t i = f ? l->library->functions->output_count : 0; kind == CT_JACOBIAN && i-- > 0;)
    if (ct_is_real(f->outputs[i].dtype))
      prefix = ct_format(arena, "jacobian.%s.", f->outputs[i].name);
  size_t count = 0;
  const cotan_port *variables = ct_variables(l, &count);
  for (size_t i = 0; f && i < (kind == CT_JVP ? f->input_count : f->output_count); i++) {
    const cotan_port *port = kind == CT_JVP ? &f->inputs[i] : &f->outputs[i];
    if (port->role != (kind == CT_JVP ? COTAN_TANGENT : COTAN_DERIVATIVE) ||
        !ct_has_prefix(port->name, prefix))
      continue;
    size_t k = 0;
    while (k < count && strcmp(variables[k].name, port->name + strlen(prefix)) != 0) k++;
    if (k < count) CT_PUSH(arena, &found, k);
  }
  return found;
}

ct_status ct_asked_variables(const ct_loaded *l, ct_function_kind kind, ct_positions *out) {
  const ct_options *o = &l->job->options;
  bool asks = o->wants_value_alone;
  for (ct_function_kind k = CT_GRAD; k < CT_KINDS; k++) asks |= o->by[k].len > 0;
  ct_positions built = built_variables(l, kind);
  if (!asks || (o->by[kind].len && l->job->package.module)) return *out = built, CT_OK;
  size_t count = 0;
  const cotan_port *variables = ct_variables(l, &count);
  CT_EACH(i, o->by[kind])
    CT_TRY(ct_select_ports(l->job->diag, kind, variables, count, o->by[kind].items[i], out));
  CT_EACH(i, *out) {
    size_t k = 0;
    while (k < built.len && built.items[k] != out->items[i]) k++;
    if (k == built.len)
      return ct_error(l->job->diag, NULL, "the library was built without --%s '%s'",
                      ct_function_names[kind], variables[out->items[i]].name);
  }
  return CT_OK;
}
