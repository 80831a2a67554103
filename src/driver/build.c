// build.c: `cotan build`. Other processes compile the wrapper and store the weights, while the
// kernels are made here.
#include "driver/build.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "package/files.h"

#define EMBEDDED "weights.bin"

// Runs `statement` with `out` open on a file in the scratch folder.
#define WRITE_FILE(job, name, statement)   \
  do {                                     \
    const char *file = (name);             \
    FILE *out = ct_create_file(job, file); \
    if (!out) return CT_FAILED;            \
    statement;                             \
    CT_TRY(ct_close_file(job, out, file)); \
  } while (0)

static const char *output(const ct_job *job, const char *before, const char *after) {
  return ct_format(job->arena, "out/%s%s%s", before, job->package.name, after);
}

// A debugger needs the wrapper's source, so with --debug that is among the outputs.
static const char *wrapper_source(const ct_job *job) {
  return ct_format(job->arena, "%s%s_wrapper.c", job->options.is_debug ? "out/" : "",
                   job->package.prefix);
}

static ct_status write_sources(const ct_job *job) {
  const ct_package *p = &job->package;
  bool embeds = job->options.embeds_weights && p->library.weight_count;
  const char *path = ct_installed(job->arena, "lib/cotan/include/cotan/library.h");
  const char *types = ct_file_contents(job->arena, path, NULL);
  if (!types) return ct_error(job->diag, NULL, "cannot read '%s', which is a part of cotan", path);
  WRITE_FILE(job, output(job, "", ".h"), ct_write_header(out, p, types, embeds));
  WRITE_FILE(job, "public.h", ct_write_header(out, p, types, embeds));
  WRITE_FILE(job, wrapper_source(job), ct_write_wrapper(out, p, embeds ? EMBEDDED : NULL));
  if (embeds) WRITE_FILE(job, EMBEDDED, ct_write_embedded(out, p));
  return CT_OK;
}

static ct_status write_weights(const ct_job *job, const void *unused) {
  const ct_package *p = &job->package;
  (void)unused;
  if (p->library.weight_count && !job->options.embeds_weights)
    WRITE_FILE(job, output(job, "", ".safetensors"),
               cotan_write_safetensors(&p->library, p->weights, out));
  return CT_OK;
}

// The part that came compiled with cotan. Its names would be global in an archive.
static bool links_common(const ct_job *job) {
  return !strcmp(job->options.wrapper_level, "O1") && !job->options.is_static &&
         !job->machine.is_foreign && !job->machine.gpu &&
         !ct_has_prefix(job->package.prefix, "cotan");
}

static pid_t start_wrapper(const ct_job *job) {
  ct_words command = ct_clang_for(job);
  CT_ADD_WORDS(job->arena, &command, "-std=gnu11", "-c", "-fvisibility=hidden",
               ct_format(job->arena, "-%s", job->options.wrapper_level), "-iquote", ".", "-iquote",
               ct_installed(job->arena, "lib/cotan/runtime/library"), "-o", "wrapper.o",
               wrapper_source(job));
  if (links_common(job)) CT_PUSH(job->arena, &command, "-DCOTAN_LINKS_COMMON");
  if (job->options.is_debug)
    CT_ADD_WORDS(job->arena, &command, "-g", "-fdebug-compilation-dir=.",
                 "-fdebug-prefix-map=out/=");
  return ct_start_tool(job, command, job->scratch_folder);
}

static ct_status stop(pid_t child) {
  if (child > 0 && !kill(child, SIGKILL)) waitpid(child, NULL, 0);
  return CT_FAILED;
}

static ct_status compile(ct_job *job) {
  pid_t wrapper = start_wrapper(job);
  if (wrapper < 0) return CT_FAILED;
  pid_t writer = ct_start_helper(job, write_weights, NULL);
  if (writer < 0 || ct_compile_kernels(job) != CT_OK) return stop(writer), stop(wrapper);
  if (ct_finish_tool(job, writer, "cannot store the weights") != CT_OK ||
      ct_write_prepared(job) != CT_OK)
    return stop(wrapper);
  double start = ct_seconds();
  const char *advice = job->machine.is_foreign ? ct_advice_on_target(job)
                                               : "; if a name clashes, choose another --name";
  CT_TRY(
      ct_finish_tool(job, wrapper, ct_format(job->arena, "cannot compile the wrapper%s", advice)));
  ct_report_time(&job->trace, "rest of the wrapper", start);
  return CT_OK;
}

static ct_status link_library(const ct_job *job, const char *file) {
  const char *path = ct_scratch_path(job, ct_format(job->arena, "out/%s", file));
  ct_words objects = {0}, command = {0};
  CT_ADD_WORDS(job->arena, &objects, ct_scratch_path(job, "wrapper.o"),
               ct_scratch_path(job, "kernels.o"));
  if (links_common(job))
    CT_PUSH(job->arena, &objects, ct_installed(job->arena, "lib/cotan/common.o"));
  if (job->options.is_static) {
    CT_ADD_WORDS(job->arena, &command, ct_llvm_tool(job->arena, "llvm-ar"), "rcsD", path,
                 objects.items[0], objects.items[1]);
  } else {
    command = ct_link_command_for(job, path, objects);
    CT_ADD_WORDS(job->arena, &command, "-Xlinker", ct_format(job->arena, "-soname=%s", file));
  }
  return ct_finish_tool(job, ct_start_tool(job, command, NULL), CT_CANNOT_LINK);
}

static ct_status write_finders(const ct_job *job, const char *library) {
  ct_words needed = job->options.link_flags;
  if (job->has_cxx) CT_PUSH(job->arena, &needed, "-lstdc++");
  if (job->has_fortran) CT_PUSH(job->arena, &needed, "-lflang_rt.runtime");
  CT_PUSH(job->arena, &needed, "-lm");
  ct_linking linking = {library, job->options.is_static, needed.items, needed.len};
  WRITE_FILE(job, output(job, "", "Config.cmake"), ct_write_cmake(out, &job->package, &linking));
  WRITE_FILE(job, output(job, "", ".pc"), ct_write_pkg_config(out, &job->package, &linking));
  return CT_OK;
}

static ct_status build(ct_job *job) {
  ct_show_progress(job, "reading the input");
  CT_TRY(ct_make_package(job));
  CT_TRY(write_sources(job));
  CT_TRY(compile(job));
  double start = ct_seconds();
  const char *library =
      ct_format(job->arena, "lib%s.%s", job->package.name, job->options.is_static ? "a" : "so");
  ct_show_progress(job, "linking");
  CT_TRY(link_library(job, library));
  ct_report_time(&job->trace, "link", start);
  return write_finders(job, library);
}

int ct_build_library(ct_job *job) { return build(job) == CT_OK ? CT_DONE : CT_BAD_INPUT; }
